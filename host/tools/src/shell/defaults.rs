//! The likely value of a word whose variables are not known.

use super::state::Arg;
use super::syntax::name_length;

/// Variables that name where a program keeps its settings or keys, and the usual place in the home.
const USUAL_PLACES: [(&str, &str); 18] = [
    ("PRAISONAI_HOME", ".praisonai"),
    ("PRAISONAI_MANAGED_CONFIG", ".praisonai/config.yaml"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("COPILOT_HOME", ".copilot"),
    ("GEMINI_CLI_HOME", ""),
    ("OH_PERSISTENCE_DIR", ".openhands"),
    ("OPENCODE_CONFIG_DIR", ".config/opencode"),
    ("XDG_CONFIG_HOME", ".config"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("CARGO_HOME", ".cargo"),
    ("DOCKER_CONFIG", ".docker"),
    ("GNUPGHOME", ".gnupg"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json"),
    ("KUBECONFIG", ".kube/config"),
    ("NETRC", ".netrc"),
    ("PGPASSFILE", ".pgpass"),
];
/// How many `${NAME:-word}` of one word are looked into.
const MAX_DEFAULTS: usize = 8;

/// `arg` with the usual place for the variable that it starts with, as in `$CODEX_HOME/hooks.json`.
pub fn in_usual_place(arg: &Arg, home: &str) -> Option<Arg> {
    let rest = arg.text.strip_prefix('$').filter(|_| arg.is_unknown)?;
    let (name, below) = match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => rest.split_at(name_length(rest)),
    };
    let (_, place) = USUAL_PLACES.iter().find(|it| it.0 == &name[..name_length(name)])?;
    Some(arg.with_text(format!("{home}/{place}{below}")))
}

/// `arg` with `word` in place of each `${NAME:-word}`, `${NAME=word}`, `${NAME:+word}` and the like.
pub fn with_defaults(arg: &Arg) -> Option<Arg> {
    if !arg.is_unknown || !arg.text.contains("${") {
        return None;
    }
    let mut text = arg.text.clone();
    // From the last to the first, so that an inner one goes before the one around it.
    for (start, _) in arg.text.rmatch_indices("${").take(MAX_DEFAULTS) {
        let Some((inside, after)) = text[start + 2..].split_once('}') else { continue };
        let operator = inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let word = operator.trim_start_matches(':').strip_prefix(['-', '=', '+']);
        if let Some(word) = word.filter(|word| !word.is_empty()) {
            text = [&text[..start], &word.replace(['"', '\''], ""), after].concat();
        }
    }
    (text != arg.text).then(|| Arg { is_glob: text.contains(['*', '?']), ..arg.with_text(text) })
}
