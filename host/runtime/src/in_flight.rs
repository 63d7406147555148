//! The tool calls that are running, for a tool that calls the host from a thread of its own.

use parking_lot::Mutex;
use praisonai_plugin_api::{Context, Map};

use crate::registry::Registry;
use crate::scope::Scope;

static RUNNING: Mutex<Vec<(Context, Registry, Scope)>> = Mutex::new(Vec::new());

/// Lists a running tool call until it is dropped.
pub(crate) struct InFlight<'a>(&'a Context);

impl<'a> InFlight<'a> {
    /// `context` is the one that the tool gets, with the call's id.
    pub(crate) fn new(context: &'a Context, registry: &Registry, scope: &Scope) -> Self {
        RUNNING.lock().push((context.clone(), registry.clone(), scope.clone()));
        Self(context)
    }

    /// The registry and scope of each running call whose tool was given this context.
    pub(crate) fn find(context: &Map) -> Vec<(Registry, Scope)> {
        let running = RUNNING.lock();
        let found = running.iter().filter(|(given, ..)| given.as_map() == context);
        found.map(|(_, registry, scope)| (registry.clone(), scope.clone())).collect()
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        // Two calls may have equal contexts, but each has its own copy of the keys.
        let first_key = |context: &Context| context.as_map().keys().next().map(std::ptr::from_ref);
        let mut running = RUNNING.lock();
        let position = running.iter().position(|(it, ..)| first_key(it) == first_key(self.0));
        let ended = position.map(|position| running.swap_remove(position));
        // Dropping a scope can run the application's code, so the lock is released first.
        drop(running);
        drop(ended);
    }
}
