//! The first step: what the user and a trusted project ask for.

mod environment;

pub use environment::Environment;
