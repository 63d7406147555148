//! The gate for signatures: which plugins must be signed, and with which keys. The load step
//! verifies them, on the bytes that it maps.

use std::cell::LazyCell;
use std::path::Path;

use praisonai_host_archive::PublicKey;
use praisonai_host_base::{PROGRAM, name};

use super::{Inventory, PluginInfo, ProblemKind, Status};
use crate::config::{Config, Environment, Origin};
use crate::discover::Code;
use crate::installed::lock_file::Section;
use crate::installed::signed::{RequiredSignature, archive_of};
use crate::installed::{LockFile, Record};

/// Fails each plugin that needs a signature and can't have one. For the others, it records which
/// signature the load step must verify.
pub(crate) fn require_signatures(
    inventory: &mut Inventory,
    config: &Config,
    environment: &Environment,
) {
    let lock_file = LazyCell::new(|| environment.user_dir().map(|_| LockFile::read(environment)));
    for index in inventory.positions(Status::Ready) {
        let plugin = &mut inventory.plugins[index];
        let Some(path) = &plugin.path else { continue };
        let has_archive = archive_of(path).exists();
        // An administrator's own folders hold only what the administrator has put there.
        let keys = config.signing_keys().filter(|_| !matches!(plugin.origin, Origin::Managed(_)));
        let pinned = match (plugin.origin == Origin::User || has_archive).then(|| &*lock_file) {
            Some(Some(Ok(lock_file))) => match pinned_record(plugin, path, lock_file) {
                None if has_archive && keys.is_none() && is_installed(path, lock_file) => {
                    Err(format!(
                        "it is signed, and the lock file no longer pins its key. \
                     Run `{PROGRAM} plugins remove {}`, and add it again",
                        name::shell_word(&plugin.key)
                    ))
                }
                record => Ok(record),
            },
            Some(Some(Err(error))) if has_archive => {
                Err(format!("it is signed, and its pinned key can't be read: {error}"))
            }
            _ => Ok(None),
        };
        let was_signed = has_archive || matches!(pinned, Ok(Some(_)));
        let required = pinned.and_then(|pinned| requirement(plugin, pinned, keys, has_archive));
        // Whoever changed a signed library could have taken the guards out of its manifest.
        plugin.may_guard |= was_signed && required != Ok(None);
        match required {
            Ok(signature) => plugin.signature = signature,
            Err(cause) => {
                let (name, cause) = (plugin.name(), cause.trim_end_matches('.'));
                let message = format!("Plugin '{name}' ({}) can't load: {cause}.", plugin.place());
                inventory.fail(index, ProblemKind::Signature, message);
            }
        }
    }
}

/// Whether a library lies where `add` puts one from an archive.
fn is_installed(library: &Path, lock_file: &LockFile) -> bool {
    library.ancestors().nth(2) == Some(&*lock_file.dir(Section::Plugins))
}

/// The record with a key that covers this plugin: by its folder, or in the user's folder by its
/// name, so that no unsigned namesake can take a signed plugin's place.
fn pinned_record<'a>(
    plugin: &PluginInfo,
    path: &Path,
    lock_file: &'a LockFile,
) -> Option<&'a Record> {
    let mut signed = lock_file.plugins().iter().filter(|(_, record)| record.key.is_some());
    let dir = lock_file.dir(Section::Plugins);
    let found = if plugin.origin == Origin::User {
        signed.find(|(file, record)| record.holds(&plugin.key) || path.starts_with(dir.join(file)))
    } else {
        let (dir, path) = (dir.canonicalize().ok()?, path.canonicalize().ok()?);
        signed.find(|(file, _)| path.starts_with(dir.join(file)))
    };
    found.map(|(_, record)| record)
}

fn requirement(
    plugin: &PluginInfo,
    pinned: Option<&Record>,
    allowed: Option<&[PublicKey]>,
    has_archive: bool,
) -> Result<Option<RequiredSignature>, String> {
    let pinned_key = pinned.and_then(|record| record.key.as_ref());
    let keys = match (pinned_key, allowed) {
        (None, None) => return Ok(None),
        (Some(key), Some(allowed)) if !allowed.contains(key) => {
            return Err(format!("its key, {key}, is not among `plugins.signing_keys`"));
        }
        (Some(key), _) => vec![key.clone()],
        (None, Some(allowed)) => allowed.to_vec(),
    };
    match &plugin.code {
        Ok(Code::Library(path)) if has_archive => Ok(Some(RequiredSignature {
            archive: archive_of(path),
            archive_sha256: pinned.and_then(|record| record.archive_sha256.clone()),
            keys,
            plugin: Some(plugin.key.clone()).filter(|_| pinned.is_none_or(|it| it.alias.is_none())),
        })),
        _ if pinned.is_some() => Err(format!(
            "it was installed with a signature, and this has none. \
             Install it again with `{PROGRAM} plugins add --upgrade {}`",
            name::shell_word(&plugin.key)
        )),
        _ => Err("it is not signed, and `plugins.signing_keys` requires a signature. \
                  Install a signed version, or disable it"
            .into()),
    }
}
