//! Waits for an author to save. It looks at the files, as a host that watches does, so an editor
//! may replace a file in any way, on any kind of mount.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use praisonai_host_base::file::Stamp;

const PAUSE: Duration = Duration::from_millis(100);
/// The most files and folders that one look takes in.
const MAX_ENTRIES: usize = 20_000;

/// The saved changes to a file or a crate.
pub struct Changes {
    root: PathBuf,
    seen: BTreeMap<PathBuf, Stamp>,
}

impl Changes {
    pub(super) fn since_now(root: &Path) -> Self {
        Self { root: root.into(), seen: look(root) }
    }

    /// Returns once the files have changed since the last call, and have then stood for a moment.
    pub fn wait(&mut self) {
        let mut previous = look(&self.root);
        loop {
            thread::sleep(PAUSE);
            let now = look(&self.root);
            if now == previous && now != self.seen && !now.is_empty() {
                self.seen = now;
                return;
            }
            previous = now;
        }
    }
}

/// A file itself. Of a crate: its manifests, its Rust files, and all else in `src`, but nothing that
/// a build or an editor writes.
fn look(root: &Path) -> BTreeMap<PathBuf, Stamp> {
    let (mut files, mut folders, mut left) = (vec![], vec![root.to_owned()], MAX_ENTRIES);
    if root.is_file() {
        files = std::mem::take(&mut folders);
    }
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(left) {
            left -= 1;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if name.starts_with(['.', '#']) || name.ends_with('~') {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_output = path == root.join("target") || path.join("CACHEDIR.TAG").exists();
                folders.extend((!is_output).then_some(path));
            } else if name.ends_with(".rs")
                || name == "Cargo.toml"
                || path.starts_with(root.join("src"))
            {
                files.push(path);
            }
        }
    }
    files.into_iter().filter_map(|path| Stamp::of(&path).map(|stamp| (path, stamp))).collect()
}
