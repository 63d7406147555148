//! Idle connections that wait to be used again: the gateway's to its upstream, and plugins' to Redis.
//!
//! The usual pools need an async runtime or threads of their own, and a library that can be
//! unloaded may have neither. This one never blocks and never connects.
//!
//! ```
//! let pool = praisonai_idle_pool::IdlePool::new(2);
//! ["first", "second", "third"].into_iter().for_each(|connection| pool.put(connection));
//! assert_eq!([pool.take(), pool.take(), pool.take()], [Some("third"), Some("second"), None]);
//! ```

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Load balancers often drop a connection silently after a minute, so this is shorter.
const MAX_IDLE: Duration = Duration::from_secs(30);

/// The idle connections to one server.
pub struct IdlePool<T> {
    /// The one that has been idle longest comes first.
    idle: Mutex<VecDeque<(T, Instant)>>,
    capacity: usize,
}

impl<T> IdlePool<T> {
    /// A pool that keeps at most `capacity` connections.
    pub fn new(capacity: usize) -> Self {
        Self { idle: Mutex::default(), capacity }
    }

    /// The connection that was used last. Those that have been idle for too long are closed.
    pub fn take(&self) -> Option<T> {
        let mut idle = self.idle.lock();
        while idle.pop_front_if(|(_, since)| since.elapsed() > MAX_IDLE).is_some() {}
        idle.pop_back().map(|(connection, _)| connection)
    }

    /// Takes back a connection that is ready for another request.
    pub fn put(&self, connection: T) {
        let mut idle = self.idle.lock();
        idle.push_back((connection, Instant::now()));
        if idle.len() > self.capacity {
            idle.pop_front();
        }
    }

    /// Closes them all.
    pub fn clear(&self) {
        self.idle.lock().clear();
    }
}
