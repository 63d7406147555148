//! Makes labels, and encrypts their values.
//!
//! A label is `[NAME_id]`. The id is a keyed hash of the tenant, the name and the value, so it is
//! the same each time and tells nothing to someone who lacks the key. It has 57 bits: among a
//! million values of one kind, two share a label about once in 300,000 such stores.

use aes_siv::KeyInit;
use aes_siv::siv::Aes128Siv;
use data_encoding::BASE64_NOPAD;

/// Crockford's base 32, which has no letter that is easily taken for another.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
/// An id starts with one of these if it was made for no tenant: on the user's own machine.
const LOCAL_STARTS: &[u8; 4] = b"2345";
const TENANT_STARTS: &[u8; 4] = b"6789";
const ID_LENGTH: usize = 12;

pub(crate) type Id = [u8; ID_LENGTH];

pub(crate) struct Keys {
    for_ids: [u8; 32],
    for_values: [u8; 32],
}

impl Keys {
    pub fn derive(key: &str) -> Self {
        Self {
            for_ids: blake3::derive_key("praisonai pii_guardrail 1 ids", key.as_bytes()),
            for_values: blake3::derive_key("praisonai pii_guardrail 1 values", key.as_bytes()),
        }
    }

    pub fn id(&self, tenant: &str, name: &str, value: &str) -> Id {
        let hash = blake3::keyed_hash(&self.for_ids, &joined([tenant, name, value]));
        let starts = if tenant.is_empty() { LOCAL_STARTS } else { TENANT_STARTS };
        std::array::from_fn(|index| {
            let from: &[u8] = if index == 0 { starts } else { ALPHABET };
            from[usize::from(hash.as_bytes()[index]) % from.len()]
        })
    }

    /// Encrypts `value` so that it opens only for this tenant and under this label.
    pub fn seal(&self, tenant: &str, label: &str, value: &str) -> String {
        let sealed = self.cipher().encrypt([tenant, label], value.as_bytes());
        BASE64_NOPAD.encode(&sealed.expect("two headers are allowed"))
    }

    pub fn open(&self, tenant: &str, label: &str, sealed: &str) -> Option<String> {
        let sealed = BASE64_NOPAD.decode(sealed.as_bytes()).ok()?;
        String::from_utf8(self.cipher().decrypt([tenant, label], &sealed).ok()?).ok()
    }

    fn cipher(&self) -> Aes128Siv {
        Aes128Siv::new(&self.for_values.into())
    }
}

pub(crate) fn push_label(name: &str, id: &Id, out: &mut String) {
    out.push('[');
    out.push_str(name);
    out.push('_');
    out.push_str(str::from_utf8(id).expect("the alphabet is ASCII"));
    out.push(']');
}

/// A new key, as text.
pub(crate) fn random() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    BASE64_NOPAD.encode(&bytes)
}

/// Whether `label` would have been made for no tenant.
pub(crate) fn is_local(label: &str) -> bool {
    let id = label.rsplit('_').next().unwrap_or_default();
    id.bytes().next().is_some_and(|first| LOCAL_STARTS.contains(&first))
}

/// A short name for something of one tenant's that is no secret.
pub(crate) fn digest(tenant: &str, text: &str) -> String {
    BASE64_NOPAD.encode(&blake3::hash(&joined([tenant, text])).as_bytes()[..16])
}

/// Each text starts with its length, so no two lists give the same bytes.
fn joined<const N: usize>(texts: [&str; N]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(texts.iter().map(|text| 8 + text.len()).sum());
    for text in texts {
        bytes.extend((text.len() as u64).to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    bytes
}
