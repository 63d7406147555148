//! In what order plugins load and hooks run. Neither depends on timing or on the file system.

mod hooks;
mod kahn;
mod plugins;

pub use hooks::OrderedHook;
pub(crate) use hooks::hooks_by_event;
pub use plugins::Requirement;
pub(crate) use plugins::{load_order, report_shared};
