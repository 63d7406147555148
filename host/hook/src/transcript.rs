//! The agent's own record of a session, as lines of JSON, for the few facts that an event lacks.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::thread;
use std::time::Duration;

use praisonai_host::api::{List, Value};

/// How much of either end is read.
const MAX_BYTES: u64 = 4 << 20;
/// How much of its end a bundle's hook gets.
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
/// The agent writes in the background, so a record may come a moment after its event.
const WAITS_MS: [u64; 5] = [0, 5, 20, 75, 200];

pub fn first(path: &str) -> Option<Value> {
    BufReader::new(File::open(path).ok()?.take(MAX_BYTES)).lines().next()?.ok()?.parse().ok()
}

/// The messages at its end, for bundles' hooks: Claude Code's records, or the messages in Codex's.
pub fn messages(path: &str) -> List {
    let read = || {
        let (mut file, len) = praisonai_host_base::file::open(path.as_ref(), u64::MAX).ok()?;
        file.seek(SeekFrom::Start(len.saturating_sub(MAX_MESSAGE_BYTES))).ok()?;
        let lines = BufReader::new(file.take(MAX_MESSAGE_BYTES)).split(b'\n').map_while(Result::ok);
        let messages = lines.filter_map(|line| {
            let record = Value::from_slice(&line).ok()?;
            match record["type"].as_str()? {
                "user" | "assistant" => Some(record),
                "response_item" => Some(record["payload"].clone()),
                _ => None,
            }
        });
        Some(messages.collect())
    };
    read().unwrap_or_default()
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
