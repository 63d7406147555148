//! A plugin's own keys, which its host keeps.

use std::time::Duration;

use crate::glue::service;
use crate::needs_core::needs_core_1_1;
use crate::{Host, HostError, List, Map, Value};

/// How often [`Store::update`] tries again before it gives up.
const MAX_TRIES: usize = 1000;

/// Keys that only this plugin sees, each with a JSON value. They outlast the process, and each
/// method is atomic across all the hosts that share the store.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// # use std::time::Duration;
/// #[hook]
/// fn before_tool(call: &BeforeTool, host: &Host) -> Result<Verdict, HostError> {
///     let hourly = host.store().expiring(Duration::from_secs(3600));
///     let calls = hourly.add(call.tool_name(), 1)?;
///     Ok(if calls > 100 { Verdict::deny("100 calls an hour are enough") } else { Verdict::allow() })
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Store {
    host: Host,
    lifetime: Option<Duration>,
}

impl Host {
    /// This plugin's own keys, which outlast the process.
    pub fn store(&self) -> Store {
        needs_core_1_1();
        Store { host: self.clone(), lifetime: None }
    }
}

impl Store {
    /// The same store, in which each key that is written expires after `lifetime`.
    #[must_use]
    pub fn expiring(self, lifetime: Duration) -> Self {
        Self { lifetime: Some(lifetime), ..self }
    }

    /// The value of `key`, unless it has none or has expired.
    pub fn get(&self, key: &str) -> Result<Option<Value>, HostError> {
        Ok(self.call("get", Map::from([("key", key)]))?.get("value").cloned())
    }

    /// Gives `key` a value, and a new expiry or none.
    pub fn set(&self, key: &str, value: impl Into<Value>) -> Result<(), HostError> {
        self.set_all([(key, value)])
    }

    /// Sets all of these keys, or none.
    pub fn set_all(
        &self,
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Value>)>,
    ) -> Result<(), HostError> {
        let pairs =
            entries.into_iter().map(|(key, value)| List::from([key.as_ref().into(), value.into()]));
        self.call("set", Map::from([("entries", pairs.collect::<List>())])).map(drop)
    }

    /// Removes `key`, if it is there.
    pub fn remove(&self, key: &str) -> Result<(), HostError> {
        self.call("remove", Map::from([("key", key)])).map(drop)
    }

    /// Adds `amount` to the integer in `key`, which starts at 0, and returns the sum. A key that
    /// exists keeps its expiry, so a counter that expires counts from its first use.
    pub fn add(&self, key: &str, amount: i64) -> Result<i64, HostError> {
        let sum = self.call("add", Map::from([("key", key)]).with("amount", amount))?;
        sum.as_i64().ok_or_else(|| HostError::Failed("the host answered with no integer".into()))
    }

    /// Replaces the value of `key` with the result of `change`, and returns it. If another writer
    /// changes the key meanwhile, `change` is called again with the newer value.
    pub fn update(
        &self,
        key: &str,
        mut change: impl FnMut(Option<&Value>) -> Value,
    ) -> Result<Value, HostError> {
        for _ in 0..MAX_TRIES {
            let old = self.get(key)?;
            let new = change(old.as_ref());
            let mut swap = Map::from([("key", key)]).with("new", &new);
            old.map(|old| swap.insert("old", old));
            if self.call("swap", swap)?.as_bool() == Some(true) {
                return Ok(new);
            }
        }
        Err(HostError::Failed(format!("other writers changed the key {MAX_TRIES} times in a row")))
    }

    /// Whether the keys are on a server, where others than this user may read them.
    pub fn is_shared(&self) -> Result<bool, HostError> {
        Ok(self.call("about", Map::new())?["shared"].as_bool().unwrap_or(true))
    }

    // The names of the operations and their arguments are part of the ABI.
    fn call(&self, operation: &str, mut arguments: Map) -> Result<Value, HostError> {
        if let Some(lifetime) = self.lifetime {
            arguments
                .insert("lifetime_ms", u64::try_from(lifetime.as_millis()).unwrap_or(u64::MAX));
        }
        self.host.call(service::STORE, Map::empty(), &[operation.into(), arguments.into()])
    }
}
