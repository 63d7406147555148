//! The event or tool call that a thread is in the middle of.
//!
//! A call across the plugin boundary carries only data. So when a plugin calls back into the host,
//! this is how the host finds the registry and the scope of the action that the plugin is serving.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ptr;

use praisonai_plugin_api::{Text, Value, View};

use crate::recording::Trail;
use crate::registry::Registry;
use crate::scope::Scope;

thread_local! {
    static CURRENT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

pub(crate) struct Action<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) scope: &'a Scope,
    /// The id of the tool call, if that is what this is.
    pub(crate) call_id: Option<&'a Text>,
    /// Boxed, since most events have no use for it.
    notes: RefCell<Option<Box<Notes>>>,
}

#[derive(Default)]
struct Notes {
    /// The call as its agent sent it, while hooks are shown it under other names.
    sent: Option<View>,
    /// The effects that were last worked out, and of which call.
    effects: Option<(View, Value)>,
    trail: Trail,
}

impl<'a> Action<'a> {
    #[inline]
    pub(crate) fn new(registry: &'a Registry, scope: &'a Scope, call_id: Option<&'a Text>) -> Self {
        Self { registry, scope, call_id, notes: RefCell::new(None) }
    }

    /// Makes this the thread's current action while `work` runs.
    #[inline(always)]
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(*const ());

        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }

        let _outer = Restore(CURRENT.replace(ptr::from_ref(self).cast()));
        work()
    }

    /// Gives `read` the thread's current action, if it has one.
    pub(crate) fn with_current<T>(read: impl FnOnce(Option<&Action<'_>>) -> T) -> T {
        // SAFETY: only `enter` sets the pointer, to an action that it borrows until it has put the
        // old pointer back. That `enter` is further up this thread's stack, so it outlasts `read`,
        // which works for any lifetime and so can keep nothing.
        read(unsafe { CURRENT.get().cast::<Action<'_>>().as_ref() })
    }

    pub(crate) fn note_sent(&self, sent: Option<&View>) {
        let mut notes = self.notes.borrow_mut();
        if sent.is_some() || notes.is_some() {
            notes.get_or_insert_default().sent = sent.cloned();
        }
    }

    pub(crate) fn trail<T>(&self, change: impl FnOnce(&mut Trail) -> T) -> T {
        change(&mut self.notes.borrow_mut().get_or_insert_default().trail)
    }

    /// The effects of the call that a hook sees as `shown`. They are worked out again only if an
    /// editor has changed the call.
    pub(crate) fn effects(&self, shown: View, work_out: impl FnOnce(&View) -> Value) -> Value {
        let mut notes = self.notes.borrow_mut();
        let Notes { sent, effects, .. } = &mut **notes.get_or_insert_default();
        // A hook that is shown no arguments, as the observer of a denial is, learns none from this.
        let call = sent.clone().filter(|_| !shown.input.is_empty()).unwrap_or(shown);
        effects.take_if(|(earlier, _)| *earlier != call);
        effects.get_or_insert_with(|| (call.clone(), work_out(&call))).1.clone()
    }
}

/// The registry and the scope of the event that this thread is in the middle of, for a handler that
/// is part of the host.
pub fn current_action() -> Option<(Registry, Scope)> {
    Action::with_current(|action| action.map(|it| (it.registry.clone(), it.scope.clone())))
}
