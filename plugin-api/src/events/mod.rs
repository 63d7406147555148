//! The events that hooks read.
//!
//! Each is named after its hook, in camel case, and has a method for each of its fields. A field
//! that an editor may change also has a `set_*` method, which returns the
//! [`Outcome`](crate::Outcome) that changes it. What all events share is on [`Event`].

mod catalog;
mod declare;
mod edit;
mod event;
mod shortcuts;
mod spec;
mod tool_call;

pub(crate) use catalog::types;
pub use catalog::types::*;
pub use catalog::{HOOKS, payload};
pub use event::{Ending, Event, Hook};
pub(crate) use spec::const_eq;
pub use spec::{Field, FieldKind, FieldSpec, HookSpec, Payload, Subject};
