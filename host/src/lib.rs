//! Finds, checks and loads agent plugins, and dispatches their hooks and tools.

pub mod bundle;
pub mod config;
pub mod discover;
pub mod file;
pub mod load;
pub mod name;
mod parallel;
pub mod sdk;
pub mod store;
pub mod template;
