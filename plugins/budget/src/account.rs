//! One day's count of tokens, in the host's store.

use std::num::NonZeroU64;
use std::time::{Duration, SystemTime};

use praisonai_plugin_api::prelude::*;
use sha2::{Digest, Sha256};

/// The version of the keys, and of what they hold.
const FORMAT: u32 = 1;
const SECONDS_PER_DAY: u64 = 86_400;
/// A request that starts before midnight settles with that day's count.
const KEPT: Duration = Duration::from_secs(2 * SECONDS_PER_DAY);

/// A day in UTC, so that hosts in different zones agree on it.
#[derive(Clone, Copy)]
pub(crate) struct Day {
    number: u64,
    pub left: Duration,
}

impl Day {
    pub fn today() -> Self {
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let left = Duration::from_secs(SECONDS_PER_DAY - seconds % SECONDS_PER_DAY);
        Self { number: seconds / SECONDS_PER_DAY, left }
    }
}

pub(crate) struct Account {
    key: String,
    limit: i64,
    unit: &'static str,
}

impl Account {
    pub fn overall(day: Day, limit: NonZeroU64) -> Self {
        Self::new(day, "all", limit, "tokens a day")
    }

    /// The names are hashed, since they may be long or private.
    pub fn of_sender(day: Day, tenant: &str, sender: &str, limit: NonZeroU64) -> Self {
        let hash = Sha256::digest(format!("{}:{tenant}{sender}", tenant.len()));
        Self::new(day, &format!("sender:{hash:.32x}"), limit, "tokens a day for each sender")
    }

    fn new(day: Day, name: &str, limit: NonZeroU64, unit: &'static str) -> Self {
        let limit = limit.get().try_into().unwrap_or(i64::MAX);
        Self { key: format!("{FORMAT}:{}:{name}", day.number), limit, unit }
    }

    /// Adds `tokens` unless the limit was reached before them, and returns whether it did.
    pub fn charge(&self, host: &Host, tokens: i64) -> Result<bool, HostError> {
        let has_room = self.add(host, tokens)? - tokens < self.limit;
        if !has_room {
            self.add(host, -tokens)?;
        }
        Ok(has_room)
    }

    pub fn add(&self, host: &Host, tokens: i64) -> Result<i64, HostError> {
        host.store().expiring(KEPT).add(&self.key, tokens)
    }

    pub fn left(&self, host: &Host) -> Result<i64, HostError> {
        let used = host.store().get(&self.key)?.and_then(|used| used.as_i64());
        Ok(self.limit.saturating_sub(used.unwrap_or_default()).max(0))
    }

    pub fn explain(&self) -> String {
        format!("the budget of {} {} is spent; it renews at 00:00 UTC", self.limit, self.unit)
    }
}
