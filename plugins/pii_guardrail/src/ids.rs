//! The ids of the values that were saved lately. A value that is met again needs no hash and no write.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::keys::Id;

/// Past this, all are forgotten.
const MAX_BYTES: usize = 8 << 20;
/// What an entry takes beside its texts.
const ENTRY_BYTES: usize = 48;

/// The tenant, the name and the value.
pub(crate) type Subject<'a> = [&'a str; 3];

#[derive(Default)]
pub(crate) struct Ids {
    /// By a hash of the subject: the id, and where each part of the subject lies in `texts`.
    entries: HashMap<u64, (Id, [u32; 4])>,
    texts: String,
    hasher: RandomState,
    since: Option<Instant>,
}

impl Ids {
    pub fn get(&self, subject: Subject<'_>) -> Option<Id> {
        let (id, bounds) = self.entries.get(&self.hasher.hash_one(subject))?;
        let part = |index: usize| {
            &self.texts.as_bytes()[bounds[index] as usize..bounds[index + 1] as usize]
        };
        (0..3).all(|index| part(index) == subject[index].as_bytes()).then_some(*id)
    }

    pub fn put(&mut self, subject: Subject<'_>, id: Id) {
        if self.texts.len() + self.entries.len() * ENTRY_BYTES > MAX_BYTES {
            *self = Self::default();
        }
        self.since.get_or_insert_with(Instant::now);
        let mut bounds = [self.texts.len() as u32; 4];
        for (part, end) in subject.iter().zip(&mut bounds[1..]) {
            self.texts.push_str(part);
            *end = self.texts.len() as u32;
        }
        self.entries.insert(self.hasher.hash_one(subject), (id, bounds));
    }

    /// Forgets all if any is older than `age`.
    pub fn expire(&mut self, age: Duration) {
        if self.since.is_some_and(|since| since.elapsed() >= age) {
            *self = Self::default();
        }
    }
}
