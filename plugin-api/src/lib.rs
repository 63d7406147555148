//! Write native plugins for AI agents in safe Rust.
//!
//! ```
//! use praisonai_plugin_api::prelude::*;
//!
//! export_plugin!();
//!
//! /// Count the words in a text.
//! #[tool]
//! fn word_count(text: String) -> usize {
//!     text.split_whitespace().count()
//! }
//!
//! #[hook]
//! fn before_tool(call: &BeforeTool) -> Verdict {
//!     match call.arg("path").and_then(|path| path.as_str()) {
//!         Some(path) if path.starts_with("/etc/") => Verdict::deny("system files are off limits"),
//!         _ => Verdict::allow(),
//!     }
//! }
//! # fn main() { assert_eq!(plugin().manifest().tools[0].name, "word_count"); }
//! ```
//!
//! A hook takes one of the [`events`], and its return type is its role: an [`Outcome`] makes it an
//! editor, a [`Verdict`] a guard, and nothing an observer. Built as a `cdylib`, the crate loads
//! into any host; linked into a host, it is the value that `plugin()` returns.

mod context;
mod effects;
pub mod events;
#[cfg(feature = "export")]
mod export;
mod function;
#[doc(hidden)]
pub mod glue;
mod host;
mod image;
#[cfg(any(feature = "export", feature = "testing"))]
mod logs;
pub mod manifest;
pub mod message;
mod needs_core;
mod outcome;
mod plugin;
pub mod prelude;
mod progress;
mod secrets;
#[cfg(feature = "sources")]
#[doc(hidden)]
pub mod sources;
mod store;
#[cfg(feature = "testing")]
pub mod testing;

pub use context::Context;
pub use effects::{Command, Effects, View, Walk};
pub use function::FunctionPlugin;
pub use host::{Host, HostError};
pub use image::{Image, ImageError};
pub use manifest::Protocol;
pub use outcome::{HookReturn, Outcome, Verdict};
pub use plugin::Plugin;
pub use praisonai_plugin_abi::{JsonError, List, Map, Number, Text, Value};
pub use praisonai_plugin_macros::{export_plugin, hook, plugin, query, tool};
pub use progress::Progress;
pub use secrets::names_a_secret;
pub use store::Store;
pub use {schemars, serde, serde_json, tracing};

/// A [`Value`] written as JSON. Its keys may be reordered; [`Map::with`] keeps an order.
///
/// ```
/// let city = praisonai_plugin_api::json!({ "name": "Paris", "days": 2 + 3 });
/// assert_eq!(city["days"].as_u64(), Some(5));
/// ```
#[macro_export]
macro_rules! json {
    ($($json:tt)+) => {
        $crate::Value::from($crate::serde_json::json!($($json)+))
    };
}
