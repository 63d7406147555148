//! The commands whose output is made to be run by a shell, as in `eval "$(pyenv init -)"`.

use super::usage::Run;
use crate::shell::options::is_in;

/// Programs, and the first arguments with which they print settings for a shell. With none listed,
/// they do so with any options.
const SETUPS: [(&str, &str); 13] = [
    ("pyenv rbenv nodenv goenv jenv plenv phpenv anyenv", "init virtualenv-init"),
    ("starship zoxide atuin oh-my-posh mcfly", "init"),
    ("brew", "shellenv"),
    ("direnv", "hook export"),
    ("conda mamba micromamba", "shell shell.bash shell.zsh shell.posix"),
    ("mise rtx", "activate env hook-env"),
    ("fnm opam docker-machine poetry", "env"),
    ("minikube", "docker-env podman-env"),
    ("luarocks", "path"),
    ("pixi", "shell-hook"),
    ("devbox", "shellenv"),
    ("fzf", "--bash --zsh"),
    ("ssh-agent dircolors lesspipe lesspipe.sh path_helper dbus-launch", ""),
];
/// The programs whose subcommand `completion` prints a shell's completions.
const COMPLETED: &str =
    "kubectl helm gh npm pnpm docker podman minikube kind rustup uv pip praisonai";

/// Whether the command prints only variables, functions and completions for a shell.
pub fn prints_settings(run: &Run) -> bool {
    // A file of the project may have any name.
    let is_installed = !run.program.text.contains('/') || run.program.text.starts_with(['/', '$']);
    let first = run.args.first().map_or("", |it| &*it.text);
    let fits = |(programs, verbs): &(&str, &str)| {
        is_in(run.name, programs)
            && match *verbs {
                "" => run.args.iter().all(|it| it.text.starts_with('-') || run.name == "dircolors"),
                verbs => is_in(first, verbs),
            }
    };
    let completes = is_in(first, "completion completions generate-shell-completion");
    is_installed && (SETUPS.iter().any(fits) || completes && is_in(run.name, COMPLETED))
}
