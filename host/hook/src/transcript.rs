//! The agent's own record of a session, as lines of JSON, for the few facts that an event lacks.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::thread;
use std::time::Duration;

use praisonai_host::api::Value;

/// How much of either end is read.
const MAX_BYTES: u64 = 4 << 20;
/// The agent writes in the background, so a record may come a moment after its event.
const WAITS_MS: [u64; 5] = [0, 5, 20, 75, 200];

pub fn first(path: &str) -> Option<Value> {
    BufReader::new(File::open(path).ok()?.take(MAX_BYTES)).lines().next()?.ok()?.parse().ok()
}

/// What `pick` finds in the last record that it finds anything in. Only lines with `word` are tried.
pub fn wait_for<T>(path: &str, word: &str, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_BYTES))).ok()?;
    let mut tail = Vec::new();
    WAITS_MS.into_iter().find_map(|wait| {
        thread::sleep(Duration::from_millis(wait));
        file.by_ref().take(MAX_BYTES).read_to_end(&mut tail).ok()?;
        let text = String::from_utf8_lossy(&tail);
        text.lines()
            .rev()
            .filter(|line| line.contains(word))
            .find_map(|line| pick(&line.parse().ok()?))
    })
}
