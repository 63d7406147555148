//! What all events share.
#![allow(unsafe_code)]

use std::fmt;

use praisonai_plugin_abi::{Call, Operation};

use super::HookSpec;
use crate::{Context, Map, Outcome, Value};

/// Any event, read by field name. Every typed event dereferences to this, and it is also the type
/// of an event that a host application defines.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// #[hook(event = "deploy")]
/// fn no_fridays(event: &Event) -> Verdict {
///     if event.get("weekday") == "Friday" { Verdict::deny("not today") } else { Verdict::allow() }
/// }
/// ```
// The `'static` is a stand-in that keeps a lifetime out of every hook's signature. An `Event` only
// exists behind a reference, can't be cloned, and lends nothing for longer than that reference.
#[repr(transparent)]
pub struct Event(Call<'static>);

/// Why an action did not take its course, as an observer is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending<'a> {
    /// A plugin, or the user, said no.
    Denied {
        /// The plugin that objected; empty if it was the host.
        plugin: &'a str,
        /// Its reason.
        reason: &'a str,
    },
    /// The action failed.
    Failed,
    /// The action was abandoned, as by Ctrl-C.
    Cancelled,
}

/// The type of a hook's argument.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "not an event",
    note = "a hook takes a reference to the event named after it, such as `&BeforeTool`, or `&Event` for a host application's own"
)]
pub trait Hook: 'static {
    /// The hook that this type belongs to, or `None` for [`Event`], which fits any.
    const SPEC: Option<&'static HookSpec>;

    #[doc(hidden)]
    fn view<'a>(call: &'a Call<'_>) -> &'a Self;
}

impl Hook for Event {
    const SPEC: Option<&'static HookSpec> = None;

    #[inline]
    fn view<'a>(call: &'a Call<'_>) -> &'a Self {
        // SAFETY: `Event` is a transparent wrapper of `Call`, and shortens every borrow to `'a`.
        unsafe { &*std::ptr::from_ref(call).cast::<Self>() }
    }
}

/// Declares a typed event: a transparent wrapper of [`Event`].
macro_rules! typed_event {
    ($(#[$doc:meta])* $Type:ident = $spec:expr) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Debug)]
        pub struct $Type($crate::events::Event);

        impl $crate::events::Hook for $Type {
            const SPEC: Option<&'static $crate::events::HookSpec> = $spec;

            #[inline]
            #[allow(unsafe_code)]
            fn view<'a>(call: &'a praisonai_plugin_abi::Call<'_>) -> &'a Self {
                let event = $crate::events::Event::view(call);
                // SAFETY: this type is a transparent wrapper of `Event`.
                unsafe { &*std::ptr::from_ref(event).cast::<Self>() }
            }
        }

        impl std::ops::Deref for $Type {
            type Target = $crate::events::Event;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}
pub(super) use typed_event;

impl Event {
    /// The name of the hook.
    pub fn hook(&self) -> &str {
        self.0.name()
    }

    /// The session, run and agent that this belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        Context::from_ref(self.0.context())
    }

    /// For an observer: why the action was stopped, if it was. The event then holds its names and
    /// counts, and none of its text.
    pub fn ending(&self) -> Option<Ending<'_>> {
        let facts = self.0.facts();
        let text = |key| facts[key].as_str().unwrap_or_default();
        Some(match facts["ending"].as_str()? {
            "denied" => Ending::Denied { plugin: text("plugin"), reason: text("reason") },
            "cancelled" => Ending::Cancelled,
            _ => Ending::Failed,
        })
    }

    /// For an observer: whether an editor changed what it sees.
    pub fn was_edited(&self) -> bool {
        self.0.facts()["edited"].as_bool().unwrap_or_default()
    }

    /// The field with this name, or null.
    pub fn get(&self, field: &str) -> &Value {
        match HookSpec::named(self.hook()) {
            Some(spec) => spec.position(field).map_or(Value::null(), |at| self.field(at as u32)),
            None => &self.field(0)[field],
        }
    }

    /// Changes the field with this name. The hook fails if that is not permitted.
    pub fn set(&self, field: &str, value: impl Into<Value>) -> Outcome {
        let (position, path) = match HookSpec::named(self.hook()).map(|spec| spec.position(field)) {
            None => (0, vec![field.into()]),
            Some(Some(position)) => (position as u32, Vec::new()),
            Some(None) => {
                return Outcome::failed(format!("{} has no field `{field}`", self.hook()));
            }
        };
        Outcome::edit(position, Operation::SET, path, value.into())
    }

    /// All the fields, by name.
    pub fn to_map(&self) -> Map {
        match HookSpec::named(self.hook()) {
            Some(spec) => spec.fields.iter().map(|field| field.name).zip(self.0.fields()).collect(),
            None => self.field(0).as_object().cloned().unwrap_or_default(),
        }
    }

    #[inline]
    pub(super) fn field(&self, position: u32) -> &Value {
        self.0.field(position as usize)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.hook()).field(&self.to_map()).finish()
    }
}

impl Ending<'_> {
    /// The facts from which [`Event::ending`] reads this.
    #[doc(hidden)]
    pub fn to_facts(self) -> Map {
        match self {
            Self::Denied { plugin, reason } => {
                Map::from([("ending", "denied"), ("plugin", plugin), ("reason", reason)])
            }
            Self::Failed => Map::from([("ending", "failed")]),
            Self::Cancelled => Map::from([("ending", "cancelled")]),
        }
    }
}
