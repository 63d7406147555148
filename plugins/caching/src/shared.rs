//! Answers in Redis: a key for each, and a sorted set of those keys by their last use.

use std::time::{Duration, SystemTime};

use praisonai_plugin_api::Text;
use praisonai_redis_pool::Pool;
use praisonai_redis_pool::redis::{self, Commands, Connection, RedisResult};

use crate::{Key, Store};

/// The version of the keys and of what they hold.
const FORMAT: u32 = 1;

pub(crate) struct Shared {
    pool: Pool,
    /// The name of the sorted set, with which each answer's key starts.
    index: String,
    max_size: isize,
    ttl_ms: Option<u64>,
}

impl Shared {
    pub fn new(
        url: &str,
        prefix: &str,
        max_size: usize,
        ttl: Option<Duration>,
    ) -> Result<Self, String> {
        Ok(Self {
            pool: Pool::new(url)?,
            index: format!("{prefix}:caching:{FORMAT}"),
            max_size: max_size.try_into().unwrap_or(isize::MAX),
            // Redis refuses an expiry that overflows when it adds the time.
            ttl_ms: ttl.map(|ttl| ttl.as_millis().clamp(1, 1 << 60) as u64),
        })
    }

    fn name(&self, key: &Key) -> String {
        format!("{}:{key}", self.index)
    }

    /// Removes all answers but the `kept` that were used last.
    fn trim(&self, redis: &mut Connection, kept: isize) -> RedisResult<()> {
        let names: Vec<String> = redis.zrange(&self.index, 0, -1 - kept)?;
        if names.is_empty() {
            return Ok(());
        }
        redis::pipe().atomic().unlink(&names).zrem(&self.index, &names).exec(redis)
    }
}

/// Hosts' clocks may differ a little, which only changes who is evicted first.
fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

impl Store for Shared {
    fn get(&self, key: &Key) -> Option<Text> {
        let name = self.name(key);
        let mut steps = redis::pipe();
        steps.get(&name).cmd("ZADD").arg(&self.index).arg("XX").arg(now()).arg(&name).ignore();
        let (answer,): (Option<String>,) = self.pool.run(|redis| steps.query(redis)).ok()?;
        answer.map(Text::from)
    }

    fn put(&self, key: &Key, answer: Text) {
        let name = self.name(key);
        let mut steps = redis::pipe();
        match self.ttl_ms {
            Some(ttl_ms) => steps.pset_ex(&name, answer.as_str(), ttl_ms),
            None => steps.set(&name, answer.as_str()),
        };
        steps.atomic().zadd(&self.index, &name, now());
        // The pool has logged a failure, and the answer is simply not kept.
        let _ = self.pool.run(|redis| {
            steps.exec(redis)?;
            self.trim(redis, self.max_size)
        });
    }

    fn remove(&self, key: &Key) {
        let name = self.name(key);
        let mut steps = redis::pipe();
        steps.atomic().unlink(&name).zrem(&self.index, &name);
        // The pool has logged a failure. The answer is removed when it is next denied.
        let _ = self.pool.run(|redis| steps.exec(redis));
    }

    fn size(&self) -> Result<usize, String> {
        self.pool.run(|redis| {
            let names: Vec<String> = redis.zrange(&self.index, 0, -1)?;
            if names.is_empty() { Ok(0) } else { redis.exists(names) }
        })
    }

    fn clear(&self) -> Result<(), String> {
        self.pool.run(|redis| self.trim(redis, 0))
    }
}
