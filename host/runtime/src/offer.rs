//! Checks that a tool which is called was on offer. A model can name a tool that it was never shown.

use std::collections::BTreeSet;

use praisonai_host_tools::Translation;
use praisonai_plugin_api::events::payload::BeforeToolDefinitions;
use praisonai_plugin_api::{List, Map, Value, View};

use crate::registry::Registry;
use crate::scope::{Offer, Scope};
use crate::tool::Tool;
use crate::tool_error::ToolError;
use crate::views::UNKNOWN_TOOL;

impl Registry {
    #[inline]
    pub(crate) fn check_offered(
        &self,
        scope: &Scope,
        tool: &Tool,
        input: &Map,
    ) -> Result<(), ToolError> {
        match scope.offer() {
            Offer::Everything => Ok(()),
            Offer::Unstated if !self.is_guarded::<BeforeToolDefinitions>() => Ok(()),
            Offer::Unstated => self.check_with_hooks(scope, tool, input, None),
            Offer::These(offered) => self.check_with_hooks(scope, tool, input, Some(offered)),
        }
    }

    fn check_with_hooks(
        &self,
        scope: &Scope,
        tool: &Tool,
        input: &Map,
        offered: Option<&List>,
    ) -> Result<(), ToolError> {
        let name = tool.name().as_str();
        let hooks_offer = |name: &str| self.hooks_would_offer(scope, tool, name);
        let as_sent =
            offered.map_or_else(|| hooks_offer(name), |it| names(it).any(|it| it == name));
        let translated = (self.is_guarded::<BeforeToolDefinitions>())
            .then(|| self.0.vocabulary.translate(&View::new(name, input.clone())));
        let ours = match translated.flatten() {
            Some(Translation::Same(ours)) => vec![ours],
            Some(Translation::Parts(parts)) => parts,
            None => Vec::new(),
        };
        let our_names = BTreeSet::from_iter(ours.iter().map(|view| view.name.as_str()));
        let is_offered = match our_names.iter().all(|name| hooks_offer(name)) {
            _ if our_names.is_empty() || offered.is_some() && !as_sent => as_sent,
            // The hooks keep one name and drop the other. If they drop every name that they don't
            // know, the kept name is the one that they chose. Otherwise the dropped name is.
            as_ours if as_ours != as_sent => !hooks_offer(UNKNOWN_TOOL),
            _ => as_sent,
        };
        is_offered
            .then_some(())
            .ok_or_else(|| ToolError::not_offered(name, offered.unwrap_or(List::empty())))
    }

    /// Asks `before_tool_definitions` about `tool` under `name`. A plugin's tool is listed with the
    /// others, as it is for a model.
    fn hooks_would_offer(&self, scope: &Scope, tool: &Tool, name: &str) -> bool {
        let tools = if *tool.name() == name && self.has_tool(name) {
            self.tools().map(Tool::definition).collect()
        } else {
            List::from(
                [Tool::new(name, tool.description(), tool.parameters().clone()).definition()],
            )
        };
        let mut offer = BeforeToolDefinitions { tools, ..Default::default() };
        self.emit(&scope.replay(), &mut offer).is_ok() && names(&offer.tools).any(|it| it == name)
    }
}

fn names(definitions: &List) -> impl Iterator<Item = &str> {
    definitions.iter().filter_map(|definition: &Value| definition["name"].as_str())
}
