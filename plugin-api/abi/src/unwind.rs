//! Turns a panic into a reply, on the side of the boundary where it happened.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};

use crate::Reply;

/// A caught panic. Its payload is never dropped unless it is a string, because a payload's
/// destructor may panic in turn.
pub struct Panic(ManuallyDrop<Box<dyn Any + Send>>);

/// Runs `work`, catching a panic.
#[inline]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| Panic(ManuallyDrop::new(payload)))
}

impl From<Panic> for Reply {
    #[cold]
    fn from(Panic(payload): Panic) -> Self {
        let place = LATEST.try_with(Cell::take).ok().flatten().map(Unreported::into_place);
        let place = place.unwrap_or_default();
        let Some(text) = text_of(&**payload) else {
            return Reply::failed(format!("panicked{place}"));
        };
        let reply = Reply::failed(format!("panicked{place}: {text}"));
        drop(ManuallyDrop::into_inner(payload));
        reply
    }
}

/// Stops this library's copy of `std` from printing the panics that [`catch`] reports, and adds
/// their source location to the report. A panic that ends one of the plugin's own threads is still
/// printed. For a loaded library only: in a host it would replace the application's panic hook.
///
/// With `has_symbols`, it prints the backtrace that `RUST_BACKTRACE` asks for.
pub fn report_panics_once(has_symbols: bool) {
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|at| format!(" at {}:{}", at.file(), at.line()));
        if has_symbols {
            print_backtrace(place.as_deref().unwrap_or_default());
        }
        let text = text_of(panic.payload()).map(str::to_owned);
        let latest = Unreported(Some((place.unwrap_or_default(), text.unwrap_or_default())));
        let _ = LATEST.try_with(|slot| slot.set(Some(latest)));
    }));
}

/// Shows the plugin's own frames: those between the panic machinery and the code that our
/// macros wrote, which lies in an item of `inventory`.
fn print_backtrace(place: &str) {
    let backtrace = Backtrace::capture();
    if backtrace.status() != BacktraceStatus::Captured {
        return;
    }
    let text = backtrace.to_string();
    let lines: Vec<_> = text.lines().collect();
    let start = lines.iter().rposition(|line| line.contains("rust_begin_unwind")).unwrap_or(0);
    let frames = lines[start..].iter().take_while(|line| !line.contains("::__INVENTORY::"));
    let frames = Vec::from_iter(frames.copied()).join("\n");
    let _ = writeln!(std::io::stderr(), "backtrace of the panic{place}:\n{frames}");
}

thread_local! {
    static LATEST: Cell<Option<Unreported>> = const { Cell::new(None) };
}

/// The place and text of a panic, printed on drop unless a reply has taken them.
struct Unreported(Option<(String, String)>);

impl Unreported {
    fn into_place(mut self) -> String {
        self.0.take().unwrap_or_default().0
    }
}

impl Drop for Unreported {
    fn drop(&mut self) {
        if let Some((place, text)) = &self.0 {
            let _ = writeln!(std::io::stderr(), "a plugin panicked{place}: {text}");
        }
    }
}

fn text_of(payload: &(dyn Any + Send)) -> Option<&str> {
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or_else(|| payload.downcast_ref::<String>().map(String::as_str))
}
