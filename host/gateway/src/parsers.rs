//! Parses large bodies on a few threads of their own.
//!
//! glibc keeps what a thread has freed for that thread. Hooks move requests among dozens of threads,
//! and if each parsed some, each would keep the memory of its busiest moment.

use std::io;

use axum::body::Bytes;
use praisonai_plugin_api::{JsonError, Value};
use tokio::runtime::{Builder, Runtime};

/// A smaller body is not worth the trip to another thread.
const LARGE_BYTES: usize = 1 << 20;

pub(crate) struct Parsers(Option<Runtime>);

impl Parsers {
    pub fn new(threads: usize) -> io::Result<Self> {
        let mut pool = Builder::new_current_thread();
        Ok(Self(Some(pool.thread_name("gateway-parser").max_blocking_threads(threads).build()?)))
    }

    /// Gives nothing for a small body.
    pub async fn parse_large(&self, json: &Bytes) -> Option<Result<Value, JsonError>> {
        let (pool, json) = (self.0.as_ref().filter(|_| json.len() >= LARGE_BYTES)?, json.clone());
        pool.spawn_blocking(move || Value::from_slice(&json)).await.ok()
    }
}

impl Drop for Parsers {
    /// A plain drop would block, which async code may not.
    fn drop(&mut self) {
        if let Some(pool) = self.0.take() {
            pool.shutdown_background();
        }
    }
}
