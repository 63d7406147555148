//! The one kind of function that crosses the boundary.
#![allow(unsafe_code)]

use std::fmt;
use std::mem::MaybeUninit;

use abi_stable::StableAbi;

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
    /// Returns whether it wrote a reply. Most calls have none, and so move nothing.
    call: for<'a> unsafe extern "C" fn(*const (), &'a Call<'a>, *mut Reply) -> bool,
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
        let mut reply = MaybeUninit::uninit();
        // SAFETY: `new` paired this function with this closure, which lives until `drop`.
        let replied = unsafe { (self.call)(self.closure, call, reply.as_mut_ptr()) };
        // SAFETY: the function returns true only after it has written the reply.
        replied.then(|| unsafe { reply.assume_init_read() })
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
/// `closure` points to a live `F`, and `slot` to room for a reply.
unsafe extern "C" fn call<F>(closure: *const (), call: &Call<'_>, slot: *mut Reply) -> bool
where
    F: Fn(&Call<'_>) -> Option<Reply>,
{
    // SAFETY: the caller's promise.
    let closure = unsafe { &*closure.cast::<F>() };
    // SAFETY: the caller's promise.
    let send = |reply| unsafe { slot.write(reply) };
    unwind::catch(|| closure(call).map(send).is_some()).unwrap_or_else(|panic| {
        send(panic.into());
        true
    })
}

/// # Safety
/// `closure` came from `Box::<F>::into_raw`, and is not used again.
unsafe extern "C" fn free<F>(closure: *mut ()) {
    // SAFETY: the caller's promise.
    let closure = unsafe { Box::from_raw(closure.cast::<F>()) };
    // A destructor that panics has nobody to report to, and must not take the host down.
    let _ = unwind::catch(|| drop(closure));
}
