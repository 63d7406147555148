//! Which environment variables are kept from child processes.

const WORDS: [&str; 7] = ["CREDENTIALS", "HEADERS", "KEY", "KEYS", "PASS", "PAT", "PWD"];
/// These also count at the end of a longer word, as in `PGPASSWORD`.
const ENDINGS: [&str; 6] = ["APIKEY", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];

/// Whether an environment variable is named like one that holds a secret. A plugin that starts a
/// program can leave these out.
///
/// ```
/// use praisonai_plugin_api::names_a_secret;
///
/// assert!(names_a_secret("OPENAI_API_KEY") && !names_a_secret("KEYMAP"));
/// ```
pub fn names_a_secret(variable: &str) -> bool {
    let variable = variable.to_ascii_uppercase();
    let is_secret =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|it| word.ends_with(it));
    // Git refuses to run if one of its numbered settings is missing.
    let is_harmless = variable == "PWD" || variable.starts_with("GIT_CONFIG_KEY_");
    !is_harmless && variable.split('_').any(is_secret)
}
