//! How a long tool reports its progress, and learns that it was cancelled.

use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use crate::glue::service;
use crate::needs_core::needs_core_1_1;
use crate::{Context, Host};

/// How often [`Progress::cancelled`] asks the host.
const INTERVAL: Duration = Duration::from_millis(50);

/// Reports a running tool's progress, and tells it of a cancellation. A tool gets it by taking a
/// `&Progress`. A clone works from any thread until the tool returns.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// /// Index some files.
/// #[tool]
/// fn index(progress: &Progress, files: Vec<String>) -> Result<usize, &'static str> {
///     for (done, file) in files.iter().enumerate() {
///         if progress.is_cancelled() {
///             return Err("cancelled");
///         }
///         progress.report(done, files.len(), file);
///     }
///     Ok(files.len())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Progress {
    host: Host,
    context: Context,
}

impl Progress {
    #[doc(hidden)]
    pub fn new(host: &Host, context: &Context) -> Self {
        needs_core_1_1();
        Self { host: host.clone(), context: context.clone() }
    }

    /// Says that `done` steps of `total` are done. `total` is `None` if it is not known, and
    /// `message` may be empty. If nobody is watching, this does nothing.
    pub fn report(&self, done: usize, total: impl Into<Option<usize>>, message: &str) {
        let fields = [done.into(), total.into().into(), message.into()];
        let _ = self.host.call(service::PROGRESS, self.context.as_map(), &fields);
    }

    /// Whether the caller has given up on the result. The tool should then stop and return.
    pub fn is_cancelled(&self) -> bool {
        // If the host can't be reached, the call counts as cancelled.
        let answer = self.host.call(service::CANCELLED, self.context.as_map(), &[]);
        answer.map_or(true, |answer| answer.as_bool() == Some(true))
    }

    /// Resolves once the call [is cancelled](Self::is_cancelled). It is made for `tokio::select!`.
    pub async fn cancelled(&self) {
        while !self.is_cancelled() {
            sleep_until(Instant::now() + INTERVAL).await;
        }
    }
}

/// The SDK has no runtime whose timer it could use.
async fn sleep_until(end: Instant) {
    let mut promised: Option<Waker> = None;
    poll_fn(|task| {
        let left = end.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Poll::Ready(());
        }
        if !promised.as_ref().is_some_and(|waker| waker.will_wake(task.waker())) {
            let waker = promised.insert(task.waker().clone()).clone();
            thread::spawn(move || {
                thread::sleep(left);
                waker.wake();
            });
        }
        Poll::Pending
    })
    .await
}
