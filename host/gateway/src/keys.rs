//! The keys file: each person's name, with the hash of their token.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use praisonai_host_base::saved::Lock;
use praisonai_host_base::{PROGRAM, file};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_NAME_CHARS: usize = 128;
/// How each token starts, so that a scanner, or the gateway, can tell it from a provider's key.
pub(crate) const PREFIX: &str = "praisonai_gw_";
const FORM: &str = r#"It must look like {"version": 1, "keys": [{"name": NAME, "sha256": HASH}]}"#;

/// A token has 256 random bits, so a fast hash with no salt is enough.
pub(crate) type Hash = [u8; 32];

/// The file of people who may use a gateway. It holds no token, only their hashes.
#[derive(Clone, Debug)]
pub struct KeysFile(PathBuf);

/// Why a keys file can't be read or changed. It never quotes the file, which may hold a token that
/// was pasted by mistake.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct KeysError {
    path: PathBuf,
    cause: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    version: u32,
    keys: Vec<Key>,
}

/// A field that we don't know, such as `disabled`, must not pass for a restriction that holds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Key {
    name: String,
    sha256: String,
}

impl KeysFile {
    /// The file at `path`. Nothing is read yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The people in it, in the order in which they were added.
    pub fn names(&self) -> Result<Vec<String>, KeysError> {
        Ok(self.read()?.into_iter().map(|(name, _)| name).collect())
    }

    /// Adds a person, and returns their token, which can't be seen again. It creates the file if
    /// there is none.
    pub fn add(&self, name: &str) -> Result<String, KeysError> {
        let name = name.trim();
        check_name(name).map_err(|cause| self.error(cause))?;
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|cause| self.error(cause))?;
        let token = format!("{PREFIX}{}", hex::encode(random));
        self.change(|people| {
            if people.iter().any(|(known, _)| is_same(known, name)) {
                return Err(format!(
                    "'{name}' has a token already. To replace it, revoke it first"
                ));
            }
            people.push((name.to_owned(), hash(token.as_bytes())));
            Ok(())
        })?;
        Ok(token)
    }

    /// Takes a person out.
    pub fn revoke(&self, name: &str) -> Result<(), KeysError> {
        // A mistyped path is reported as such, and leaves no lock file behind.
        self.read()?;
        self.change(|people| {
            let Some(at) = people.iter().position(|(known, _)| is_same(known, name.trim())) else {
                let known = people.iter().map(|(known, _)| known.as_str());
                let suggestion = praisonai_host_base::name::suggestion(name, known);
                return Err(format!("nobody has that name.{suggestion}"));
            };
            people.remove(at);
            Ok(())
        })
    }

    /// Each person's name and hash.
    pub(crate) fn read(&self) -> Result<Vec<(String, Hash)>, KeysError> {
        let text =
            file::read_text(&self.0, MAX_FILE_BYTES).map_err(|error| match error.kind() {
                ErrorKind::NotFound => {
                    self.error(format!("there is no such file. `{PROGRAM} keys add` makes it"))
                }
                _ => self.error(format!("can't be read: {error}")),
            })?;
        parse(&text).map_err(|cause| self.error(cause))
    }

    fn change(
        &self,
        edit: impl FnOnce(&mut Vec<(String, Hash)>) -> Result<(), String>,
    ) -> Result<(), KeysError> {
        let unwritable = |error| self.error(format!("can't be written: {error}"));
        let lock = Lock::acquire(&self.0.with_added_extension("lock")).map_err(unwritable)?;
        let has_contents = self.0.symlink_metadata().is_ok_and(|it| it.len() > 0);
        let mut people = if has_contents { self.read()? } else { Vec::new() };
        edit(&mut people).map_err(|cause| self.error(cause))?;
        let keys = people.into_iter().map(|(name, hash)| Key { name, sha256: hex::encode(hash) });
        let contents = Contents { version: VERSION, keys: keys.collect() };
        let json = serde_json::to_string_pretty(&contents).expect("keys are JSON") + "\n";
        if json.len() as u64 > MAX_FILE_BYTES {
            return Err(self.error(format!("it would exceed {MAX_FILE_BYTES} bytes")));
        }
        lock.write(&self.0, json.as_bytes()).map_err(unwritable)
    }

    fn error(&self, cause: impl ToString) -> KeysError {
        KeysError { path: self.0.clone(), cause: cause.to_string() }
    }
}

pub(crate) fn hash(token: &[u8]) -> Hash {
    Sha256::digest(token).into()
}

fn parse(text: &str) -> Result<Vec<(String, Hash)>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }

    let damaged = |error: serde_json::Error| {
        // Only these messages are sure to quote nothing.
        if !error.is_data() || error.to_string().starts_with("missing field") {
            return format!("it is not a keys file: {error}. {FORM}");
        }
        let line = error.line();
        format!("it is not a keys file: line {line} has an unknown field or a wrong type. {FORM}")
    };
    let Versioned { version } = serde_json::from_str(text).map_err(damaged)?;
    if version != VERSION {
        return Err(format!(
            "it has version {version}, and this host reads {VERSION}. Update the host"
        ));
    }
    let Contents { keys, .. } = serde_json::from_str(text).map_err(damaged)?;
    let (mut names, mut hashes) = (HashSet::new(), HashMap::new());
    let people = keys.into_iter().zip(1..).map(|(Key { name, sha256 }, number)| {
        let (name, mut hash) = (name.trim(), Hash::default());
        check_name(name).map_err(|cause| format!("key {number}: {cause}"))?;
        hex::decode_to_slice(sha256.trim(), &mut hash)
            .map_err(|_| format!("the `sha256` of '{name}' is not 64 hexadecimal digits"))?;
        if !names.insert(name.to_lowercase()) {
            return Err(format!("'{name}' is in it twice"));
        }
        match hashes.insert(hash, name.to_owned()) {
            Some(other) => Err(format!("'{other}' and '{name}' have the same token")),
            None => Ok((name.to_owned(), hash)),
        }
    });
    people.collect()
}

fn check_name(name: &str) -> Result<(), String> {
    if name.starts_with(PREFIX) {
        Err("a token was given in place of a name".into())
    } else if name.contains(char::is_control)
        || !(1..=MAX_NAME_CHARS).contains(&name.chars().count())
    {
        Err(format!("a name has 1 to {MAX_NAME_CHARS} characters, and no control codes"))
    } else {
        Ok(())
    }
}

fn is_same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}
