//! Every link between the project's pages leads to a file, and to a heading in it.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_tests::built;
use regex::Regex;

/// The page without its fenced code, where `#` starts no heading and `](` no link.
fn prose(page: &str) -> String {
    page.split("\n```").step_by(2).collect()
}

/// The anchors that GitHub gives to the headings of a page.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn broken_links(path: &Path, page: &str) -> Vec<String> {
    let (link, prose) = (Regex::new(r"`[^`\n]*`|\]\(([^):\s]+)\)").unwrap(), prose(page));
    let resolves = |target: &str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let file = if file.is_empty() { path.into() } else { path.with_file_name(file) };
        let has_anchor = |page: String| anchors(&page).iter().any(|it| it == anchor);
        file.exists() && (anchor.is_empty() || fs::read_to_string(file).is_ok_and(has_anchor))
    };
    let targets = link.captures_iter(&prose).filter_map(|link| Some(link.get(1)?.as_str()));
    targets.filter(|it| !resolves(it)).map(|it| format!("{}: {it}", path.display())).collect()
}

fn pages() -> Vec<PathBuf> {
    let folders = [built::root().to_owned(), built::root().join("docs")];
    let files = folders.iter().flat_map(|dir| fs::read_dir(dir).unwrap());
    let files = files.map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

#[test]
fn every_link_and_anchor_resolves() {
    let broken_in = |path: &PathBuf| broken_links(path, &fs::read_to_string(path).unwrap());
    assert_eq!(Vec::from_iter(pages().iter().flat_map(broken_in)), [""; 0]);
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let page = "[a](docs/api.md#macros) [b](docs/gone.md) [`c`](docs/api.md#gone) [d](#gone)";
    let broken = broken_links(&built::root().join("README.md"), page);
    assert_eq!(broken.len(), 3, "{broken:?}");
}
