//! Guesses the commands that run in a container, on another machine, or under a tool whose
//! options we don't know. Only rules that restrict look at these.

use praisonai_plugin_api::{Command, Effects, Text};

use crate::{Folders, shell};

/// Programs that may run any of their operands.
const RUNNERS: [&str; 9] =
    ["ssh", "sshpass", "ssh-agent", "xvfb-run", "dotenv", "nix-shell", "npx", "bunx", "uvx"];
/// Programs that run a command after one of [`VERBS`].
const MANAGERS: [&str; 17] = [
    "docker",
    "docker-compose",
    "podman",
    "kubectl",
    "mise",
    "direnv",
    "op",
    "doppler",
    "aws-vault",
    "nix",
    "pnpm",
    "yarn",
    "uv",
    "poetry",
    "conda",
    "python",
    "python3",
];
const VERBS: [&str; 5] = ["exec", "run", "dlx", "develop", "-m"];
/// How many arguments are tried as the start of a command.
const MAX_STARTS: usize = 24;
/// How many commands of a script, and how many bytes of their scripts, are looked into.
const MAX_RUNNERS: usize = 64;
const MAX_SCRIPT_BYTES: usize = 16 << 10;

/// The commands that `commands` may start, and whether some were not looked into.
pub fn inner_commands(commands: &[Command]) -> (Vec<Command>, bool) {
    let mut runners = commands.iter().filter_map(|command| Some((command, first_start(command)?)));
    let (mut found, mut scripts) = (Effects::default(), Vec::new());
    for (command, first) in runners.by_ref().take(MAX_RUNNERS) {
        let args = command.args();
        for (at, word) in args.iter().enumerate().skip(first).take(MAX_STARTS) {
            let is_code = command.name() == "ssh"
                || at > 0 && matches!(&*args[at - 1], "-c" | "-lc" | "-ec" | "--run");
            if is_code && word.contains(' ') {
                scripts.push(word);
            } else if !word.starts_with('-') {
                // `prisma@5` is a version of `prisma`.
                let program = word
                    .rsplit_once('@')
                    .filter(|(name, _)| !name.is_empty())
                    .map_or(&**word, |it| it.0);
                found.commands.push(Command::new(
                    program,
                    args[at + 1..].to_vec(),
                    command.folder(),
                ));
            }
        }
    }
    let is_cut = runners.next().is_some()
        || scripts.iter().map(|it| it.len()).sum::<usize>() > MAX_SCRIPT_BYTES;
    if !scripts.is_empty() && !is_cut {
        // Together they share one budget.
        let script: String = scripts.iter().map(|script| format!("( {script}\n)\n")).collect();
        shell::read_script(&script, &Folders::default(), &mut found);
    }
    (found.commands, is_cut)
}

/// The index of the first argument that may start a command.
fn first_start(command: &Command) -> Option<usize> {
    let (name, args) = (command.name(), command.args());
    let is_shell = |pair: &[Text]| {
        matches!(&*pair[0], "sh" | "bash") && matches!(&*pair[1], "-c" | "-lc" | "-ec")
    };
    if RUNNERS.contains(&name) {
        Some(0)
    } else if MANAGERS.contains(&name) {
        args.iter().position(|arg| VERBS.contains(&&**arg)).map(|at| at + 1)
    } else if command.is_wrapper() || matches!(name, "echo" | "printf") {
        None
    } else {
        args.windows(2).position(is_shell)
    }
}
