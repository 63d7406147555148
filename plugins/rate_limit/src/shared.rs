//! The calls of the last minute in Redis: a sorted set for each counter, by the server's clock.

use std::time::Duration;

use praisonai_redis_pool::Pool;
use praisonai_redis_pool::redis::{self, Script};

use crate::{Counter, Limit, Refusal, Ticket, WINDOW};

/// The version of the keys and of what they hold.
const FORMAT: u32 = 1;

/// Takes the call's id, the window in milliseconds and each key's limit. Returns the wait for each
/// key, and counts the call if all are 0. A call that it has counted passes again.
const TAKE: &str = "
local time = redis.call('TIME')
local now, window = time[1] * 1000 + time[2] / 1000, tonumber(ARGV[2])
local waits, refused = {}, false
for i, key in ipairs(KEYS) do
  redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
  local blocking = redis.call('ZREVRANGE', key, ARGV[i + 2] - 1, ARGV[i + 2] - 1, 'WITHSCORES')[2]
  waits[i] = 0
  if blocking and not redis.call('ZSCORE', key, ARGV[1]) then
    waits[i], refused = math.max(1, math.ceil(blocking + window - now)), true
  end
end
for _, key in ipairs(refused and {} or KEYS) do
  redis.call('ZADD', key, now, ARGV[1])
  redis.call('PEXPIRE', key, window + 1)
end
return waits
";

pub(crate) struct Shared {
    pool: Pool,
    script: Script,
    prefix: String,
}

impl Shared {
    pub fn new(url: &str, prefix: &str) -> Result<Self, String> {
        Ok(Self {
            pool: Pool::new(url)?,
            script: Script::new(TAKE),
            prefix: format!("{prefix}:rate_limit:{FORMAT}"),
        })
    }

    /// Counts a call against all of `limits`, or against none.
    pub fn take(&self, limits: &[Limit], ticket: Ticket) -> Result<Option<Refusal>, String> {
        let mut call = self.script.arg(ticket.to_string());
        call.arg(WINDOW.as_secs() * 1000);
        for limit in limits {
            call.key(self.key(limit.counter)).arg(limit.calls);
        }
        let waits: Vec<u64> = self.pool.run(|redis| call.invoke(redis))?;
        let waits = limits.iter().copied().zip(waits.into_iter().map(Duration::from_millis));
        Ok(waits.filter(|(_, wait)| !wait.is_zero()).max_by_key(|(_, wait)| *wait))
    }

    pub fn give_back(&self, limits: &[Limit], ticket: Ticket) -> Result<(), String> {
        let mut steps = redis::pipe();
        for limit in limits {
            steps.zrem(self.key(limit.counter), ticket.to_string());
        }
        self.pool.run(|redis| steps.exec(redis))
    }

    fn key(&self, counter: Counter) -> String {
        format!("{}:{counter}", self.prefix)
    }
}
