//! Helpers that all of the host's crates use: files, locks, names and the environment.

mod environment;
pub mod file;
pub mod name;
pub mod parallel;
mod program;
pub mod saved;
pub mod stdio;
pub mod surrogates;
pub mod text;
pub mod toml;
mod work_dir;

pub use environment::{Environment, resolve_path};
pub use program::{PROGRAM, Program};
pub use work_dir::WorkDir;
