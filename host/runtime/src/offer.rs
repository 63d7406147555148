//! Checks that a tool which is called was on offer. A model can name a tool that it was never shown.

use std::collections::BTreeSet;

use praisonai_host_tools::Translation;
use praisonai_plugin_abi::{Call, Status};
use praisonai_plugin_api::events::payload::{BeforeTool, BeforeToolDefinitions};
use praisonai_plugin_api::{List, Map, Text, Value, View};

use crate::action::Action;
use crate::chain::WiredHook;
use crate::emit::lent;
use crate::record::{Decision, Entry, RecordId, Recorded};
use crate::recording::Recording;
use crate::registry::Registry;
use crate::scope::{Offer, Scope};
use crate::tool::Tool;
use crate::tool_error::ToolError;
use crate::views::UNKNOWN_TOOL;

const HOOK: &str = "before_tool_definitions";

impl Registry {
    #[inline]
    pub(crate) fn check_offered(
        &self,
        scope: &Scope,
        tool: &Tool,
        call_id: &Text,
        input: &Map,
    ) -> Result<(), ToolError> {
        let offered = match scope.offer() {
            Offer::Everything => return Ok(()),
            Offer::Unstated if !self.has_hooks::<BeforeToolDefinitions>() => return Ok(()),
            Offer::Unstated => None,
            Offer::These(offered) => Some(offered),
        };
        self.check_with_hooks(scope, tool, call_id, input, offered)
    }

    fn check_with_hooks(
        &self,
        scope: &Scope,
        tool: &Tool,
        call_id: &Text,
        input: &Map,
        offered: Option<&List>,
    ) -> Result<(), ToolError> {
        let is_guarded = self.is_guarded::<BeforeToolDefinitions>();
        let record = |plugin: &str, enforced: bool| {
            let fields = &[tool.name().into(), call_id.into(), input.clone().into()];
            let (action, chain) = (&Action::new(self, scope, None), self.chain::<BeforeTool>());
            let recording = Recording { action, chain, fields };
            let event = enforced.then(|| recording.event(Decision::Deny)).flatten();
            let entry = recording.entry(Decision::Deny, plugin, "the tool is not on offer");
            let may_repeat = entry.may_repeat && !enforced;
            self.submit(scope, &Entry { hook: HOOK, enforced, may_repeat, event, ..entry })
        };
        let hooks_offer = |name: &str| !is_guarded || self.hooks_would_offer(scope, tool, name);
        if !self.is_offered(tool, input, offered, is_guarded, hooks_offer) {
            let error = ToolError::not_offered(tool.name(), offered.unwrap_or(List::empty()));
            // With no such hook, the model has made the name up.
            let id = is_guarded.then(|| record("", true)).flatten();
            return Err(ToolError::Unknown(error.to_string() + &RecordId::mention(id)));
        }
        let chain = self.chain::<BeforeToolDefinitions>();
        for hook in chain.editors.iter().chain(&chain.guards).filter(|hook| hook.watch_only) {
            let would_offer = |name: &str| self.watcher_would_offer(scope, hook, tool, name);
            if !self.is_offered(tool, input, None, true, would_offer) {
                record(&hook.plugin, false);
            }
        }
        Ok(())
    }

    /// `hooks_offer` tells whether the hooks keep the tool under a name. Unless it `is_guarded`,
    /// only the name that was sent counts.
    fn is_offered(
        &self,
        tool: &Tool,
        input: &Map,
        offered: Option<&List>,
        is_guarded: bool,
        hooks_offer: impl Fn(&str) -> bool,
    ) -> bool {
        let name = tool.name().as_str();
        let as_sent =
            offered.map_or_else(|| hooks_offer(name), |it| names(it).any(|it| it == name));
        let translated =
            is_guarded.then(|| self.0.vocabulary.translate(&View::new(name, input.clone())));
        let ours = match translated.flatten() {
            Some(Translation::Same(ours)) => vec![ours],
            Some(Translation::Parts(parts)) => parts,
            None => Vec::new(),
        };
        let our_names = BTreeSet::from_iter(ours.iter().map(|view| view.name.as_str()));
        match our_names.iter().all(|name| hooks_offer(name)) {
            _ if our_names.is_empty() || offered.is_some() && !as_sent => as_sent,
            // The hooks keep one name and drop the other. If they drop every name that they don't
            // know, the kept name is the one that they chose. Otherwise the dropped name is.
            as_ours if as_ours != as_sent => !hooks_offer(UNKNOWN_TOOL),
            _ => as_sent,
        }
    }

    /// Asks `before_tool_definitions` about `tool` under `name`.
    fn hooks_would_offer(&self, scope: &Scope, tool: &Tool, name: &str) -> bool {
        let (mut offer, scope) = (self.offer_of(tool, name), scope.replay());
        self.emit(&scope.recording(Recorded::Nothing), &mut offer).is_ok()
            && names(&offer.tools).any(|it| it == name)
    }

    /// The same for one hook that only watches.
    fn watcher_would_offer(
        &self,
        scope: &Scope,
        hook: &WiredHook,
        tool: &Tool,
        name: &str,
    ) -> bool {
        let (mut offer, scope) = (self.offer_of(tool, name), scope.replay());
        let spec = self.chain::<BeforeToolDefinitions>().spec;
        let passes = lent(&mut offer, |fields| {
            let call = Call::new(HOOK, scope.context().as_map(), fields);
            let reply = Action::new(self, &scope, None).enter(|| hook.handler.call(&call));
            reply.is_none_or(|reply| {
                reply.status == Status::PROCEED
                    && reply.edits.iter().all(|edit| spec.apply(fields, edit).is_ok())
            })
        });
        passes && names(&offer.tools).any(|it| it == name)
    }

    /// An offer of `tool` under `name`. A plugin's tool is listed with the others, as it is for a model.
    fn offer_of(&self, tool: &Tool, name: &str) -> BeforeToolDefinitions {
        let tools = if *tool.name() == name && self.has_tool(name) {
            self.tools().map(Tool::definition).collect()
        } else {
            List::from(
                [Tool::new(name, tool.description(), tool.parameters().clone()).definition()],
            )
        };
        BeforeToolDefinitions { tools, ..Default::default() }
    }
}

fn names(definitions: &List) -> impl Iterator<Item = &str> {
    definitions.iter().filter_map(|definition: &Value| definition["name"].as_str())
}
