//! Reads `find`, which may remove what it finds or run a command on it.

use praisonai_plugin_api::{Text, Walk};

use super::usage::Run;
use crate::shell::options::is_in;
use crate::shell::paths::Access;
use crate::shell::reader::{Input, Reader};
use crate::shell::state::{Arg, State};
use crate::shell::syntax::OUTPUT;

/// With more names than this, the files found are taken as unknown.
const MAX_PATTERNS: usize = 16;

impl Reader<'_> {
    /// Reads a `find` command, and returns a placeholder for the paths that it prints.
    pub(super) fn find(&mut self, run: &Run) -> Option<Arg> {
        let args =
            &run.args[run.args.iter().take_while(|it| is_in(&it.text, "-H -L -P")).count()..];
        let (folders, tests) = args
            .split_at(args.iter().take_while(|it| !it.text.starts_with(['-', '(', '!'])).count());
        let found = self.found(folders, tests, run.state);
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

    /// Paths that stand for the files found: each folder with each name that is asked for.
    fn found(&mut self, folders: &[Arg], tests: &[Arg], state: &State) -> Vec<Arg> {
        let tests = Tests(tests);
        let mut names: Vec<_> = tests.values("-name -iname", true).collect();
        if names.is_empty() || names.len() > MAX_PATTERNS || names.iter().any(|it| it.len() > 255) {
            names = vec![OUTPUT];
        }
        let (here, mut found) = ([Arg::known(".")], Vec::new());
        for folder in if folders.is_empty() { &here } else { folders } {
            let start = folder.text.trim_end_matches('/');
            for name in &names {
                if !self
                    .spend(tests.0.iter().map(|it| it.text.len() + 32).sum::<usize>() + start.len())
                {
                    return found;
                }
                let is_glob = folder.is_glob || name.contains(['*', '?', '[']);
                let listing = Arg { is_glob, ..Arg::unknown(format!("{start}/{name}")) };
                self.note_listing(&listing, folder, state, tests.walk(start, name));
                found.push(listing);
            }
        }
        found
    }
}

/// What follows the folders.
#[derive(Clone, Copy)]
struct Tests<'a>(&'a [Arg]);

impl<'a> Tests<'a> {
    fn text(self, index: Option<usize>) -> &'a str {
        index.and_then(|it| self.0.get(it)).map_or("", |it| &*it.text)
    }

    /// The values of these tests that ask for a file or, unless `is_wanted`, leave it out.
    fn values(self, tests: &'a str, is_wanted: bool) -> impl Iterator<Item = &'a str> {
        let fits = move |at: &usize| {
            let is_left_out = is_in(self.text(at.checked_sub(1)), "! -not")
                || self.text(Some(at + 2)) == "-prune";
            is_in(self.text(Some(*at)), tests) && is_left_out != is_wanted
        };
        (0..self.0.len()).filter(fits).map(move |at| self.text(Some(at + 1)))
    }

    /// The walk from the folder `start` for the files called `name`.
    fn walk(self, start: &str, name: &str) -> Walk {
        // In `-path`, a `*` takes slashes too.
        let from_start = |path: &str| {
            let path = path.strip_prefix(start).filter(|it| it.starts_with('/')).unwrap_or(path);
            let path = path.strip_prefix("*/").map_or(path.to_owned(), |it| format!("**/{it}"));
            path.strip_suffix("/*").map_or(path.clone(), |it| format!("{it}/**"))
        };
        let mut walk = Walk::default();
        let paths = self.values("-path -ipath", true).map(from_start);
        walk.include = match name {
            OUTPUT if paths_are_plain(self) => paths.map(Text::from).collect(),
            _ if name.contains('$') => Vec::new(),
            name => vec![name.into()],
        };
        let is_pruned = self.0.iter().any(|it| it.text == "-prune");
        let names = self.values("-name -iname", false).map(str::to_owned);
        for glob in names.chain(self.values("-path -ipath", false).map(from_start)) {
            walk.exclude
                .extend((is_pruned || glob.ends_with("/**")).then(|| format!("{glob}/").into()));
            walk.exclude.push(glob.into());
        }
        // Folders and empty files have no contents for a rule to protect.
        if self.values("-type", true).eq(["d"]) || self.values("-empty", true).next().is_some() {
            walk.exclude = vec!["*".into(), "*/".into()];
        }
        walk
    }
}

/// Whether each `-path` that is asked for has wildcards only as whole steps at its ends.
fn paths_are_plain(tests: Tests<'_>) -> bool {
    let mut paths = tests.values("-path -ipath", true);
    paths.all(|it| !it.trim_start_matches("*/").trim_end_matches("/*").contains(['*', '$']))
}
