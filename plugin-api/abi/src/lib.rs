//! The types that cross the boundary between a host and a plugin.
//!
//! Plugin authors use `praisonai-plugin-api` instead. This crate is the contract that keeps old
//! binaries loading: it stays at 1.x, keeps its name, and changes its layout only by appending
//! fields to [`PluginModule`].
//!
//! The contract is small because everything is one kind of call. A hook, a tool, a query and a
//! service of the host are each a [`Handler`], which reads a [`Call`] and may return a [`Reply`].
//! New hooks are new names, new event data is new fields or keys, and new decisions are new
//! [`Status`] codes, so none of them changes a layout.

mod call;
mod handler;
mod module;
pub mod unwind;
mod value;

pub use call::{Call, Edit, Operation, Reply, Status};
pub use handler::Handler;
pub use module::{Export, Instance, PluginModule, PluginModuleRef};
pub use value::{JsonError, List, MAX_DEPTH, Map, Number, Text, Value, replace_lone_surrogates};

/// This crate's `src` folder.
#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
