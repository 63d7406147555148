//! The fourth step: starts the plugins that were admitted.

mod loaded;
mod start;
mod verify;
mod version;

pub(crate) use loaded::Loaded;
pub(crate) use start::{Loader, load};
pub use verify::verify;
