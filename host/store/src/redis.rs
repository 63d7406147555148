//! Keys in Redis. Each is a key of the server's own, which the server expires. Beside them, each
//! plugin has a record of their sizes, for its quota.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_redis_pool::Pool;
use praisonai_redis_pool::redis::{Commands, Script};

use crate::backend::{Backend, ENTRY_BYTES, Error, Space, Write};

/// The version of the keys and of what they hold.
const FORMAT: u32 = 1;

pub(crate) struct Redis {
    pool: Pool,
    script: Script,
    prefix: String,
    /// Random, so that the writes of two hosts have different ids.
    host: u64,
    writes: AtomicU64,
}

impl Redis {
    pub fn new(url: &str, prefix: &str) -> Result<Self, String> {
        Ok(Self {
            pool: Pool::new(url)?,
            script: Script::new(include_str!("write.lua")),
            prefix: format!("{prefix}:store:{FORMAT}"),
            host: RandomState::new().hash_one(std::process::id()),
            writes: AtomicU64::new(0),
        })
    }

    /// What a plugin's keys start with. The length keeps one name from running into another's keys.
    fn space(&self, plugin: &str) -> String {
        format!("{}:{}:{plugin}", self.prefix, plugin.len())
    }
}

impl Backend for Redis {
    fn get(&self, plugin: &str, key: &str) -> Result<Option<String>, Error> {
        let name = format!("{}:key:{key}", self.space(plugin));
        self.pool.run(|redis| redis.get(&name)).map_err(Error::Other)
    }

    fn write(
        &self,
        space: Space<'_>,
        write: &Write<'_>,
        lifetime_ms: Option<i64>,
    ) -> Result<i64, Error> {
        let (start, number) =
            (self.space(space.plugin), self.writes.fetch_add(1, Ordering::Relaxed));
        let mut call = self.script.key(format!("{start}:sizes"));
        call.key(format!("{start}:expiries"))
            .key(format!("{start}:done:{:x}-{number:x}", self.host));
        call.arg(space.quota).arg(lifetime_ms.unwrap_or(0));
        // The script counts a key's whole name.
        call.arg(ENTRY_BYTES as i64 - (start.len() + ":key:".len()) as i64);
        let name = |key: &str| format!("{start}:key:{key}");
        match write {
            Write::Set(entries) => entries
                .iter()
                .fold(call.arg("set"), |call, (key, value)| call.key(name(key)).arg(value)),
            Write::Remove(key) => call.key(name(key)).arg("remove"),
            Write::Add(key, amount) => call.key(name(key)).arg("add").arg(amount),
            Write::Swap { key, old, new } => call.key(name(key)).arg("swap").arg(new).arg(old),
        };
        let result: String = self.pool.run(|redis| call.invoke(redis)).map_err(Error::Other)?;
        match result.as_str() {
            "full" => Err(Error::Full(space.quota)),
            sum => sum.parse().map_err(|_| Error::NoInteger),
        }
    }
}
