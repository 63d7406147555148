//! The fourth step: starts the plugins that were admitted.

pub mod library;
mod link;
mod loaded;
mod running;
pub mod script;
mod start;
mod verify;
mod version;
pub(crate) mod worker;

pub(crate) use link::Dispatcher;
pub(crate) use loaded::Loaded;
pub(crate) use running::{Running, invoke};
pub(crate) use start::{Loader, load};
pub(crate) use verify::verify;
