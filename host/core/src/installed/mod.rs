//! The record of what is installed: the lock file, with each entry's source and digest. The
//! installer writes it, and `doctor` checks the disk against it.

#[doc(hidden)]
pub mod address;
#[doc(hidden)]
pub mod digest;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod lock_file;
#[doc(hidden)]
pub mod signed;
mod source;

pub use error::InstallError;
pub use lock_file::{Changed, LockFile, Record};
pub use source::Source;
