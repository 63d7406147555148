//! A map of bounded size, which forgets first what was used longest ago.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use foldhash::quality::RandomState;
use lru::LruCache;
use parking_lot::Mutex;

/// What an entry costs beside the text that it points to.
const ENTRY_BYTES: usize = 256;

/// Keys may be long, so they are hashed and compared outside the lock. Keys with the same hash
/// displace each other, and are never confused.
pub struct Cache<K, V> {
    hasher: RandomState,
    max_bytes: usize,
    table: Mutex<Table<K, V>>,
}

struct Table<K, V> {
    entries: LruCache<u64, Arc<Entry<K, V>>>,
    bytes: usize,
}

struct Entry<K, V> {
    key: K,
    value: V,
    bytes: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// An empty cache of this size.
    pub fn new(max_bytes: usize) -> Self {
        let table = Mutex::new(Table { entries: LruCache::unbounded(), bytes: 0 });
        Self { hasher: RandomState::default(), max_bytes, table }
    }

    /// The hash of anything, under this cache's own random key.
    pub fn hash(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    /// The value under `key`, which is now the last to be forgotten.
    pub fn get(&self, key: &K) -> Option<V> {
        let hash = self.hash(key);
        let entry = self.table.lock().entries.get(&hash).cloned()?;
        (entry.key == *key).then(|| entry.value.clone())
    }

    /// Whether an entry of this size would be kept. No single one may push out all the others.
    pub fn takes(&self, bytes: usize) -> bool {
        bytes + ENTRY_BYTES <= self.max_bytes / 4
    }

    /// Keeps `value`, whose key and contents take about `bytes`.
    pub fn put(&self, key: K, value: V, bytes: usize) {
        if !self.takes(bytes) {
            return self.remove(&key);
        }
        let (hash, bytes) = (self.hash(&key), bytes + ENTRY_BYTES);
        let entry = Arc::new(Entry { key, value, bytes });
        let table = &mut *self.table.lock();
        table.bytes += bytes;
        table.bytes -= table.entries.put(hash, entry).map_or(0, |displaced| displaced.bytes);
        while table.bytes > self.max_bytes
            && let Some((_, oldest)) = table.entries.pop_lru()
        {
            table.bytes -= oldest.bytes;
        }
    }

    /// Forgets `key`.
    pub fn remove(&self, key: &K) {
        let hash = self.hash(key);
        let table = &mut *self.table.lock();
        table.bytes -= table.entries.pop(&hash).map_or(0, |removed| removed.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let cache = Cache::new(4 * (1000 + ENTRY_BYTES));
        (0..4).for_each(|key| cache.put(key, key, 1000));
        cache.get(&0);
        cache.put(4, 4, 1000);
        cache.put(5, 5, 1001);
        assert_eq!(Vec::from_iter((0..6).filter_map(|key| cache.get(&key))), [0, 2, 3, 4]);
    }
}
