//! Reads `git`: the files that it shows or changes, and the commands that it runs.

use super::search::GIT_GREP;
use super::usage::Run;
use crate::shell::options::Options;
use crate::shell::paths::Access::{Read, Tree, Write};
use crate::shell::reader::{Reader, STEP};
use crate::shell::state::Arg;

/// The options before a subcommand that take a value.
pub const VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";

impl Reader<'_> {
    pub(super) fn git(&mut self, run: &Run) {
        let (global, mut state) = (Options::leading(run.args, VALUED), run.state.clone());
        global.values("-C").for_each(|folder| self.enter(folder, &mut state));
        // An alias makes any word mean any subcommand.
        if global
            .values("-c --config-env")
            .any(|it| it.text.to_ascii_lowercase().starts_with("alias."))
        {
            self.unknown_program();
        }
        let Some((subcommand, args)) = global.operands.split_first() else { return };
        let valued = match &*subcommand.text {
            "commit" | "tag" | "merge" | "stash" => "-m -F -C -c --message --file --author --date",
            "log" | "show" | "diff" => {
                "-S -G -L -n --grep --author --since --until --format --output"
            }
            "checkout" | "restore" => "-b -B -s --source",
            "grep" => "-e -A -B -C -m",
            "rebase" => "-x --exec --onto",
            "clean" => "-e --exclude",
            "clone" => "-b -o -c --branch --depth --origin --filter",
            "config" => "-f --file",
            _ => "",
        };
        let options = Options::new(args, valued);
        // A revision looks like a file's name, so one that is not known says nothing about files.
        // `:!name` leaves a file out.
        let is_path = |arg: &&Arg| {
            !(arg.text.starts_with(":!")
                || arg.text.starts_with(":(")
                || arg.text.starts_with(":^")
                || arg.is_unknown && !arg.text.contains('/'))
        };
        let paths: Vec<_> = options.operands.iter().filter(is_path).cloned().collect();
        if !self.spend(paths.len() * (state.folder.text.len() + STEP)) {
            return;
        }
        let after_dashes = args.iter().skip_while(|it| it.text != "--").skip(1).count();
        let files = |reader: &Self| {
            let is_file = |(index, arg): &(usize, &Arg)| {
                let looks_like_file = arg.text.contains(['.', ':']) && !arg.text.contains("..");
                let is_there = || std::path::Path::new(&reader.locate(arg, &state).text).exists();
                index + after_dashes >= paths.len()
                    || looks_like_file
                    || reader.is_local && is_there()
            };
            // `HEAD:file` is that file as it was.
            let file = |(_, arg): (usize, &Arg)| {
                arg.with_text(arg.text.rsplit(':').next().unwrap_or_default())
            };
            paths.iter().enumerate().filter(is_file).map(file).collect::<Vec<_>>()
        };
        self.access_all(Write, options.values("--output"), &state);
        if subcommand.text == "apply" && !options.has("--check --stat") {
            self.patched_files(run.input, &state);
        }
        let restore = |reader: &mut Self, paths: &[Arg]| {
            paths.iter().for_each(|path| reader.replace_contents(path, &state));
        };
        match &*subcommand.text {
            "add" | "apply" | "am" | "hash-object" => self.access_all(Read, &paths, &state),
            "diff" | "show" | "log" | "blame" | "cat-file" => {
                self.access_all(Read, &files(self), &state)
            }
            "grep" => {
                let count = usize::from(!options.has("-e")).min(options.operands.len());
                let (patterns, files) = options.operands.split_at(count);
                let files: Vec<_> = files.iter().filter(is_path).cloned().collect();
                self.search(
                    &Run { name: GIT_GREP, args, state: &state, ..*run },
                    &options,
                    patterns,
                    &files,
                );
            }
            "commit" | "tag" => self.access_all(Read, options.values("-F --file"), &state),
            "restore" if options.has("--staged -S") && !options.has("--worktree -W") => {}
            "restore" => restore(self, &paths),
            "checkout" => {
                let files = files(self);
                restore(self, &files);
            }
            "rm" if !options.has("--cached") => {
                self.access_all(if options.has("-r") { Tree } else { Write }, &paths, &state)
            }
            "clean" if !options.has("-n --dry-run") => restore(self, &paths),
            "mv" => self.copy("mv", &options, &state),
            "clone" => restore(self, options.operands.get(1..2).unwrap_or_default()),
            "config" if options.operands.len() > 1 => {
                self.access_all(Write, options.values("-f --file"), &state);
            }
            "rebase" => options
                .values("-x --exec")
                .for_each(|it| self.child_shell(it, &[], &state, run.input)),
            "submodule" | "bisect" => {
                let rest = args.iter().position(|it| matches!(&*it.text, "foreach" | "run"));
                let words = rest.map(|at| Options::leading(&args[at + 1..], "").operands);
                words
                    .inspect(|words| self.child_shell(&Arg::joined(words), &[], &state, run.input));
            }
            _ => {}
        }
    }
}
