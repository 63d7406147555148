//! All that a plugin usually needs.

pub use crate::events::types::*;
pub use crate::events::{Ending, Event};
#[cfg(feature = "editor")]
pub use crate::testing::editor::plugin;
pub use crate::{
    Context, Host, HostError, Image, List, Map, Outcome, Progress, Text, Value, Verdict,
};
pub use crate::{export_plugin, hook, json, message, plugin, query, tool};
