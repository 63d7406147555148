//! The events that a host knows.

use std::collections::BTreeMap;

use praisonai_plugin_api::events::{HOOKS, HookSpec};

/// The built-in hooks, and the events that the host application defined.
#[derive(Clone, Debug, Default)]
pub(crate) struct Events {
    defined: BTreeMap<String, &'static HookSpec>,
}

const CUSTOM_CONVERSATION: HookSpec = {
    let mut spec = HookSpec::CUSTOM;
    spec.conversation = true;
    spec
};

impl Events {
    pub(crate) fn define(&mut self, name: String, holds_conversation: bool) {
        assert!(HookSpec::named(&name).is_none(), "'{name}' is a built-in hook");
        let spec = if holds_conversation { &CUSTOM_CONVERSATION } else { &HookSpec::CUSTOM };
        self.defined.insert(name, spec);
    }

    /// `None` for an event that this host does not have.
    pub(crate) fn spec(&self, name: &str) -> Option<&'static HookSpec> {
        HookSpec::named(name).or_else(|| self.defined.get(name).copied())
    }

    /// Every event's name and spec: the built-in ones first, in their order.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &'static HookSpec)> {
        let defined = self.defined.iter().map(|(name, spec)| (name.as_str(), *spec));
        HOOKS.iter().map(|spec| (spec.name, spec)).chain(defined)
    }
}
