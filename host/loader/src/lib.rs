//! Turns a plugin's code into handlers: it reads and maps libraries, runs them in workers and
//! sandboxes, builds `.rs` files and starts Python plugins. It does not decide whether a plugin
//! may load.

pub mod binary;
mod isolation;
pub mod library;
pub mod platform;
pub mod python;
pub mod sdk;
pub mod single_file;
pub mod worker;

pub use isolation::{Isolation, SandboxGrants, WorkerSettings};
