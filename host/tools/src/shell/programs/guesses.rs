//! Guesses the files of programs that we don't know, and of code in other languages.

use crate::shell::options::is_in;
use crate::shell::paths::Access::{Read, Write};
use crate::shell::reader::Reader;
use crate::shell::state::{Arg, State};
use crate::shell::syntax::OUTPUT;

/// Words with which code in Python, JavaScript and the like changes a file.
const WRITING_CODE: [&str; 11] = [
    "'w", "\"w", "'a'", "\"a\"", "write", "dump(", "remove", "unlink", "rename", "rmtree", "rmSync",
];

impl Reader<'_> {
    /// Takes each operand that looks like a path as read, and as written if an option says so.
    pub(super) fn likely_files(&mut self, args: &[Arg], state: &State) {
        let edits = args.iter().any(|it| is_in(&it.text, "--in-place --inplace --write --fix"));
        let before = [""].into_iter().chain(args.iter().map(|arg| &*arg.text));
        for (before, arg) in before.zip(args).filter(|(_, arg)| looks_like_path(&arg.text)) {
            let is_setting = before.len() > 2 && before.starts_with("--") && !before.contains('=');
            if is_in(before, "-o -out --out --output --outfile") {
                self.access(Write, arg, state);
            } else if edits || !is_setting {
                self.access(Read, arg, state);
                self.access_all(Write, edits.then_some(arg), state);
            }
        }
    }

    /// Takes each quoted path in `code` as read, and as written if the code seems to write.
    pub(super) fn files_in_code(&mut self, code: &Arg, state: &State) {
        if !self.spend(code.text.len() * 4) {
            return;
        }
        let writes = WRITING_CODE.iter().any(|word| code.text.contains(word));
        let is_name = |c: char| c.is_alphanumeric() || "/._-~".contains(c);
        let pieces =
            code.text.split(['"', '\'']).filter(|it| it.len() > 2 && it.chars().all(is_name));
        for text in pieces.filter(|text| looks_like_path(text)) {
            let file = Arg::known(
                text.strip_prefix("~/").map_or(text.to_owned(), |it| format!("{}/{it}", self.home)),
            );
            self.access(Read, &file, state);
            self.access_all(Write, writes.then_some(&file), state);
        }
    }
}

fn looks_like_path(text: &str) -> bool {
    let is_other = text.starts_with('-') || text.contains("://") || text.contains(['\n', ' ', '=']);
    text.contains(['/', '.']) && !is_other && !text.ends_with(OUTPUT)
}
