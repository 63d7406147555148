//! Makes an author's pair of signing keys.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use praisonai_host_archive::{PublicKey, SecretKey};
use praisonai_host_core::installed::error::{At, Result, refuse};

/// The variable in which the command takes a secret key's password. No build sees it.
pub const SIGN_PASSWORD_VAR: &str = "PRAISONAI_SIGN_PASSWORD";

/// A new pair of minisign keys, on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyFiles {
    /// The file that signs, which only its owner can read.
    pub secret: PathBuf,
    /// The file to publish.
    pub public: PathBuf,
    /// The key in that file.
    pub key: PublicKey,
}

/// Writes `STEM.key` and `STEM.pub`, and never replaces a file. `password` is asked once both names
/// are known to be free; with `None`, the secret key is not encrypted.
pub fn generate_keys(
    stem: &Path,
    password: impl FnOnce() -> std::result::Result<Option<String>, String>,
) -> Result<KeyFiles> {
    let has_ending = stem.extension().is_some_and(|it| it == "key" || it == "pub");
    let stem = if has_ending { &stem.with_extension("") } else { stem };
    let [secret, public] = ["key", "pub"].map(|ending| stem.with_added_extension(ending));
    if let Some(taken) = [&secret, &public].into_iter().find(|it| it.symlink_metadata().is_ok()) {
        return refuse(format!("{} exists already, and no key is overwritten", taken.display()));
    }
    let (secret_text, public_text) = password().and_then(SecretKey::generate).or_else(refuse)?;
    create(&secret, &secret_text, 0o600)?;
    create(&public, &public_text, 0o644).inspect_err(|_| drop(fs::remove_file(&secret)))?;
    Ok(KeyFiles { secret, public, key: public_text.parse().or_else(refuse)? })
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
fn create(path: &Path, text: &str, mode: u32) -> Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = options.write(true).create_new(true).open(path).at(path)?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).at(path)
}
