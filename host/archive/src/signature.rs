//! The `.minisig` file beside an archive.

use std::fmt;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use minisign::SignatureBox;
use praisonai_host_base::file;

use crate::{PublicKey, SecretKey};

/// The suffix that turns an archive's file name into its signature's.
pub const SIGNATURE_SUFFIX: &str = ".minisig";

/// The longest signature file.
pub const MAX_SIGNATURE_BYTES: u64 = 64 << 10;

/// What comes before the signer's public key in the trusted comment. A signature itself has only
/// the key's id, so a first install could not pin the key without this.
const KEY_FIELD: &str = "key:";

/// A minisign signature of a whole file. It is shown as the text of its own file.
#[derive(Clone)]
pub struct Signature(SignatureBox);

impl Signature {
    /// Signs `data`.
    pub fn of(data: impl Read, key: &SecretKey) -> Result<Self, String> {
        let (public, about) = (key.public(), "signature of a praisonai plugin");
        let comment = format!("{KEY_FIELD}{public}");
        let signed = minisign::sign(Some(&public.0), &key.0, data, Some(&comment), Some(about));
        signed.map(Self).map_err(|error| error.to_string())
    }

    /// Where the signature of the archive at `path` lies.
    pub fn path_for(archive: &Path) -> PathBuf {
        let mut path = archive.as_os_str().to_owned();
        path.push(SIGNATURE_SUFFIX);
        path.into()
    }

    /// The signature beside an archive, if there is one.
    pub fn beside(archive: &Path) -> Result<Option<Self>, String> {
        let path = Self::path_for(archive);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let unreadable = |error: &dyn fmt::Display| {
            format!("its {SIGNATURE_SUFFIX} file is not a minisign signature ({error})")
        };
        let text = file::read_text(&path, MAX_SIGNATURE_BYTES).map_err(|it| unreadable(&it))?;
        // Spaces at the end of the trusted comment are signed, unless every line has gained some.
        let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let is_padded = lines.clone().all(|line| line.ends_with(char::is_whitespace));
        let lines = lines.map(if is_padded { str::trim } else { str::trim_start });
        let parsed = SignatureBox::from_string(&Vec::from_iter(lines).join("\n"));
        parsed.map(|it| Some(Self(it))).map_err(|error| unreadable(&error))
    }

    /// The key that the signature claims to be from. Only [`Signature::verify`] proves the claim.
    pub fn claimed_key(&self) -> Option<PublicKey> {
        let comment = self.0.trusted_comment().ok()?;
        comment.split_whitespace().find_map(|field| field.strip_prefix(KEY_FIELD)?.parse().ok())
    }

    /// Whether it has the id of this key.
    pub fn names(&self, key: &PublicKey) -> bool {
        self.0.keynum() == key.0.keynum()
    }

    /// The signer, for a message: its key, or else the id as minisign shows it.
    pub fn signer(&self) -> String {
        let id = self.0.keynum().iter().rev().map(|byte| format!("{byte:02X}"));
        let claimed = self.claimed_key().filter(|key| self.names(key));
        claimed.map_or_else(|| format!("id {}", String::from_iter(id)), String::from)
    }

    /// Fails unless `key` signed exactly `data`.
    pub fn verify(&self, data: impl Read + Seek, key: &PublicKey) -> Result<(), String> {
        if !self.names(key) {
            return Err(format!("it is signed with another key ({}), not {key}", self.signer()));
        }
        let (quiet, prints_data, allows_legacy) = (true, false, false);
        minisign::verify(&key.0, &self.0, data, quiet, prints_data, allows_legacy).map_err(
            |error| {
                format!("the archive or its signature has changed since it was signed ({error})")
            },
        )
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_string())
    }
}
