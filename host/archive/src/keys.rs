//! Minisign's Ed25519 keys.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use minisign::{KeyAlgorithm, KeyPair, SecretKeyBox};
use praisonai_host_base::file;
use serde::{Deserialize, Serialize};

/// The longest file of a key.
const MAX_KEY_BYTES: u64 = 16 << 10;

/// A key that verifies signatures. It is shown as its one line of Base64.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey(pub(crate) minisign::PublicKey);

/// A key that signs, unlocked.
pub struct SecretKey(pub(crate) minisign::SecretKey);

impl PublicKey {
    /// Reads a `.pub` file.
    pub fn read(path: &Path) -> Result<Self, String> {
        file::read_text(path, MAX_KEY_BYTES).map_err(|error| error.to_string())?.parse()
    }
}

/// Takes the key's line, or the whole text of its file. No message quotes the text, which may be a
/// secret key that was given by mistake.
impl FromStr for PublicKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match only_line(text).map(minisign::PublicKey::from_base64) {
            Some(Ok(key)) if key.algorithm() == KeyAlgorithm::Ed25519 => Ok(Self(key)),
            Some(Ok(_)) => Err("it is not an Ed25519 key, and no other kind is supported".into()),
            _ => Err("it is not a minisign public key, which is one line of 56 characters that \
                      starts with RW"
                .into()),
        }
    }
}

impl TryFrom<String> for PublicKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_base64())
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl SecretKey {
    /// Makes a pair, and returns the text of the secret key's file and that of the public key's.
    pub fn generate(password: Option<String>) -> Result<(String, String), String> {
        let texts = || {
            let KeyPair { pk, sk } = match password {
                Some(_) => KeyPair::generate_encrypted_keypair(KeyAlgorithm::Ed25519, password)?,
                None => KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519)?,
            };
            Ok((sk.to_box(Some("minisign secret key"))?.into_string(), pk.to_box()?.into_string()))
        };
        texts().map_err(|error: minisign::PError| error.to_string())
    }

    /// Reads a secret key's file. `password` is asked only if the key has one.
    pub fn read(
        path: &Path,
        password: impl FnOnce() -> Result<String, String>,
    ) -> Result<Self, String> {
        let text = file::read_text(path, MAX_KEY_BYTES).map_err(|error| error.to_string())?;
        if text.parse::<PublicKey>().is_ok() {
            return Err("it is a public key; sign with the secret one".into());
        }
        let line = only_line(&text).ok_or("it is not a minisign secret key")?;
        let boxed = || SecretKeyBox::from(format!("untrusted comment:\n{line}"));
        let key = if line.starts_with(ENCRYPTED) {
            boxed().into_secret_key(Some(password()?))
        } else {
            boxed().into_unencrypted_secret_key()
        };
        match key.map_err(|error| format!("the secret key can't be used: {error}"))? {
            key if key.algorithm() == KeyAlgorithm::Ed25519 => Ok(Self(key)),
            _ => Err("it is not an Ed25519 key, and no other kind is supported".into()),
        }
    }

    /// The key that verifies what this one signs.
    pub fn public(&self) -> PublicKey {
        PublicKey(minisign::PublicKey::from_secret_key(&self.0).expect("the key is unlocked"))
    }
}

/// How an Ed25519 key starts in Base64 when scrypt protects it: `EdSc`.
const ENCRYPTED: &str = "RWRTY";

/// The one line of a key's file that is neither blank nor its comment.
fn only_line(text: &str) -> Option<&str> {
    let is_comment = |line: &str| line.to_ascii_lowercase().starts_with("untrusted comment:");
    let lines = text.split(['\n', '\r']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !is_comment(line));
    lines.next().filter(|_| lines.next().is_none())
}
