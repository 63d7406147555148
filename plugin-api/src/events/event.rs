//! What all events share.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use praisonai_plugin_abi::{Call, Operation};

use super::HookSpec;
use crate::{Context, Effects, Host, Map, Outcome, Value};

const TOOL_NAME: u32 = 0;
const TOOL_INPUT: u32 = 2;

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
pub struct Event {
    call: &'static Call<'static>,
    host: &'static Host,
    effects: OnceLock<Box<Effects>>,
    /// Whether the hook has looked at the fields that hold a tool's name and arguments.
    has_read_call: AtomicBool,
}

/// Why an action was stopped. Observers get this from [`Event::ending`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending<'a> {
    /// A plugin or the user denied it.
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
    fn view(event: &Event) -> &Self;
}

impl Hook for Event {
    const SPEC: Option<&'static HookSpec> = None;

    #[inline]
    fn view(event: &Event) -> &Self {
        event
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
            fn view(event: &$crate::events::Event) -> &Self {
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
    /// Calls `read` with the event that `call` carries.
    #[doc(hidden)]
    #[inline(always)]
    pub fn with<T>(call: &Call<'_>, host: &Host, read: impl FnOnce(&Self) -> T) -> T {
        // SAFETY: the event is dropped before this returns, and `read` gets only a reference to it,
        // to whose lifetime every method shortens what it lends.
        let (call, host) = unsafe {
            (&*std::ptr::from_ref(call).cast::<Call<'static>>(), &*std::ptr::from_ref(host))
        };
        read(&Self { call, host, effects: OnceLock::new(), has_read_call: AtomicBool::new(false) })
    }

    /// The name of the hook.
    pub fn hook(&self) -> &str {
        self.call.name()
    }

    /// The session, run and agent that this belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        Context::from_ref(self.call.context())
    }

    /// For an observer: why the action was stopped, if it was. The event then has names and counts,
    /// such as the tool's name, but no arguments, results or conversation text.
    pub fn ending(&self) -> Option<Ending<'_>> {
        let facts = self.call.facts();
        let text = |key| facts[key].as_str().unwrap_or_default();
        Some(match facts["ending"].as_str()? {
            "denied" => Ending::Denied { plugin: text("plugin"), reason: text("reason") },
            "cancelled" => Ending::Cancelled,
            _ => Ending::Failed,
        })
    }

    /// For an observer: whether an editor changed what it sees.
    pub fn was_edited(&self) -> bool {
        self.call.facts()["edited"].as_bool().unwrap_or_default()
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
        self.has_read_call.store(true, Ordering::Relaxed);
        match HookSpec::named(self.hook()) {
            Some(spec) => {
                spec.fields.iter().map(|field| field.name).zip(self.call.fields()).collect()
            }
            None => self.field(0).as_object().cloned().unwrap_or_default(),
        }
    }

    pub(super) fn facts(&self) -> &Map {
        self.call.facts()
    }

    /// The effects that `ask` gets from the host, the first time that they are wanted.
    pub(super) fn effects_or(&self, ask: impl FnOnce(&Host, &[Value]) -> Effects) -> &Effects {
        let call = || [TOOL_NAME, TOOL_INPUT].map(|at| self.call.field(at as usize).clone());
        self.effects.get_or_init(|| ask(self.host, &call()).into())
    }

    /// Whether the hook would have done the same under any other name of this tool call.
    #[inline]
    pub(crate) fn ignores_names(&self) -> bool {
        !self.has_read_call.load(Ordering::Relaxed) && !self.call.facts().is_empty()
    }

    #[inline]
    pub(super) fn field(&self, position: u32) -> &Value {
        if matches!(position, TOOL_NAME | TOOL_INPUT) {
            self.has_read_call.store(true, Ordering::Relaxed);
        }
        self.call.field(position as usize)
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
