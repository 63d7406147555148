//! The people in the keys file, as it is now.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::RwLock;
use praisonai_host_base::file::Stamp;
use praisonai_plugin_api::Text;
use subtle::ConstantTimeEq;

use crate::keys::{self, Hash, KeysError, KeysFile};
use crate::settings::StartError;

/// The time between two looks at the file.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(super) struct Person {
    pub name: Text,
    /// It comes from the name alone. If it came from the request's headers, as it does without a
    /// keys file, a client could vary one to get a fresh limit.
    pub tenant: Text,
}

/// People by the start of their hash. The time that a look-up takes can tell only of that.
type Table = HashMap<[u8; 16], (Hash, Person)>;

pub(super) struct People(RwLock<Table>);

impl People {
    /// Reads the file, and again whenever it changes, for as long as the result lives.
    pub fn follow(file: KeysFile) -> Result<Arc<Self>, StartError> {
        let stamp = Stamp::of(file.path());
        let table = read(&file).map_err(|error| StartError::Setting(error.to_string()))?;
        let people = Arc::new(Self(table.into()));
        let weak = Arc::downgrade(&people);
        thread::Builder::new().name("keys".into()).spawn(move || watch(&file, stamp, &weak))?;
        Ok(people)
    }

    pub fn with_token(&self, token: &[u8]) -> Option<Person> {
        let (hash, table) = (keys::hash(token), self.0.read());
        let (known, person) = table.get(&start(&hash))?;
        bool::from(known.ct_eq(&hash)).then(|| person.clone())
    }
}

fn watch(file: &KeysFile, mut seen: Option<Stamp>, people: &Weak<People>) {
    loop {
        thread::sleep(PAUSE);
        let Some(people) = people.upgrade() else { return };
        let stamp = Stamp::of(file.path());
        if stamp == seen {
            continue;
        }
        seen = stamp;
        match read(file) {
            Ok(table) => {
                let count = table.len();
                *people.0.write() = table;
                tracing::info!(count, "reloaded the keys");
            }
            Err(error) => {
                tracing::error!("The keys did not reload, so the last good ones hold. {error}")
            }
        }
    }
}

fn read(file: &KeysFile) -> Result<Table, KeysError> {
    let people = file.read()?;
    if people.is_empty() {
        tracing::warn!("{} has no keys, so every request is refused.", file.path().display());
    }
    let entry = |(name, hash): (String, Hash)| {
        let tenant = keys::hash(format!("praisonai person 1\n{}", name.to_lowercase()).as_bytes());
        let person = Person { name: name.into(), tenant: hex::encode(start(&tenant)).into() };
        (start(&hash), (hash, person))
    };
    Ok(people.into_iter().map(entry).collect())
}

fn start(hash: &Hash) -> [u8; 16] {
    *hash.first_chunk().expect("SHA-256 has 32 bytes")
}
