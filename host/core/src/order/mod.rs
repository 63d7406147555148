//! In what order plugins load and hooks run. Neither depends on timing or on the file system.

mod kahn;
mod plugins;
mod turns;

pub use plugins::Requirement;
pub(crate) use plugins::load_order;
pub use turns::Turn;
pub(crate) use turns::turns;
