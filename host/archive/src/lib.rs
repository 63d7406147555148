//! The archive that `plugins pack` writes, and its minisign signature.
//!
//! An archive is a `.tar.gz` of regular files: first an [`Index`], then each library that the index
//! lists. The signature is a file beside it, so signing changes no byte of the archive.
//!
//! An error gives only the cause. The caller adds the name of the file.

mod index;
mod keys;
mod read;
mod signature;
mod write;

pub use index::{Index, Library, Package};
pub use keys::{PublicKey, SecretKey};
pub use read::{read_index, unpack};
pub use signature::{MAX_SIGNATURE_BYTES, SIGNATURE_SUFFIX, Signature};
pub use write::write;

/// The largest archive, compressed.
pub const MAX_ARCHIVE_BYTES: u64 = 512 << 20;
