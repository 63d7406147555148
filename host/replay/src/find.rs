//! Finds the files to read, and puts them in order.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use crate::Replay;

/// The path that stands for stdin.
pub(crate) const STDIN: &str = "-";
/// How the name of a recording in a folder ends.
const ENDINGS: [&str; 3] = [".jsonl", ".jsonl.zst", ".jsonl.gz"];

/// A file to read.
pub(crate) struct Source {
    pub path: PathBuf,
    pub bytes: u64,
    /// Whether the user named it, so that it must be a recording.
    pub is_named: bool,
    is_journal: bool,
    modified: Option<SystemTime>,
}

/// The files of `replay`, or else those in `usual_places`, and a warning for each that is unreadable.
///
/// The journal comes first, since it knows best what was decided about a call. The rest are in the
/// order of their age, so that a call is found in its own session and not in a later fork.
pub(crate) fn sources(
    replay: &Replay,
    usual_places: &[PathBuf],
) -> Result<(Vec<Source>, Vec<String>)> {
    let mut search = Search::default();
    for path in &replay.paths {
        if path == Path::new(STDIN) {
            search.found.push(Source::new(path, None, true));
            continue;
        }
        let metadata = path.metadata().with_context(|| format!("can't read {}", path.display()))?;
        search.visit(path, &metadata, true);
    }
    let places = if replay.paths.is_empty() { usual_places } else { &replay.paths };
    for place in usual_places.iter().filter(|_| replay.paths.is_empty()) {
        place.metadata().iter().for_each(|metadata| search.visit(place, metadata, false));
    }
    let Search { mut found, warnings, .. } = search;
    let places: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
    ensure!(
        !(found.is_empty() && warnings.is_empty()),
        "there is no recording in {}",
        places.join(", ")
    );
    let is_too_old = |modified| {
        let modified = Timestamp::try_from(modified).ok();
        replay.period.since.zip(modified).is_some_and(|(since, modified)| modified < since)
    };
    found.retain(|source| !source.modified.is_some_and(is_too_old));
    found.sort_by(|a, b| a.order().cmp(&b.order()));
    Ok((found, warnings))
}

#[derive(Default)]
struct Search {
    found: Vec<Source>,
    warnings: Vec<String>,
    /// With links resolved, so that nothing is read twice and no loop of links is followed.
    visited: HashSet<PathBuf>,
}

impl Search {
    fn visit(&mut self, path: &Path, metadata: &Metadata, is_named: bool) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_recording = metadata.is_file() && ENDINGS.iter().any(|end| name.ends_with(end));
        if !(is_named || is_recording || metadata.is_dir())
            || !self.visited.insert(path.canonicalize().unwrap_or_else(|_| path.into()))
        {
            return;
        }
        if !metadata.is_dir() {
            self.found.push(Source::new(path, Some(metadata), is_named));
        } else if let Err(cause) = self.visit_folder(path) {
            self.warnings.push(format!("Can't list {}: {cause}", path.display()));
        }
    }

    fn visit_folder(&mut self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            // An agent may have removed it since, and a link may lead nowhere.
            path.metadata().iter().for_each(|metadata| self.visit(&path, metadata, false));
        }
        Ok(())
    }
}

impl Source {
    fn new(path: &Path, metadata: Option<&Metadata>, is_named: bool) -> Self {
        // A pipe can be read only once.
        let regular = metadata.filter(|metadata| metadata.is_file());
        let mut start = [0; 5];
        let mut read_start = |_| File::open(path).and_then(|mut file| file.read_exact(&mut start));
        Self {
            path: path.into(),
            bytes: regular.map_or(0, Metadata::len),
            is_named,
            is_journal: regular.is_some_and(|it| read_start(it).is_ok()) && start == *br#"{"v":"#,
            modified: regular.and_then(|metadata| metadata.modified().ok()),
        }
    }

    fn order(&self) -> impl Ord {
        (!self.is_journal, self.modified, &self.path)
    }
}
