//! Caches each text's redacted form, so that a conversation is not scanned again at each request.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::Text;

/// Past this, the texts that were seen longest ago are forgotten.
const MAX_BYTES: usize = 16 << 20;
/// What an entry takes beside its texts.
const ENTRY_BYTES: usize = 256;
/// A text's cache key is a hash of three samples of this size.
const SAMPLE: usize = 24;

#[derive(Default)]
pub(crate) struct Memo {
    entries: Mutex<Entries>,
    hasher: RandomState,
}

struct Entries {
    by_sample: LruCache<u64, Entry>,
    bytes: usize,
}

#[derive(Clone)]
struct Entry {
    text: Text,
    redacted: Option<Text>,
}

impl Entry {
    fn bytes(&self) -> usize {
        ENTRY_BYTES + self.text.len() + self.redacted.as_ref().map_or(0, |text| text.len())
    }
}

impl Default for Entries {
    fn default() -> Self {
        Self { by_sample: LruCache::unbounded(), bytes: 0 }
    }
}

impl Memo {
    /// The cached result of `scan` for `text`. A hit is confirmed by the text's address, or else by
    /// comparing its bytes. `setting` is everything else that the result depends on.
    pub fn recall(
        &self,
        setting: impl Hash + Copy,
        text: &Text,
        scan: impl FnOnce() -> Option<Text>,
    ) -> Option<Text> {
        let bytes = text.as_bytes();
        if bytes.len() >= MAX_BYTES / 2 {
            return scan();
        }
        let last = bytes.len().saturating_sub(SAMPLE);
        let samples = [0, last / 2, last].map(|start| &bytes[start..start + bytes.len() - last]);
        let sampled = self.hasher.hash_one((setting, bytes.len(), samples));
        // If two texts have the same samples, the second is keyed by all its bytes.
        let mut key = sampled;
        loop {
            let known = self.entries.lock().by_sample.get(&key).cloned();
            match known {
                Some(known)
                    if std::ptr::eq(known.text.as_str(), &**text) || known.text == *text =>
                {
                    return known.redacted;
                }
                Some(_) if key == sampled => key = self.hasher.hash_one((setting, bytes)),
                _ => break,
            }
        }
        let redacted = scan();
        self.entries.lock().put(key, Entry { text: text.clone(), redacted: redacted.clone() });
        redacted
    }

    pub fn clear(&self) {
        *self.entries.lock() = Entries::default();
    }
}

impl Entries {
    fn put(&mut self, key: u64, entry: Entry) {
        self.bytes += entry.bytes();
        self.bytes -= self.by_sample.put(key, entry).map_or(0, |replaced| replaced.bytes());
        while self.bytes > MAX_BYTES
            && let Some((_, oldest)) = self.by_sample.pop_lru()
        {
            self.bytes -= oldest.bytes();
        }
    }
}
