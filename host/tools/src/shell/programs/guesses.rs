//! Guesses the files of programs that we don't know, and of code in other languages.

use std::path::Path;

use super::usage::LOADING;
use crate::shell::options::is_in;
use crate::shell::paths::Access::{Load, Read, Write};
use crate::shell::reader::{Input, Reader, STEP};
use crate::shell::state::{Arg, State};
use crate::shell::syntax::OUTPUT;

/// Words with which code in Python, JavaScript and the like changes a file.
const WRITING_CODE: [&str; 11] = [
    "'w", "\"w", "'a'", "\"a\"", "write", "dump(", "remove", "unlink", "rename", "rmtree", "rmSync",
];

/// An option with one of these in its name excludes a file, or authenticates with it without
/// printing it.
const UNREAD: [&str; 6] = ["exclude", "ignore", "kubeconfig", "key", "cert", "identity"];
const PATCH_HEADINGS: [&str; 6] =
    ["+++ ", "--- ", "*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

impl Reader<'_> {
    /// Takes each operand that looks like a path as read, and as written if an option says so.
    pub(super) fn likely_files(&mut self, args: &[Arg], state: &State) {
        let edits = args.iter().any(|it| is_in(&it.text, "--in-place --inplace --write --fix"));
        let before = [""].into_iter().chain(args.iter().map(|arg| &*arg.text));
        for (before, arg) in before.zip(args) {
            let (option, text) = match arg.text.split_once('=') {
                Some(pair) if arg.text.starts_with("--") => pair,
                _ => (before, &*arg.text),
            };
            let is_unread = option.starts_with("--") && UNREAD.iter().any(|it| option.contains(it));
            let text = named_file(option, text);
            let file = arg.with_text(text);
            if is_in(option, LOADING) {
                self.access(Load, &file, state);
            } else if !looks_like_path(text) || is_unread {
                continue;
            } else if is_in(option, "-o -out --out --output --outfile") {
                self.access(Write, &file, state);
            } else {
                self.guess(&file, edits, state);
            }
        }
    }

    /// A name such as `session.key` is not taken as read if the folder is there and lacks that file.
    fn guess(&mut self, file: &Arg, is_written: bool, state: &State) {
        let folder = Path::new(&state.folder.text);
        let is_plain =
            self.is_local && !file.is_glob && !file.is_unknown && !file.text.contains('/');
        let is_absent = is_plain
            && self.spend(state.folder.text.len() + STEP)
            && folder.is_dir()
            && !folder.join(&file.text).exists();
        self.access_all(Read, (!is_absent).then_some(file), state);
        self.access_all(Write, is_written.then_some(file), state);
    }

    /// Notes the files that the patch on a command's input changes.
    pub(super) fn patched_files(&mut self, input: &Input, state: &State) {
        let (Input::Text(patch) | Input::Piped(patch)) = input else { return };
        if !self.spend(patch.text.len()) {
            return;
        }
        for line in patch.text.lines() {
            let Some(name) = PATCH_HEADINGS.iter().find_map(|start| line.strip_prefix(start))
            else {
                continue;
            };
            let name = name.split('\t').next().unwrap_or(name).trim();
            let name = name
                .strip_prefix("a/")
                .or_else(|| name.strip_prefix("b/"))
                .filter(|_| !line.starts_with('*'))
                .unwrap_or(name);
            self.access(Write, &Arg::known(name), state);
        }
    }

    /// Takes each quoted path in `code` as read, and as written if the code seems to write.
    pub(super) fn files_in_code(&mut self, code: &Arg, state: &State) {
        if !self.spend(code.text.len() * 4) {
            return;
        }
        let writes = WRITING_CODE.iter().any(|word| code.text.contains(word));
        let is_name = |c: char| c.is_alphanumeric() || "/._-~".contains(c);
        let pieces = code
            .text
            .split(['"', '\''])
            .skip(1)
            .filter(|it| it.len() > 2 && it.chars().all(is_name));
        for text in pieces.filter(|text| looks_like_path(text)) {
            let file = Arg::known(
                text.strip_prefix("~/").map_or(text.to_owned(), |it| format!("{}/{it}", self.home)),
            );
            self.guess(&file, writes, state);
        }
    }
}

/// The file in a value such as `@file`, `id=a,src=file` or, after `--from-file`, `name=file`.
fn named_file<'a>(option: &str, value: &'a str) -> &'a str {
    let file = value.split(',').find_map(|setting| {
        let (name, file) = setting.split_once('=')?;
        let is_file = is_in(name, "src source") || name.to_ascii_lowercase().ends_with("file");
        (is_file || option.ends_with("file") || file.starts_with('@')).then_some(file)
    });
    let file = file.unwrap_or(value);
    file.strip_prefix('@').filter(|it| it.contains('.')).unwrap_or(file)
}

fn looks_like_path(text: &str) -> bool {
    let is_other = text.starts_with('-') || text.contains("://") || text.contains(['\n', ' ', '=']);
    text.contains(['/', '.']) && !is_other && !text.ends_with(OUTPUT)
}
