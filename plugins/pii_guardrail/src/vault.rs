//! Keeps the value of each label, encrypted, in the host's store.
//!
//! | Key | Value |
//! |---|---|
//! | `1:key` | The random key, where the config gives none |
//! | `1:LABEL` | The label's value, encrypted for its tenant |
//! | `1:secrets:DIGEST` | A tenant's latest secrets, encrypted together |
//! | `1:seen:DIGEST` | Nothing. A tenant's tools or client have sent this text, which is no label of ours. |
//! | `1:call:DIGEST` | The labels that were restored in a tenant's call with this id |
//!
//! The latest entries are also in memory. That saves writing them again, and keeps labels working
//! in this process while the store does not.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::{Mutex, RwLock};
use praisonai_plugin_api::{HostError, Store, Text, tracing};

use crate::ids::Ids;
use crate::keys::{self, Keys};
use crate::known::KnownSecrets;
use crate::options::{LabelKey, Options};

/// The version of the keys and of what they hold.
const FORMAT: u32 = 1;
const MAX_RECENT_BYTES: usize = 16 << 20;
/// What an entry takes in memory beside its texts.
const ENTRY_BYTES: usize = 128;
/// An entry that is written again after this long gets a new expiry.
const REFRESH: Duration = Duration::from_secs(3600);
/// How many entries go to the store at once.
const BATCH: usize = 4096;
/// How many labels of earlier calls are kept where a model gives several calls one id.
const MAX_EARLIER_LABELS: usize = 256;
/// How many tenants' secrets are in memory.
const MAX_TENANTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();
/// After this long they are read again, for those that other processes have found.
const SECRETS_REFRESH: Duration = Duration::from_secs(5);

/// One tenant's secrets.
pub(crate) type Secrets = Arc<RwLock<KnownSecrets>>;

pub(crate) struct Vault {
    given_key: Option<LabelKey>,
    lifetime: Duration,
    store: OnceLock<Store>,
    keys: OnceLock<Keys>,
    recent: Mutex<Recent>,
    ids: RwLock<Ids>,
    /// Each with when it was last read from the store.
    secrets: Mutex<LruCache<Text, (Instant, Secrets)>>,
    has_failed: AtomicBool,
}

struct Recent {
    entries: LruCache<Text, (Instant, Text)>,
    bytes: usize,
}

/// Entries that are yet to be [saved](Vault::save).
#[derive(Default)]
pub(crate) struct Unsaved {
    entries: Vec<(Text, Text)>,
    has_labels: bool,
}

/// What a label stands for.
#[derive(PartialEq)]
pub(crate) enum Meaning {
    Value(String),
    /// It was made for another tenant, or with another key.
    Foreign,
    Unknown,
}

impl Vault {
    pub fn new(options: &Options) -> Self {
        Self {
            given_key: options.label_key.clone(),
            lifetime: Duration::from_secs(86_400 * u64::from(options.keep_days.get())),
            store: OnceLock::new(),
            keys: OnceLock::new(),
            recent: Mutex::new(Recent { entries: LruCache::unbounded(), bytes: 0 }),
            ids: RwLock::default(),
            secrets: Mutex::new(LruCache::sparse(MAX_TENANTS)),
            has_failed: AtomicBool::new(false),
        }
    }

    /// Keeps entries in `store` from now on. It opens nothing.
    pub fn attach(&self, store: Store) -> Result<(), &'static str> {
        if self.given_key.is_none() && store.is_shared() == Ok(true) {
            return Err(
                "the store is shared, so the key that encrypts values can't be kept in it; \
                set `label_key` to the same 32 or more random characters on each host",
            );
        }
        self.store.get_or_init(|| store);
        Ok(())
    }

    /// Appends the label of `value`, which is named `name`.
    pub fn push_label(
        &self,
        tenant: &str,
        name: &str,
        value: &str,
        unsaved: &mut Unsaved,
        out: &mut String,
    ) {
        if !std::mem::replace(&mut unsaved.has_labels, true) {
            self.ids.write().expire(REFRESH);
        }
        if let Some(id) = self.ids.read().get([tenant, name, value]) {
            return keys::push_label(name, &id, out);
        }
        let (id, start) = (self.keys().id(tenant, name, value), out.len());
        keys::push_label(name, &id, out);
        let label = &out[start..];
        self.put(format!("{FORMAT}:{label}"), self.keys().seal(tenant, label, value), unsaved);
        self.ids.write().put([tenant, name, value], id);
    }

    /// Makes each value be written again the next time that it is found.
    pub fn forget_saved(&self) {
        *self.ids.write() = Ids::default();
    }

    /// The secrets that have been found for `tenant`.
    pub fn secrets(&self, tenant: &str) -> Secrets {
        let secrets = match self.secrets.lock().get(tenant) {
            Some((read, secrets)) if read.elapsed() < SECRETS_REFRESH => {
                return Arc::clone(secrets);
            }
            other => other.map(|(_, secrets)| Arc::clone(secrets)).unwrap_or_default(),
        };
        let key = secrets_key(tenant);
        let stored = self.store.get().and_then(|store| self.checked(store.get(&key))?);
        if let Some(lines) = stored.and_then(|it| self.keys().open(tenant, &key, it.as_str()?)) {
            secrets.write().add_lines(&lines);
        }
        let mut all = self.secrets.lock();
        let entry = all.get_or_insert_mut(tenant.into(), || (Instant::now(), secrets));
        entry.0 = Instant::now();
        Arc::clone(&entry.1)
    }

    /// Adds `secrets` to those of `tenant` in the store.
    pub fn save_secrets(&self, tenant: &str, secrets: &Secrets) {
        let Some(store) = self.store.get() else { return };
        let (key, keys, ours) = (secrets_key(tenant), self.keys(), secrets.read().lines());
        self.checked(store.clone().expiring(self.lifetime).update(&key, |stored| {
            let mut all = KnownSecrets::default();
            all.add_lines(
                &stored.and_then(|it| keys.open(tenant, &key, it.as_str()?)).unwrap_or_default(),
            );
            all.add_lines(&ours);
            keys.seal(tenant, &key, &all.lines()).into()
        }));
    }

    pub fn meaning(&self, tenant: &str, label: &str) -> Meaning {
        self.get(&format!("{FORMAT}:{label}")).map_or(Meaning::Unknown, |sealed| {
            self.keys().open(tenant, label, &sealed).map_or(Meaning::Foreign, Meaning::Value)
        })
    }

    /// Notes that `text`, which looks like a label, came from the tenant's side and may go back.
    pub fn note_seen(&self, tenant: &str, text: &str, unsaved: &mut Unsaved) {
        let key = seen_key(tenant, text);
        if !self.is_fresh(&key) {
            self.put(key, String::new(), unsaved);
        }
    }

    pub fn was_seen(&self, tenant: &str, text: &str) -> bool {
        self.get(&seen_key(tenant, text)).is_some()
    }

    /// Notes which labels have been restored in a call, and saves that.
    pub fn note_restored<'a>(
        &self,
        tenant: &str,
        call_id: &str,
        labels: impl Iterator<Item = &'a str>,
    ) {
        let (key, mut unsaved) = (call_key(tenant, call_id), Unsaved::default());
        let earlier = self.get(&key).unwrap_or_default();
        let mut all: Vec<&str> = labels.collect();
        all.extend(earlier.split_whitespace().take(MAX_EARLIER_LABELS));
        self.put(key, all.join(" "), &mut unsaved);
        self.save(unsaved);
    }

    /// Each label that was restored in a call, with its value.
    pub fn restored(&self, tenant: &str, call_id: &str) -> Vec<(String, String)> {
        let labels = self.get(&call_key(tenant, call_id)).unwrap_or_default();
        let with_value = |label: &str| match self.meaning(tenant, label) {
            Meaning::Value(value) => Some((label.into(), value)),
            Meaning::Foreign | Meaning::Unknown => None,
        };
        labels.split_whitespace().filter_map(with_value).collect()
    }

    pub fn save(&self, Unsaved { entries, .. }: Unsaved) {
        let Some(store) = self.store.get().filter(|_| !entries.is_empty()) else { return };
        let store = store.clone().expiring(self.lifetime);
        self.checked(
            entries.chunks(BATCH).try_for_each(|batch| store.set_all(batch.iter().cloned())),
        );
    }

    fn keys(&self) -> &Keys {
        self.keys.get_or_init(|| match &self.given_key {
            Some(LabelKey(key)) => Keys::derive(key),
            None => Keys::derive(&self.stored_key().unwrap_or_else(|| keys::random().into())),
        })
    }

    fn stored_key(&self) -> Option<Text> {
        let (store, name) = (self.store.get()?, format!("{FORMAT}:key"));
        let create =
            || store.update(&name, |key| key.cloned().unwrap_or_else(|| keys::random().into()));
        let key = store.get(&name).and_then(|key| key.map_or_else(create, Ok));
        self.checked(key)?.as_text().cloned()
    }

    fn is_fresh(&self, key: &str) -> bool {
        self.recent.lock().entries.get(key).is_some_and(|(written, _)| written.elapsed() < REFRESH)
    }

    fn get(&self, key: &str) -> Option<Text> {
        let recent = self.recent.lock().entries.get(key).cloned();
        let recent = recent.filter(|(written, _)| written.elapsed() < self.lifetime);
        let stored = || self.checked(self.store.get()?.get(key))??.as_text().cloned();
        recent.map(|(_, value)| value).or_else(stored)
    }

    fn put(&self, key: String, value: String, unsaved: &mut Unsaved) {
        let (key, value) = (Text::from(key), Text::from(value));
        let bytes = |key: &Text, value: &Text| ENTRY_BYTES + key.len() + value.len();
        let mut recent = self.recent.lock();
        recent.bytes += bytes(&key, &value);
        let replaced = recent.entries.put(key.clone(), (Instant::now(), value.clone()));
        recent.bytes -= replaced.map_or(0, |(_, old)| bytes(&key, &old));
        while recent.bytes > MAX_RECENT_BYTES
            && let Some((key, (_, value))) = recent.entries.pop_lru()
        {
            recent.bytes -= bytes(&key, &value);
            // Without the store, a value that has left memory must be put there again.
            if self.store.get().is_none() || self.has_failed.load(Ordering::Relaxed) {
                self.forget_saved();
            }
        }
        unsaved.entries.push((key, value));
    }

    /// Logs the first failure of the store. Values stay hidden even without it, so the hook does
    /// not fail.
    fn checked<T>(&self, result: Result<T, HostError>) -> Option<T> {
        let warn = |error: &HostError| {
            if !self.has_failed.swap(true, Ordering::Relaxed) {
                tracing::warn!("Only this process can restore new labels, because {error}");
            }
        };
        result.inspect_err(warn).ok()
    }
}

fn secrets_key(tenant: &str) -> String {
    format!("{FORMAT}:secrets:{}", keys::digest(tenant, ""))
}

fn seen_key(tenant: &str, text: &str) -> String {
    format!("{FORMAT}:seen:{}", keys::digest(tenant, text))
}

fn call_key(tenant: &str, call_id: &str) -> String {
    format!("{FORMAT}:call:{}", keys::digest(tenant, call_id))
}
