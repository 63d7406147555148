//! Installs plugins into the user's folder, and records where they came from.

mod digest;
mod error;
mod lock_file;
mod source;

pub use error::InstallError;
pub use lock_file::{Changed, LockFile, Record};
pub use source::Source;
