//! The one kind of function that crosses the boundary.
#![allow(unsafe_code)]

use std::fmt;

use abi_stable::StableAbi;
use abi_stable::std_types::ROption;

use crate::{Call, Reply, unwind};

/// An owned closure with a stable layout.
///
/// It may be called from any thread, by several at once, and from inside another handler. A panic
/// never crosses the boundary: it comes back as a [failed](crate::Status::FAILED) reply. The side
/// that made the handler also frees it, so a library stays mapped for the life of the process.
#[repr(C)]
#[derive(StableAbi)]
pub struct Handler {
    closure: *mut (),
    call: for<'a> unsafe extern "C" fn(*const (), &'a Call<'a>) -> ROption<Reply>,
    free: unsafe extern "C" fn(*mut ()),
}

// SAFETY: `new` is the only constructor, and takes only closures that are `Send`.
unsafe impl Send for Handler {}
// SAFETY: likewise they are `Sync`, and `call` reaches them by shared reference.
unsafe impl Sync for Handler {}

impl Handler {
    /// Wraps a closure. It returns `None` to proceed with nothing changed.
    pub fn new<F>(closure: F) -> Self
    where
        F: Fn(&Call<'_>) -> Option<Reply> + Send + Sync + 'static,
    {
        Self { closure: Box::into_raw(Box::new(closure)).cast(), call: call::<F>, free: free::<F> }
    }

    /// Runs the closure. `None` means "proceed, nothing changed".
    #[inline]
    pub fn call(&self, call: &Call<'_>) -> Option<Reply> {
        // SAFETY: `new` paired this function with this closure, which lives until `drop`.
        unsafe { (self.call)(self.closure, call) }.into_option()
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        // SAFETY: `new` paired this function with this closure, and nothing uses it afterwards.
        unsafe { (self.free)(self.closure) }
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler").finish_non_exhaustive()
    }
}

/// # Safety
/// `closure` points to a live `F`.
unsafe extern "C" fn call<F>(closure: *const (), call: &Call<'_>) -> ROption<Reply>
where
    F: Fn(&Call<'_>) -> Option<Reply>,
{
    // SAFETY: the caller's promise.
    let closure = unsafe { &*closure.cast::<F>() };
    // The reply leaves by a side door, so that the common case moves nothing but a tag.
    let mut reply = ROption::RNone;
    let ran = unwind::catch(|| {
        if let Some(wanted) = closure(call) {
            reply = ROption::RSome(wanted);
        }
    });
    match ran {
        Ok(()) => reply,
        Err(panic) => ROption::RSome(panic.into()),
    }
}

/// # Safety
/// `closure` came from `Box::<F>::into_raw`, and is not used again.
unsafe extern "C" fn free<F>(closure: *mut ()) {
    // SAFETY: the caller's promise.
    let closure = unsafe { Box::from_raw(closure.cast::<F>()) };
    // A destructor that panics has nobody to report to, and must not take the host down.
    let _ = unwind::catch(|| drop(closure));
}
