//! Reads `find`, which may remove what it finds or run a command on it.

use super::usage::Run;
use crate::shell::options::is_in;
use crate::shell::paths::Access;
use crate::shell::reader::{Input, Reader};
use crate::shell::state::Arg;
use crate::shell::syntax::OUTPUT;

/// With more names than this, the files found are taken as unknown.
const MAX_PATTERNS: usize = 16;

impl Reader<'_> {
    /// Gives what it prints.
    pub(super) fn find(&mut self, run: &Run) -> Option<Arg> {
        let args =
            &run.args[run.args.iter().take_while(|it| is_in(&it.text, "-H -L -P")).count()..];
        let (folders, tests) = args
            .split_at(args.iter().take_while(|it| !it.text.starts_with(['-', '(', '!'])).count());
        let found = found(folders, tests);
        let mut rest = tests.iter();
        while let Some(test) = rest.next().filter(|_| self.spend(0)) {
            match &*test.text {
                "-delete" => self.access_all(Access::Removal, &found, run.state),
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.access_all(Access::Write, rest.next(), run.state)
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> =
                        rest.by_ref().take_while(|it| !is_in(&it.text, "; +")).cloned().collect();
                    let words = self.replaced(&command, "{}", &found);
                    self.start(&words, run.state.clone(), &Input::Unknown);
                }
                _ => {}
            }
        }
        Some(Arg::joined(&found))
    }

    /// `words` with `mark` replaced by `values`.
    pub(super) fn replaced(&mut self, words: &[Arg], mark: &str, values: &[Arg]) -> Vec<Arg> {
        let (whole, mut replaced) = (Arg::joined(values), Vec::new());
        self.spend(whole.text.len() + 32 * values.len());
        for word in words {
            let count = word.text.matches(mark).count();
            if !self.spend(
                word.text.len() + 32 + count.saturating_mul(whole.text.len() + 32 * values.len()),
            ) {
                break;
            } else if word.text == mark {
                replaced.extend_from_slice(values);
            } else {
                let mut word = word.with_text(word.text.replace(mark, &whole.text));
                word.is_unknown |= count > 0 && whole.is_unknown;
                replaced.push(word);
            }
        }
        replaced
    }
}

/// Paths that stand for the files found: each folder with each name that is asked for.
fn found(folders: &[Arg], tests: &[Arg]) -> Vec<Arg> {
    let text = |index: Option<usize>| index.and_then(|it| tests.get(it)).map_or("", |it| &*it.text);
    let is_wanted = |at: &usize| {
        let is_left_out =
            is_in(text(at.checked_sub(1)), "! -not") || text(Some(at + 2)) == "-prune";
        is_in(text(Some(*at)), "-name -iname") && !is_left_out
    };
    let mut names: Vec<_> =
        (0..tests.len()).filter(is_wanted).map(|at| text(Some(at + 1))).collect();
    if names.is_empty() || names.len() > MAX_PATTERNS || names.iter().any(|name| name.len() > 255) {
        names = vec![OUTPUT];
    }
    let here = [Arg::known(".")];
    let folders = if folders.is_empty() { &here } else { folders };
    let path = |folder: &Arg, name: &str| Arg {
        is_glob: folder.is_glob || name.contains(['*', '?', '[']),
        ..Arg::unknown(format!("{}/{name}", folder.text.trim_end_matches('/')))
    };
    folders.iter().flat_map(|folder| names.iter().map(move |name| path(folder, name))).collect()
}
