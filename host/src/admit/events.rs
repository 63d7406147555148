//! The events that a host knows.

use std::collections::BTreeMap;

use praisonai_plugin_api::events::{HOOKS, HookSpec};

/// The built-in hooks, and the events that the host application defined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Events {
    /// For each defined event, whether it holds conversation text.
    defined: BTreeMap<String, bool>,
}

impl Events {
    pub(crate) fn define(&mut self, name: String, holds_conversation: bool) {
        assert!(HookSpec::named(&name).is_none(), "'{name}' is a built-in hook");
        self.defined.insert(name, holds_conversation);
    }

    /// `None` for an event that this host does not have.
    pub(crate) fn holds_conversation(&self, name: &str) -> Option<bool> {
        let built_in = HookSpec::named(name).map(|spec| spec.conversation);
        built_in.or_else(|| self.defined.get(name).copied())
    }

    /// Every event's name and spec: the built-in ones first, in their order.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &'static HookSpec)> {
        let defined = self.defined.keys().map(|name| (name.as_str(), &HookSpec::CUSTOM));
        HOOKS.iter().map(|spec| (spec.name, spec)).chain(defined)
    }
}
