//! The fourth step: starts the plugins that passed the gates.

mod loaded;
mod start;
mod verify;
mod version;

pub(crate) use loaded::Loaded;
pub(crate) use start::{Loader, explain, failure_message, load};
pub use verify::verify;
