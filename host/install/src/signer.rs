//! Decides which key an archive is verified with, and whether that key may install a plugin.

use std::path::Path;

use super::{Installer, LockFile, PublicKey, Record};
use praisonai_host_archive::{MAX_ARCHIVE_BYTES, SIGNATURE_SUFFIX, Signature};
use praisonai_host_base::{PROGRAM, file, name};
use praisonai_host_core::installed::error::{At, Result, refuse};

impl Installer<'_> {
    /// The key that signed the archive, if it has a signature. Without `wanted`, that is the key
    /// which the signature carries, or else one that is pinned or listed in the config.
    pub(super) fn verify_signature(
        &self,
        archive: &Path,
        signature: Option<&Signature>,
        wanted: Option<&PublicKey>,
    ) -> Result<Option<PublicKey>> {
        let signature = match (signature, wanted) {
            (Some(signature), _) => signature,
            (None, None) => return Ok(None),
            (None, Some(key)) => {
                return refuse(format!(
                    "it must be signed with {key}, and there is no {SIGNATURE_SUFFIX} file beside it"
                ));
            }
        };
        let (lock_file, config) = (LockFile::read(&self.environment)?, self.manager.config()?);
        let pinned = lock_file.plugins().values().filter_map(|record| record.key.as_ref());
        let known = pinned.chain(config.signing_keys().unwrap_or_default()).cloned();
        let mut keys = signature.claimed_key().into_iter().chain(known);
        let Some(key) = wanted.cloned().or_else(|| keys.find(|key| signature.names(key))) else {
            return refuse(format!(
                "it is signed with a key that is not known here ({}); give its public key with --key",
                signature.signer()
            ));
        };
        let (file, _) = file::open(archive, MAX_ARCHIVE_BYTES).at(archive)?;
        signature.verify(file, &key).or_else(refuse).map(|()| Some(key))
    }

    /// Refuses what is signed with `key`, or with none, if one of the plugins or files in `names`
    /// has another key pinned, or if the config requires another.
    pub(super) fn check_signer(&self, names: &[&str], key: Option<&PublicKey>) -> Result<()> {
        for (file, record) in LockFile::read(&self.environment)?.plugins() {
            if names.iter().any(|name| record.holds(name) || name::same(name, file)) {
                check_pin(file, record, key)?;
            }
        }
        match (self.manager.config()?.signing_keys(), key) {
            (Some(_), None) => {
                refuse("it is not signed, and `plugins.signing_keys` requires a signature")
            }
            (Some(allowed), Some(key)) if !allowed.contains(key) => {
                refuse(format!("its key, {key}, is not among `plugins.signing_keys`"))
            }
            _ => Ok(()),
        }
    }
}

/// No flag overrides a pinned key. The user has to remove the plugin, with its grant.
pub(super) fn check_pin(file: &str, record: &Record, key: Option<&PublicKey>) -> Result<()> {
    let Some(pinned) = record.key.as_ref().filter(|pinned| Some(*pinned) != key) else {
        return Ok(());
    };
    let fault =
        key.map_or("is not signed".into(), |key| format!("is signed with another key, {key}"));
    refuse(format!(
        "it {fault}, and the installed '{file}' is pinned to {pinned}. If its author has told you \
         of this change, run `{PROGRAM} plugins remove {}` and add it again",
        name::shell_word(file)
    ))
}
