//! Finds the files among a program's arguments.

use super::search::SEARCHES;
use super::usage::{LOADING, Operands, READING, Run, Usage};
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access::{self, Load, Read, Removal, Tree, Write};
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

    /// Gives what the program prints, if that is the names of files that it has found.
    pub(super) fn files(&mut self, run: &Run) -> Option<Arg> {
        // The vocabulary reads a patch that `apply_patch` gets in any other way.
        if run.name == "patch" || run.name == "apply_patch" && matches!(run.input, Input::Piped(_))
        {
            self.patched_files(run.input, run.state);
        }
        match (run.name, Usage::of(run.name)) {
            (_, Some(usage)) => return self.files_by(usage, run),
            ("dd", _) => self.dd(run),
            ("tar", _) => self.tar(run),
            ("zip", _) => self.zip(run),
            ("unzip", _) => self.unzip(run),
            ("7z" | "7za" | "7zz", _) => self.seven_zip(run),
            _ => self.likely_files(run.args, run.state),
        }
        None
    }

    fn files_by(&mut self, usage: &Usage, run: &Run) -> Option<Arg> {
        let valued = [usage.valued, usage.reading, usage.writing, READING, LOADING].join(" ");
        let state = run.state;
        let split =
            if usage.operands == Operands::Script { Options::leading } else { Options::new };
        let options = split(run.args, &valued);
        // A search's `!pattern` leaves files out.
        self.access_all(
            Read,
            options.values(usage.reading).filter(|it| !it.text.starts_with('!')),
            state,
        );
        self.access_all(Read, options.values(READING), state);
        self.access_all(Load, options.values(LOADING), state);
        self.access_all(Write, options.values(usage.writing), state);
        let operands = options.operands.as_slice();
        let (first, others) = operands.split_at(operands.len().min(1));
        match usage.operands {
            Operands::Text if run.name == "curl" => self.curl(&options, state),
            Operands::Text if run.name == "wget" => {
                options
                    .values("-P --directory-prefix")
                    .for_each(|it| self.replace_contents(it, state));
            }
            Operands::Text => {}
            Operands::Read if run.name == "diff" && options.has("-r --recursive") => {
                self.access_all(Read, operands, state);
                self.copy_all(operands, options.values("-x --exclude"), state);
            }
            Operands::Read if is_in(run.name, "wc file cmp") || run.name.ends_with("sum") => {
                self.access_all(Read, operands, state);
            }
            Operands::Read => self.print_all(operands, state),
            Operands::Written => self.access_all(Write, operands, state),
            Operands::InputThenOutput => {
                self.access_all(Read, first, state);
                self.access_all(Write, others, state);
            }
            // In `chmod -x file`, the mode looks like an option.
            Operands::ModeThenWritten if others.is_empty() || options.has("-r -w -x") => {
                self.change_access(run, &options, operands);
            }
            Operands::ModeThenWritten => self.change_access(run, &options, others),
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
                let (patterns, files) = operands.split_at(skipped.min(operands.len()));
                if is_in(run.name, SEARCHES) {
                    return self.search(run, &options, patterns, files);
                } else if edits_in_place(run, &options) {
                    self.access_all(Read, files, state);
                    self.access_all(Write, files, state);
                } else {
                    self.print_all(files, state);
                }
            }
            Operands::Copied => self.copy(run.name, &options, state),
            Operands::Removed => {
                let is_recursive =
                    options.has("-r -R --recursive") || is_in(run.name, "trash rimraf");
                for file in operands {
                    // What a `find` gives may lie at any depth.
                    let is_deep = is_recursive || self.listing(file, state).is_some();
                    self.access(if is_deep { Removal } else { Write }, file, state);
                }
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
        None
    }

    fn print_all(&mut self, files: &[Arg], state: &State) {
        for file in files {
            self.access(Read, file, state);
            self.walk_listed(file, state, |walk| walk.prints = true);
        }
    }

    /// A folder's mode and owner decide who can use the files in it.
    fn change_access(&mut self, run: &Run, options: &Options, files: &[Arg]) {
        let mode = options.operands.first().map_or("", |it| &*it.text);
        let locks_out = |part: &str| match part.split_once(['-', '=']) {
            Some((who, _)) if !who.is_empty() && !who.contains(['a', 'u']) => false,
            Some((_, rights)) => rights.contains('r') == part.contains('-'),
            None => u16::from_str_radix(part, 8).is_ok_and(|bits| bits & 0o400 == 0),
        };
        let locks_out =
            run.name == "chmod" && (options.has("-r") || mode.split(',').any(locks_out));
        for file in files {
            match locks_out {
                true => drop(self.access(Tree, file, run.state)),
                false => self.replace_contents(file, run.state),
            }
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
                let folder = options.values("--output-dir").last().map_or(".", |it| &*it.text);
                self.access(Write, &url.with_text(format!("{folder}/{}", url.file_name())), state);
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
}

fn edits_in_place(run: &Run, options: &Options) -> bool {
    match run.name {
        "sed" | "gsed" | "perl" | "ruby" | "yq" => options.has("-i --in-place --inplace"),
        "awk" | "gawk" => options.values("-i").any(|it| it.text == "inplace"),
        _ => false,
    }
}
