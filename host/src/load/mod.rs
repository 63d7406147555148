//! The fourth step: starts the plugins that were admitted.

pub mod library;
pub mod script;
