//! What a place to keep keys must do.

/// What a key takes beside its name and value, as the quota counts it.
pub(crate) const ENTRY_BYTES: u64 = 64;

/// One plugin's keys. Each value is JSON text.
#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub plugin: &'a str,
    pub quota: u64,
}

/// A change that is made whole or not at all.
pub(crate) enum Write<'a> {
    Set(Vec<(&'a str, String)>),
    Remove(&'a str),
    Add(&'a str, i64),
    /// Sets the key to `new` only if it still has `old`.
    Swap {
        key: &'a str,
        old: Option<String>,
        new: String,
    },
}

pub(crate) trait Backend: Send + Sync {
    fn get(&self, plugin: &str, key: &str) -> Result<Option<String>, Error>;

    /// Returns the sum of an `Add`, 0 for a `Swap` that found another value, and otherwise 1.
    fn write(
        &self,
        space: Space<'_>,
        write: &Write<'_>,
        lifetime_ms: Option<i64>,
    ) -> Result<i64, Error>;
}

/// No message quotes a key or a value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the plugin's keys would take more than its quota of {} MiB; remove some, or raise `store.max_mb`", .0 >> 20)]
    Full(u64),
    #[error("the key holds no integer, or the sum does not fit in 64 bits")]
    NoInteger,
    #[error("{0}")]
    Other(String),
}
