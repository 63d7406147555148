//! An agent reads the file that a prompt names as `@path`, and fires no tool event for it.

use std::collections::HashSet;
use std::env;
use std::path::{self, PathBuf};

use praisonai_host::api::{Map, View};
use praisonai_host_tools::FILE_EDITOR;

/// No system has a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// A read of each file or folder that `text` mentions and that exists.
pub fn reads(text: &str) -> Vec<View> {
    let starts_word = |at: usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let mentions = text.match_indices('@').filter(|(at, _)| starts_word(*at));
    let mut seen = HashSet::new();
    let paths = mentions
        .flat_map(|(at, _)| spellings(&text[at + 1..text.floor_char_boundary(at + MAX_PATH_BYTES)]))
        .filter(|written| !written.is_empty() && seen.insert(written.clone()))
        .filter_map(|written| resolve(&written).filter(|path| path.exists()));
    let read = |path: PathBuf| {
        View::new(FILE_EDITOR, Map::from([("command", "view"), ("path", &path.to_string_lossy())]))
    };
    paths.map(read).collect()
}

/// The paths that an agent may take the start of `rest` for.
fn spellings(rest: &str) -> Vec<String> {
    let written = match rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
        Some((path, _)) => path.to_owned(),
        None => {
            let mut is_escaped = false;
            let end = rest.find(|c: char| {
                let ends = c.is_whitespace() && !is_escaped;
                is_escaped = c == '\\';
                ends
            });
            rest[..end.unwrap_or(rest.len())].replace("\\ ", " ")
        }
    };
    // A range of lines may follow, or the punctuation of the sentence.
    let cuts = [&['#'][..], &[',', ';', '!', '?', '(', ')', '[', ']', '{', '}']];
    let cut = cuts.map(|marks| written.split(marks).next().unwrap_or_default());
    let whole = cut.into_iter().chain([written.as_str()]);
    let trimmed =
        |path| str::trim_end_matches(path, |c: char| !c.is_ascii_alphanumeric() && c != '_');
    whole.flat_map(|path| [path, trimmed(path)]).map(str::to_owned).collect()
}

fn resolve(written: &str) -> Option<PathBuf> {
    match written.strip_prefix("~/") {
        Some(rest) => Some(env::home_dir()?.join(rest)),
        None => path::absolute(written).ok(),
    }
}
