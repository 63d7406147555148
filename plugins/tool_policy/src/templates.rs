//! The writes that the `secrets` preset allows because they can't lose a secret, such as creating
//! `.env` from a template.

use std::path::Path;

use praisonai_host_tools::path::{self, Folders};
use praisonai_host_tools::pattern::File;
use praisonai_plugin_api::Command;

use crate::call::Call;

const TEMPLATES: [&str; 6] = [".example", ".sample", ".template", ".tpl", ".dist", "example.env"];
const COPIERS: [&str; 4] = ["cp", "mv", "rsync", "install"];
/// Options with which a copy leaves a file that exists as it is.
const NO_OVERWRITE: [&str; 3] = ["--no-clobber", "--update=none", "--ignore-existing"];
/// Modes that shut out everyone but the owner.
const PRIVATE_MODES: [&str; 5] = ["400", "600", "700", "go-rwx", "og-rwx"];
/// A longer script is not looked into, since each of its files would be tried on all of it.
const MAX_SCRIPT_BYTES: usize = 4096;

/// Whether all that the call does to `file` is to make it from a template, or to keep it private.
pub(crate) fn loses_nothing(file: &File, call: &Call) -> bool {
    if call.text.len() > MAX_SCRIPT_BYTES || call.effects.has_unknown_program {
        return false;
    }
    let is_new = Path::new(call.anchors.project().path()).is_dir()
        && !path::is_unknown(file.path())
        && !Path::new(file.path()).exists();
    let is_template = |path: &str| TEMPLATES.iter().any(|end| path.ends_with(end));
    let is_in_project = path::inside(file.path(), call.anchors.project().path()).is_some();
    if is_new && is_in_project && call.reads.iter().any(|it| is_template(it.path())) {
        return true;
    }
    let is_harmless = |command: &Command| {
        let args = || command.args().iter().map(|arg| arg.as_str());
        let keeps = |arg: &str| {
            NO_OVERWRITE.contains(&arg)
                || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('n')
        };
        match command.name() {
            "test" | "[" | "ls" | "touch" | "echo" => true,
            "chmod" => args().any(|arg| PRIVATE_MODES.contains(&arg.trim_start_matches('0'))),
            name if COPIERS.contains(&name) => {
                let is_checked = |target| is_copied_if_missing(target, call.text);
                args().any(is_template)
                    && (is_new || args().any(keeps) || args().next_back().is_some_and(is_checked))
            }
            _ => false,
        }
    };
    let names_it = |command: &&Command| {
        let folders = Folders { working: command.folder(), home: &call.effects.home };
        !command.is_wrapper()
            && command.args().iter().any(|arg| path::absolute(arg, &folders) == file.path())
    };
    let naming: Vec<_> = call.effects.commands.iter().filter(names_it).collect();
    // Any other command may write it under another spelling, such as a wildcard.
    let is_quiet = |command: &Command| {
        is_harmless(command) || !command.args().iter().any(|arg| arg.contains(['*', '?', '$', '(']))
    };
    let writes_it = |command: &&Command| !matches!(command.name(), "test" | "[" | "ls" | "echo");
    !call.effects.redirects.iter().any(|it| it == file.path())
        && naming.iter().any(writes_it)
        && naming.iter().filter(|command| COPIERS.contains(&command.name())).count() <= 1
        && naming.iter().all(|command| is_harmless(command))
        && call.effects.commands.iter().all(is_quiet)
}

/// Whether the script has a copy to `name` that runs only if that file is missing, as after
/// `[ -f name ] ||` or in `if [ ! -e name ]`.
fn is_copied_if_missing(name: &str, script: &str) -> bool {
    let spaced = script.replace([';', '\n'], " ; ").replace(['[', ']', '"', '\'', '(', '{'], " ");
    let words = spaced.split_whitespace().filter(|word| *word != "test");
    let words: Vec<_> = [";"].into_iter().chain(words).collect();
    (0..words.len()).any(|at| {
        let [before, "-f" | "-e" | "-s", tested, ref rest @ ..] = words[at..] else { return false };
        let (branch, ends): (_, &[&str]) = match (before == "!", rest) {
            (false, ["||", branch @ ..]) => (branch, &[";", "&&"]),
            (true, ["&&", branch @ ..]) => (branch, &[";", "||"]),
            (true, [";", "then", branch @ ..]) => (branch, &["fi", "else", "elif"]),
            _ => return false,
        };
        let branch = branch.iter().take_while(|word| !ends.contains(word));
        let mut copy = branch.skip_while(|word| !COPIERS.contains(word));
        tested == name && copy.any(|word| word.trim_end_matches(')') == name)
    })
}
