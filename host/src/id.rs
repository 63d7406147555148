//! Ids.

use praisonai_plugin_api::Text;

/// An id for a session, a run, a request or a call. No other in this process has it, and one in
/// another process hardly can.
pub fn new_id() -> Text {
    use std::hash::{BuildHasher, RandomState};
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering};

    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| RandomState::new().hash_one(()).into());
    format!("{:016x}", NEXT.fetch_add(1, Ordering::Relaxed)).into()
}
