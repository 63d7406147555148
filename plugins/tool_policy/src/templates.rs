//! The changes to a file of secrets that can lose none, such as making a first `.env`.

use std::path::Path;

use praisonai_host_tools::path::{self, Folders};
use praisonai_host_tools::pattern::File;
use praisonai_plugin_api::Command;

use crate::call::Call;

const TEMPLATES: [&str; 6] = [".example", ".sample", ".template", ".tpl", ".dist", "example.env"];
/// Options with which a copy leaves a file that exists as it is.
const KEEPING: [&str; 3] = ["--no-clobber", "--update=none", "--ignore-existing"];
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
    if is_new && call.reads.iter().any(|it| is_template(it.path())) {
        return true;
    }
    let is_harmless = |command: &Command| {
        let args = || command.args().iter().map(|arg| arg.as_str());
        let keeps = |arg: &str| {
            KEEPING.contains(&arg)
                || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('n')
        };
        match command.name() {
            "test" | "[" | "ls" | "touch" | "echo" => true,
            "chmod" => args().any(|arg| PRIVATE_MODES.contains(&arg.trim_start_matches('0'))),
            "cp" | "mv" | "rsync" | "install" => {
                args().any(is_template)
                    && (args().any(keeps)
                        || args().next_back().is_some_and(|it| is_checked(it, call.text)))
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
        && naming.iter().all(|command| is_harmless(command))
        && call.effects.commands.iter().all(is_quiet)
}

/// Whether the script goes on only if `name` is missing, as after `[ -f name ] ||` or `[ ! -e name ]`.
fn is_checked(name: &str, script: &str) -> bool {
    let words = script.split(|c: char| c.is_whitespace() || "[];\"'".contains(c));
    let words: Vec<_> = [""].into_iter().chain(words.filter(|it| !it.is_empty())).collect();
    words.windows(4).any(|it| {
        matches!(it[1], "-f" | "-e" | "-s")
            && it[2] == name
            && matches!((it[0] == "!", it[3]), (false, "||") | (true, "&&" | "then"))
    })
}
