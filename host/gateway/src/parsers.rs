//! Parses large bodies, and expands compressed ones, on a few threads of their own.
//!
//! glibc keeps what a thread has freed for that thread. Hooks move requests among dozens of threads,
//! and if each parsed some, each would keep the memory of its busiest moment.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// A smaller body is not worth the trip to another thread.
pub(crate) const LARGE_BYTES: usize = 1 << 20;

pub(crate) struct Parsers(Option<Runtime>);

impl Parsers {
    pub fn new(threads: usize) -> io::Result<Self> {
        let mut pool = Builder::new_current_thread();
        Ok(Self(Some(pool.thread_name("gateway-parser").max_blocking_threads(threads).build()?)))
    }

    /// Gives nothing if `work` panics.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        self.0.as_ref()?.spawn_blocking(work).await.ok()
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
