//! Finds the files among a program's arguments.

use super::usage::{Operands, Run, Usage};
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access::{self, Read, Removal, Tree, Write};
use crate::shell::reader::{Input, Reader};
use crate::shell::state::{Arg, State};

impl Reader<'_> {
    pub fn access_all<'a>(
        &mut self,
        access: Access,
        files: impl IntoIterator<Item = &'a Arg>,
        state: &State,
    ) {
        files.into_iter().for_each(|file| drop(self.access(access, file, state)));
    }

    pub(super) fn files(&mut self, run: &Run) {
        // The vocabulary reads a patch that `apply_patch` gets in any other way.
        if run.name == "patch" || run.name == "apply_patch" && matches!(run.input, Input::Piped(_))
        {
            self.patched_files(run.input, run.state);
        }
        match (run.name, Usage::of(run.name)) {
            (_, Some(usage)) => self.files_by(usage, run),
            ("dd", _) => self.dd(run),
            ("tar", _) => self.tar(run),
            ("zip", _) => {
                let args = run.args.split(|arg| arg.text == "-x").next().unwrap_or_default();
                let operands = Options::new(args, "-P").operands;
                self.access_all(Write, operands.first(), run.state);
                self.access_all(Read, operands.iter().skip(1), run.state);
            }
            _ => self.likely_files(run.args, run.state),
        }
    }

    fn files_by(&mut self, usage: &Usage, run: &Run) {
        let (valued, state) = ([usage.valued, usage.reading, usage.writing].join(" "), run.state);
        let split =
            if usage.operands == Operands::Script { Options::leading } else { Options::new };
        let options = split(run.args, &valued);
        // A search's `!pattern` leaves files out.
        self.access_all(
            Read,
            options.values(usage.reading).filter(|it| !it.text.starts_with('!')),
            state,
        );
        self.access_all(Write, options.values(usage.writing), state);
        let operands = options.operands.as_slice();
        let (first, others) = operands.split_at(operands.len().min(1));
        match usage.operands {
            Operands::Text if run.name == "curl" => self.curl(&options, state),
            Operands::Text => {}
            Operands::Read => self.access_all(Read, operands, state),
            Operands::Written => self.access_all(Write, operands, state),
            Operands::InputThenOutput => {
                self.access_all(Read, first, state);
                self.access_all(Write, others, state);
            }
            // In `chmod -x file`, the mode looks like an option.
            Operands::ModeThenWritten if others.is_empty() || options.has("-r -w -x") => {
                self.access_all(Write, operands, state);
            }
            Operands::ModeThenWritten => self.access_all(Write, others, state),
            Operands::PatternThenRead(given_by) => {
                // The `sed` of macOS takes `-i ''`.
                let operands = if first.iter().any(|it| it.text.is_empty())
                    && options.has("-i")
                    && run.name == "sed"
                {
                    others
                } else {
                    operands
                };
                let is_verb = run.name == "yq"
                    && first.iter().any(|it| is_in(&it.text, "e eval ea eval-all"));
                let skipped = usize::from(!options.has(given_by))
                    + usize::from(is_verb)
                    + options.values("--arg --argjson").count();
                let files = operands.iter().skip(skipped);
                let is_recursive = is_in(run.name, "rg ag ack")
                    || run.name == "grep" && options.has("-r -R --recursive");
                if is_recursive && operands.len() <= skipped {
                    self.access(Read, &Arg::known("."), state);
                }
                self.access_all(Read, files.clone(), state);
                if edits_in_place(run, &options) {
                    self.access_all(Write, files, state);
                }
            }
            Operands::Copied => self.copy(run.name, &options, state),
            Operands::Removed => {
                let is_recursive =
                    options.has("-r -R --recursive") || is_in(run.name, "trash rimraf");
                self.access_all(if is_recursive { Removal } else { Write }, operands, state);
            }
            Operands::Rewritten(unless) => {
                self.access_all(Read, operands, state);
                self.access_all(Write, operands.iter().filter(|_| !options.has(unless)), state);
            }
            Operands::Script => self.likely_files(operands, state),
        }
        if usage.operands == Operands::Script || is_in(run.name, "perl ruby") {
            let piped = match run.input {
                Input::Text(code) | Input::Piped(code) if first.iter().all(|it| it.text == "-") => {
                    Some(&**code)
                }
                _ => None,
            };
            let inline = options.values("-c -e -E -p -r --eval --print").chain(piped);
            inline.for_each(|code| self.files_in_code(code, state));
        }
    }

    pub(super) fn copy(&mut self, name: &str, options: &Options, state: &State) {
        let is_remote = |arg: &Arg| {
            is_in(name, "scp rsync")
                && arg.text.split('/').next().is_some_and(|it| it.len() > 2 && it.contains(':'))
        };
        let folder = options.values("-t --target-directory").last();
        let here = Arg::known(".");
        let (target, sources) = match (folder, options.operands.as_slice()) {
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if name == "ln" => (&here, sources),
            (None, [sources @ .., target]) => (target, sources),
            (None, []) => return,
        };
        let is_folder = match self.is_folder(target, state) {
            _ if folder.is_some() || sources.len() > 1 => Some(true),
            _ if options.has("-T --no-target-directory") || name == "ln" && options.has("-n") => {
                Some(false)
            }
            is_folder => is_folder,
        };
        let is_whole = is_in(name, "mv ln") || options.has("-r -R -a --recursive --archive");
        let access = if is_whole { Tree } else { Write };
        for source in sources {
            if !self.spend(target.text.len()) {
                return;
            }
            let found =
                if is_remote(source) { Vec::new() } else { self.access(Read, source, state) };
            if name == "mv" {
                self.access(Tree, source, state);
            }
            if is_remote(target) || is_folder == Some(false) {
                continue;
            }
            let is_contents = matches!(source.file_name(), "." | "..")
                || name == "rsync" && source.text.ends_with('/');
            if is_contents {
                self.access(if options.has("--delete") { Removal } else { Write }, target, state);
                continue;
            }
            let names = found.iter().map(|path| path.rsplit('/').next().unwrap_or_default());
            let remote_name = source.file_name().rsplit(':').next().filter(|_| found.is_empty());
            for file in names.chain(remote_name) {
                if !self.spend(target.text.len()) {
                    return;
                }
                let mut path = target.with_text(format!("{}/{file}", target.text));
                path.is_unknown |= source.is_unknown;
                self.access(access, &path, state);
            }
        }
        if is_folder != Some(true) && !is_remote(target) || sources.is_empty() {
            self.access(access, target, state);
        }
    }

    fn curl(&mut self, options: &Options, state: &State) {
        for value in
            options.values("-d -F -H --data --data-binary --data-urlencode --json --form --header")
        {
            let text = &*value.text;
            let after_name = text.split_once('=').map_or(text, |(_, rest)| rest);
            if let Some(file) =
                text.strip_prefix('@').or_else(|| after_name.strip_prefix(['@', '<']))
            {
                self.access(Read, &value.with_text(file.split(';').next().unwrap_or(file)), state);
            }
        }
        for url in &options.operands {
            if url.text.starts_with("file://") {
                self.access(Read, url, state);
            }
            if options.has("-O --remote-name") {
                self.access(Write, &url.with_text(url.file_name()), state);
            }
        }
    }

    fn dd(&mut self, run: &Run) {
        for arg in run.args {
            match arg.text.split_once('=') {
                Some(("if", file)) => drop(self.access(Read, &arg.with_text(file), run.state)),
                Some(("of", file)) => drop(self.access(Write, &arg.with_text(file), run.state)),
                _ => {}
            }
        }
    }

    fn tar(&mut self, run: &Run) {
        let mut args = run.args.to_vec();
        // The first group of options needs no dash, and its letters may come in any order.
        if let Some(first) = args.first_mut().filter(|it| !it.text.starts_with('-')) {
            let file = if first.text.contains('f') { "f" } else { "" };
            first.text = format!("-{}{file}", first.text.replace('f', ""));
        }
        let options = Options::new(&args, "-f -C -T -X --file --directory --exclude --files-from");
        let (mut inside, extracts) = (run.state.clone(), options.has("-x --extract --get"));
        options.values("-C --directory").for_each(|folder| self.enter(folder, &mut inside));
        self.access_all(Read, options.values("-T --files-from"), run.state);
        if options.has("-c -r -u --create --append --update") {
            self.access_all(Write, options.values("-f --file"), run.state);
            return self.access_all(Read, &options.operands, &inside);
        }
        self.access_all(Read, options.values("-f --file"), run.state);
        if extracts && options.operands.is_empty() {
            self.access(Write, &Arg::known("."), &inside);
        } else if extracts {
            self.access_all(Write, &options.operands, &inside);
        }
    }
}

fn edits_in_place(run: &Run, options: &Options) -> bool {
    match run.name {
        "sed" | "gsed" | "perl" | "ruby" | "yq" => options.has("-i --in-place --inplace"),
        "awk" | "gawk" => options.values("-i").any(|it| it.text == "inplace"),
        _ => false,
    }
}
