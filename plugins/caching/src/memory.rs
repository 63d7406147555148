//! Answers in this process.

use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::Text;

use crate::{Key, Store};

pub(crate) struct Memory {
    answers: Mutex<LruCache<Key, (Instant, Text)>>,
    max_size: usize,
    ttl: Option<Duration>,
}

impl Memory {
    pub fn new(max_size: usize, ttl: Option<Duration>) -> Self {
        // A bounded `LruCache` would allocate for `max_size` answers now.
        Self { answers: Mutex::new(LruCache::unbounded()), max_size, ttl }
    }

    fn is_fresh(&self, stored: Instant) -> bool {
        self.ttl.is_none_or(|ttl| stored.elapsed() < ttl)
    }
}

impl Store for Memory {
    fn get(&self, key: &Key) -> Option<Text> {
        let mut answers = self.answers.lock();
        let (stored, answer) = answers.get(key)?;
        if self.is_fresh(*stored) {
            return Some(answer.clone());
        }
        answers.pop(key);
        None
    }

    fn put(&self, key: &Key, answer: Text) {
        let mut answers = self.answers.lock();
        answers.put(*key, (Instant::now(), answer));
        if answers.len() > self.max_size {
            answers.pop_lru();
        }
    }

    fn remove(&self, key: &Key) {
        self.answers.lock().pop(key);
    }

    fn size(&self) -> Result<usize, String> {
        Ok(self.answers.lock().iter().filter(|(_, (stored, _))| self.is_fresh(*stored)).count())
    }

    fn clear(&self) -> Result<(), String> {
        self.answers.lock().clear();
        Ok(())
    }
}
