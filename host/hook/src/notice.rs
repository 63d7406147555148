//! Warnings for the agent's user, who never sees a hook's stderr.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::UNIX_EPOCH;

use praisonai_host::config::Environment;

/// How many notices are remembered, of all sessions.
const MAX_REMEMBERED: usize = 256;

/// The warnings as one message.
pub fn of(warnings: impl Iterator<Item = String>) -> Option<String> {
    warnings.map(|warning| format!("praisonai: {warning}")).reduce(|all, line| all + "\n" + &line)
}

/// The occasion of a notice that is shown once a day.
pub fn today() -> String {
    (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 86_400).to_string()
}

/// Notes that `notice` is being shown, and tells whether that is the first time on this occasion,
/// which is a session's id or [`today`].
///
/// Each event is a new process, so the note is a file in the cache. Without one, every time is the first.
pub fn is_new(notice: &str, occasion: &str, environment: &Environment) -> bool {
    let Some(dir) = environment.cache_dir().filter(|_| !occasion.is_empty()) else { return true };
    let mut hasher = DefaultHasher::new();
    (occasion, environment.working_dir(), notice).hash(&mut hasher);
    let (key, path) = (format!("{:016x}", hasher.finish()), dir.join("hook-notices-1"));
    let shown = fs::read_to_string(&path).unwrap_or_default();
    if shown.lines().any(|line| line == key) {
        return false;
    }
    let keys: Vec<_> =
        [key.as_str()].into_iter().chain(shown.lines()).take(MAX_REMEMBERED).collect();
    let _ = fs::create_dir_all(dir).and_then(|()| fs::write(path, keys.join("\n")));
    true
}
