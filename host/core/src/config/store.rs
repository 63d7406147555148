//! `plugins.store`: where plugins' own keys are kept.

use std::fmt;
use std::path::PathBuf;

use praisonai_host_base::name;
use praisonai_host_store::{DEFAULT_QUOTA_MB, Store};

use super::typed::{Field, word};
use super::{ConfigError, Environment, secrets};

const KEYS: [&str; 3] = ["redis_url", "redis_prefix", "max_mb"];
/// The store's file in the user's folder.
pub(super) const FILE: &str = "store.db";

/// The default is a store in memory.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct StoreSettings {
    pub(super) file: Option<PathBuf>,
    redis_url: Option<String>,
    redis_prefix: Option<String>,
    max_mb: Option<u32>,
}

/// The URL is left out, since it may hold a password.
impl fmt::Debug for StoreSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreSettings").field("file", &self.file).finish_non_exhaustive()
    }
}

impl StoreSettings {
    /// Merges a stronger file's block into these settings.
    pub(super) fn apply(
        &mut self,
        block: &Field,
        environment: &Environment,
    ) -> Result<(), ConfigError> {
        for field in block.entries("a map, such as `redis_url: redis://localhost`")? {
            let text =
                || word(field.value).map(str::to_owned).ok_or_else(|| field.expected("a text"));
            match field.key() {
                key if KEYS.contains(&key) && field.value.is_null() => {}
                "redis_url" => {
                    // The URL may hold a password, so no message quotes it.
                    let is_valid = |url: &String| Store::redis(url, "").is_ok();
                    let form = "must be written as redis://[USER:PASSWORD@]HOST[:PORT].";
                    let secret =
                        secrets::read(&secrets::anchored(field.value, field.file()), environment);
                    let url = secret.map_err(|fault| field.error(fault))?.or_else(|| text().ok());
                    self.redis_url = Some(url.filter(is_valid).ok_or_else(|| field.error(form))?);
                }
                "redis_prefix" => self.redis_prefix = Some(text()?),
                "max_mb" => {
                    let number =
                        word(field.value).and_then(|it| it.parse().ok()).filter(|it| *it > 0);
                    self.max_mb =
                        Some(number.ok_or_else(|| field.expected("a number of MiB, from 1"))?);
                }
                key => {
                    let (keys, suggestion) = (KEYS.join(", "), name::suggestion(key, KEYS));
                    return Err(
                        field.error(format!("is unknown. The keys are {keys}.{suggestion}"))
                    );
                }
            }
        }
        Ok(())
    }

    /// A store that connects when it is first used.
    pub(crate) fn store(&self) -> Result<Store, String> {
        let store = match (&self.redis_url, &self.file) {
            (Some(url), _) => {
                Store::redis(url, self.redis_prefix.as_deref().unwrap_or("praisonai"))?
            }
            (None, Some(file)) => Store::file(file.clone()),
            (None, None) => Store::memory(),
        };
        Ok(store.with_quota_mb(self.max_mb.unwrap_or(DEFAULT_QUOTA_MB)))
    }
}
