//! From the config to a running set of plugins.
//!
//! Data flows one way, and each step is a module: [`config`], [`discover`], [`admit`], `order`,
//! `load`, `snapshot`. A [`PluginManager`] drives them.

pub mod admit;
pub mod config;
pub mod discover;
mod doctor;
mod error;
pub mod installed;
mod load;
mod manager;
mod order;
mod snapshot;

pub use admit::{Inventory, PluginInfo, Problem};
pub use doctor::{Checkup, Diagnosis};
pub use error::Error;
#[doc(hidden)]
pub use load::Replaying;
pub use load::{verify, verify_python};
pub use manager::{Builder, DryRun, Follow, PluginManager, Subject};
pub use order::{OrderedHook, Requirement};
pub use snapshot::Snapshot;
