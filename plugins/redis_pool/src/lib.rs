//! Blocking connections to Redis or Valkey, for plugins that share state between hosts.
//!
//! There is no background thread, so a library that uses this has nothing to stop when it unloads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_idle_pool::IdlePool;
pub use redis;
use redis::{Client, Connection, RedisResult};

/// The longest wait to connect, to write or to read.
const TIMEOUT: Duration = Duration::from_secs(1);
/// After a timeout, calls fail at once for this long, so that they don't all queue up behind it.
const PAUSE: Duration = Duration::from_secs(1);
const MAX_IDLE: usize = 32;

/// Connections to one server, opened as they are needed.
pub struct Pool {
    client: Client,
    idle: IdlePool<Connection>,
    timed_out: Mutex<Option<Instant>>,
    is_down: AtomicBool,
}

impl Pool {
    /// Checks the URL, and does not connect yet. No error quotes the URL, which may hold a password.
    pub fn new(url: &str) -> Result<Self, String> {
        // This fails only if the application has installed a provider, which is then used.
        #[cfg(feature = "tls")]
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let client = Client::open(url.trim()).map_err(|error| {
            format!("option `redis_url`: {error}; write it as redis://[USER:PASSWORD@]HOST[:PORT]")
        })?;
        Ok(Self {
            client,
            idle: IdlePool::new(MAX_IDLE),
            timed_out: Mutex::default(),
            is_down: AtomicBool::new(false),
        })
    }

    /// Runs `work` on a connection, and logs when the server is lost or found again.
    ///
    /// If the server has closed that connection, as a restart does, `work` runs again on a new
    /// one. It must be safe to repeat.
    pub fn run<T>(&self, work: impl Fn(&mut Connection) -> RedisResult<T>) -> Result<T, String> {
        if self.timed_out.lock().is_some_and(|at| at.elapsed() < PAUSE) {
            return Err("Redis does not answer".into());
        }
        let idle = self.idle.take();
        let result = match idle.map(|connection| self.run_on(connection, &work)) {
            Some(Err(error)) if !error.is_timeout() => None,
            tried => tried,
        };
        let result = result.unwrap_or_else(|| self.run_on(self.connect()?, &work));
        let address = self.client.get_connection_info().addr();
        match (&result, self.is_down.swap(result.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::warn!("Redis at {address} has failed: {error}"),
            (Ok(_), true) => tracing::info!("Redis at {address} works again"),
            _ => {}
        }
        result.map_err(|error| {
            if error.is_timeout() {
                *self.timed_out.lock() = Some(Instant::now());
                // The other idle connections would time out too.
                self.idle.clear();
            }
            format!("Redis has failed: {error}")
        })
    }

    /// A connection that has failed is dropped, since a late reply may still arrive on it.
    fn run_on<T>(
        &self,
        mut connection: Connection,
        work: impl Fn(&mut Connection) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let result = work(&mut connection)?;
        self.idle.put(connection);
        Ok(result)
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }
}
