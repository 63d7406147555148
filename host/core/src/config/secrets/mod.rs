//! Secrets in options: references to them, and keeping them out of messages.

mod hiding;
mod reference;

pub(super) use hiding::masked_key;
pub(crate) use hiding::{Secrets, masked};
pub(crate) use reference::Resolved;
pub(super) use reference::{anchored, files_of, is_reference, read};
