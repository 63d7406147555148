//! Lists the files that a [`Walk`] would reach.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::rc::Rc;

use gix_glob::pattern::Case;
use gix_glob::wildmatch::Mode;
use gix_glob::{Pattern, wildmatch};
use praisonai_plugin_api::{Text, Walk};

use crate::{braces, path};

const MODE: Mode = Mode::NO_MATCH_SLASH_LITERAL;
/// A larger `.gitignore` is not read, so its files count as reached.
const MAX_IGNORE_BYTES: u64 = 256 << 10;

/// A file that a walk reaches.
#[derive(Debug)]
pub struct Entry {
    /// Its absolute path, with no link before its last step.
    pub path: String,
    /// Whether that step is a link.
    pub is_link: bool,
}

/// Lists the files of `walk`, shallowest first. It enters no folder with one of the `skipped` names,
/// and subtracts each name that it sees from `budget`. If that runs out, it also returns folders
/// that hold all the files that it has not listed.
pub fn entries(walk: &Walk, skipped: &[&str], budget: &mut usize) -> (Vec<Entry>, Vec<String>) {
    let top = path::real(&walk.folder);
    let ignores = walk.skips_ignored.then(|| Ignores::above(&top)).flatten();
    let (mut found, mut folders) = (Vec::new(), VecDeque::from([(top.clone(), ignores)]));
    while let Some((folder, ignores)) = folders.pop_front() {
        let ignores = ignores.map(|it| it.with_those_of(&folder));
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let Some(left) = budget.checked_sub(1) else {
                let queued = folders.iter().map(|(folder, _)| folder);
                let unlisted = queued.chain([&folder]).map(|it| ancestor_near(&top, it));
                return (
                    found,
                    BTreeSet::from_iter(unlisted).into_iter().map(String::from).collect(),
                );
            };
            *budget = left;
            let (Ok(kind), name) = (entry.file_type(), entry.file_name()) else { continue };
            let path = format!("{}/{}", folder.trim_end_matches('/'), name.to_string_lossy());
            let is_ignored = || ignores.as_ref().is_some_and(|it| it.has(&path, kind.is_dir()));
            let below = path::inside(&path, &top).unwrap_or(&path);
            if !reaches(walk, below, kind.is_dir(), is_ignored) {
                continue;
            } else if !kind.is_dir() {
                found.push(Entry { path, is_link: kind.is_symlink() });
            } else if !skipped.iter().any(|it| name == **it) {
                folders.push_back((path, ignores.clone()));
            }
        }
    }
    (found, Vec::new())
}

/// `folder`, or its ancestor two levels below `top`. There are far fewer of those to check.
fn ancestor_near<'a>(top: &str, folder: &'a str) -> &'a str {
    let mut ends = folder.match_indices('/').map(|(at, _)| at).filter(|at| *at > top.len());
    &folder[..ends.nth(1).unwrap_or(folder.len())]
}

/// Whether the filters of `walk` let it reach `below`, a path from its folder.
pub fn reaches(walk: &Walk, below: &str, is_folder: bool, is_ignored: impl Fn() -> bool) -> bool {
    let name = below.rsplit('/').next().unwrap_or(below);
    let matches = |glob: &str, mode| {
        let subject = if glob.contains('/') { below } else { name };
        wildmatch(glob.trim_start_matches('/').into(), subject.into(), mode)
    };
    let mut excluded = walk.exclude.iter().filter(|glob| glob.ends_with('/') == is_folder);
    if excluded.any(|glob| matches(glob.trim_end_matches('/'), MODE)) {
        return false;
    }
    let is_included = walk.include.iter().any(|glob| matches(glob, MODE | Mode::IGNORE_CASE));
    let is_skipped = || walk.skips_hidden && name.starts_with('.') || is_ignored();
    is_included || (is_folder || walk.include.is_empty()) && !is_skipped()
}

/// Adds a filter as ripgrep takes it: with braces, and with `!` before what is left out.
pub(crate) fn add_filter(walk: &mut Walk, filter: &str) {
    let chars: Vec<_> = filter.chars().collect();
    let spellings = braces::expand(chars, |c| Some(*c)).unwrap_or(vec![vec!['*']]);
    for glob in spellings.into_iter().map(String::from_iter) {
        match glob.strip_prefix('!') {
            Some(glob) if glob.ends_with('/') => walk.exclude.push(glob.into()),
            Some(glob) => walk.exclude.extend([glob.into(), Text::from(format!("{glob}/"))]),
            None => walk.include.push(glob.into()),
        }
    }
}

/// The `.gitignore` files that hold in a folder, outermost first, each with its own folder.
#[derive(Clone, Default)]
struct Ignores(Vec<Rc<(String, Vec<Pattern>)>>);

impl Ignores {
    /// Those of the folders above `top`. Outside a repository none counts.
    fn above(top: &str) -> Option<Self> {
        let folders: Vec<_> = Path::new(top).ancestors().collect();
        let root = folders.iter().position(|folder| folder.join(".git").exists())?;
        let above = folders[1..=root].iter().rev();
        Some(above.fold(Self::default(), |all, it| all.with_those_of(&it.to_string_lossy())))
    }

    fn with_those_of(mut self, folder: &str) -> Self {
        let file = Path::new(folder).join(".gitignore");
        if file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_IGNORE_BYTES) {
            let text = fs::read_to_string(file).unwrap_or_default();
            let lines = text.lines().filter(|line| !line.starts_with('#'));
            let patterns = lines.filter_map(|line| Pattern::from_bytes(line.trim_end().as_bytes()));
            self.0.push(Rc::new((folder.to_owned(), patterns.collect())));
        }
        self
    }

    fn has(&self, path: &str, is_folder: bool) -> bool {
        let decided = self.0.iter().rev().find_map(|file| {
            let below = path::inside(path, &file.0)?;
            let name = below.rfind('/').map(|at| at + 1);
            file.1.iter().rfind(|it| {
                it.matches_repo_relative_path(
                    below.into(),
                    name,
                    Some(is_folder),
                    Case::Sensitive,
                    MODE,
                )
            })
        });
        decided.is_some_and(|pattern| !pattern.is_negative())
    }
}
