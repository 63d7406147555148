//! Runs an `async fn` on the thread that called it.
//!
//! It stays on that thread because the host finds the action that a plugin serves by the thread.
//! The SDK has no tokio of its own, so a plugin without `async` never builds one.

use std::any::Any;
use std::io;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

/// If a host calls a linked plugin from one of its own tasks, `yield_now` leaves its wake-up to
/// that task's scheduler, which this call blocks. So a future is polled this often, woken or not.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park_timeout(LONGEST_SLEEP),
        }
    }
}

/// The one tokio runtime of this library or program. The first call builds it, and starts the
/// thread that drives its timers, sockets and spawned tasks.
pub fn runtime<R: Any + Send + Sync>(build: fn() -> io::Result<R>, drive: fn(&R)) -> &'static R {
    static RUNTIME: OnceLock<Arc<dyn Any + Send + Sync>> = OnceLock::new();

    let start = || {
        let runtime = Arc::new(build()?);
        let driven = runtime.clone();
        thread::Builder::new().name("plugin-async".into()).spawn(move || drive(&driven))?;
        io::Result::Ok(runtime)
    };
    let runtime = RUNTIME.get_or_init(|| match start() {
        Ok(runtime) => runtime,
        Err(error) => panic!("the async runtime can't start: {error}"),
    });
    runtime.downcast_ref().expect("a program has one version of tokio")
}

/// [`block_on`] within the tokio of the crate that uses this macro.
#[doc(hidden)]
#[macro_export]
macro_rules! __block_on_tokio {
    ($future:expr) => {
        // A task of the host's may have used up its budget, which must not starve this future.
        // Unlike `let`, `match` keeps alive the temporaries that it borrows.
        match ::tokio::task::unconstrained($future) {
            future => {
                let _entered = $crate::glue::runtime(
                    || ::tokio::runtime::Builder::new_current_thread().enable_all().build(),
                    |runtime| runtime.block_on(::core::future::pending()),
                )
                .enter();
                $crate::glue::block_on(future)
            }
        }
    };
}
