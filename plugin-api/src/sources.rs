//! The `src` folder of each SDK crate. Each crate embeds its own, because a packaged crate holds
//! no files but its own.

use include_dir::{Dir, include_dir};
pub use praisonai_plugin_abi::SOURCES as ABI;

/// This crate's sources.
pub static API: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src");

/// The sources of `praisonai-plugin-macros`.
pub static MACROS: Dir<'_> = praisonai_plugin_macros::macro_sources!();
