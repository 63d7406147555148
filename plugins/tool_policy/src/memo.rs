//! Caches values that many rules would each compute for one call.

use std::cell::RefCell;

/// More than a usual call has. Past this, a search would cost more than it saves.
const MAX_ENTRIES: usize = 16;

/// A cache that keeps only its first [`MAX_ENTRIES`] entries.
pub(crate) struct Memo<K, V>(RefCell<Vec<(K, V)>>);

impl<K, V: Clone> Memo<K, V> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    /// The value under the key that `is_wanted`, or else that of the entry which `work_out` makes.
    pub fn get(&self, is_wanted: impl Fn(&K) -> bool, work_out: impl FnOnce() -> (K, V)) -> V {
        if let Some((_, value)) = self.0.borrow().iter().find(|(key, _)| is_wanted(key)) {
            return value.clone();
        }
        let ((key, value), mut entries) = (work_out(), self.0.borrow_mut());
        if entries.len() < MAX_ENTRIES {
            entries.push((key, value.clone()));
        }
        value
    }
}
