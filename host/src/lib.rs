//! Finds, checks and loads agent plugins, and dispatches their hooks and tools.
//!
//! ```
//! use praisonai_host::api::prelude::*;
//! use praisonai_host::{FunctionPlugin, PluginManager, Scope, payload};
//!
//! let manager = PluginManager::builder().without_config().build();
//! manager.register(FunctionPlugin::new("polite").hook(|run: &BeforeAgent| {
//!     run.set_prompt(format!("Please {}", run.prompt()))
//! }))?;
//!
//! let mut run = payload::BeforeAgent { prompt: "say hello".into(), ..Default::default() };
//! manager.emit(&Scope::default(), &mut run)?;
//! assert_eq!(run.prompt, "Please say hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Data flows one way, and each step is a module: [`config`], [`discover`], [`admit`], `order`,
//! `load`, `snapshot`, [`dispatch`]. A [`PluginManager`] drives them.

// The hidden modules serve the other crates of this workspace, and may change in any release.
pub mod admit;
pub mod bundle;
pub mod config;
pub mod discover;
pub mod dispatch;
mod doctor;
mod error;
#[doc(hidden)]
pub mod file;
mod id;
pub mod install;
#[doc(hidden)]
pub mod load;
mod manager;
#[doc(hidden)]
pub mod name;
mod order;
mod parallel;
#[doc(hidden)]
pub mod sdk;
mod snapshot;
#[doc(hidden)]
pub mod stdio;
mod store;
pub mod template;
pub mod testing;
mod toml;
mod tool;

pub use admit::{Inventory, PluginInfo, Problem};
pub use api::events::payload;
pub use api::manifest::CORE_VERSION;
pub use api::{FunctionPlugin, Plugin};
pub use dispatch::{Denial, Scope, ToolError};
pub use doctor::{Checkup, Diagnosis};
pub use error::Error;
pub use load::worker::serve_if_worker;
pub use manager::{Builder, Follow, PluginManager, Subject, Trial};
pub use order::Turn;
pub use praisonai_plugin_api as api;
pub use snapshot::Snapshot;
pub use tool::Tool;
