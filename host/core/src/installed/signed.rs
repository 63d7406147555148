//! Proves that a library is one that was signed.
//!
//! A signed plugin's folder keeps the archive that it came in, and the signature of that. The
//! archive's index has the digest of each library.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use praisonai_host_archive::{Library, MAX_ARCHIVE_BYTES, PublicKey, Signature, read_index};
use praisonai_host_base::{PROGRAM, file, name};
use praisonai_host_loader::library::Image;
use sha2::{Digest, Sha256};

/// The signed archive, in the folder of the libraries that were taken from it.
pub const KEPT_ARCHIVE: &str = ".archive.tar.gz";

/// The signature that a library must have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RequiredSignature {
    /// Where the signed archive lies.
    pub(crate) archive: PathBuf,
    /// The digest of the archive that was installed, if that is recorded.
    pub(crate) archive_sha256: Option<String>,
    /// Any one of these will do.
    pub(crate) keys: Vec<PublicKey>,
    /// The plugin's name in the archive, unless the user has given it another.
    pub(crate) plugin: Option<String>,
}

/// Where the signed archive of this library would lie.
pub(crate) fn archive_of(library: &Path) -> PathBuf {
    library.with_file_name(KEPT_ARCHIVE)
}

impl RequiredSignature {
    /// Verifies the exact bytes that would be mapped for `plugin`.
    pub(crate) fn check(&self, plugin: &str, image: &Image) -> Result<(), String> {
        let checked = if image.has_dependencies() {
            Err("it would load a library from its folder that nobody has signed".to_owned())
        } else {
            image.check_once(&format!("{self:?}"), || self.verify(image))
        };
        checked.map_err(|cause| {
            let fix = format!("{PROGRAM} plugins add --upgrade {}", name::shell_word(plugin));
            format!("its signature check failed: {cause}. Install it again with `{fix}`")
        })
    }

    fn verify(&self, image: &Image) -> Result<(), String> {
        let archive = file::read(&self.archive, MAX_ARCHIVE_BYTES)
            .map_err(|error| format!("its {KEPT_ARCHIVE} can't be read: {error}"))?;
        let signature = Signature::beside(&self.archive)?.ok_or("the signature is gone")?;
        let Some(key) = self.keys.iter().find(|key| signature.names(key)) else {
            return Err(format!("it is signed with another key ({})", signature.signer()));
        };
        signature.verify(Cursor::new(&archive), key)?;
        let is_other = |recorded: &String| *recorded != format!("{:x}", Sha256::digest(&archive));
        if self.archive_sha256.as_ref().is_some_and(is_other) {
            return Err("it is not the version that was installed".into());
        }
        let mapped = image.sha256().map_err(|error| error.to_string())?;
        let mapped = mapped.map(|byte| format!("{byte:02x}")).concat();
        let is_this = |signed: &Library| {
            signed.sha256 == mapped && self.plugin.iter().all(|it| name::same(it, &signed.plugin))
        };
        let is_signed = read_index(&archive[..])?.libraries.iter().any(is_this);
        is_signed.then_some(()).ok_or("the library has changed since it was signed".into())
    }
}
