//! The fourth step: starts the plugins that passed the gates.

mod fingerprint;
mod loaded;
mod replaying;
mod start;
mod verify;

pub(crate) use loaded::Loaded;
pub use replaying::Replaying;
pub(crate) use start::{Loader, explain, failure_message, load};
pub use verify::{verify, verify_python};
