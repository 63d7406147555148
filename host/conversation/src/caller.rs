//! On whose behalf one request's events fire, and through which plugins.

use std::borrow::Cow;
use std::sync::Arc;

use praisonai_host::journal::{Decision, RecordId};
use praisonai_host::payload::{AfterAgent, AfterMessage, BeforeToolDefinitions};
use praisonai_host::{Denial, Scope, Snapshot};
use praisonai_plugin_api::{List, Text, View};

use crate::json::items;
use crate::parts;

/// The plugins and the scope of one request.
#[derive(Clone)]
pub struct Caller {
    /// The plugins.
    pub snapshot: Arc<Snapshot>,
    /// What their hooks fire within.
    pub scope: Scope,
    /// The name of the API that the client speaks. Without one, `message_received` does not fire.
    pub platform: &'static str,
    /// Whether a coding agent asks for its own ends, as for a title or a summary, and so starts no run.
    pub is_errand: bool,
}

impl Caller {
    /// The scope for the hooks of a run. Guards still judge an errand, which may quote the prompt.
    pub fn run_scope<'a>(&self, scope: &'a Scope) -> Cow<'a, Scope> {
        if self.is_errand { Cow::Owned(scope.replay()) } else { Cow::Borrowed(scope) }
    }

    /// Records a denial that is the gateway's own, and returns its message.
    pub fn deny(&self, hook: &str, call: Option<(&Text, &View)>, reason: &str) -> String {
        let id = self.snapshot.record_refusal(&self.scope, Decision::Deny, hook, call, reason);
        format!("Denied, because {reason}.{}", RecordId::mention(id))
    }

    /// Fires `before_tool_definitions`, and returns the tools to offer. If it is denied, none are.
    pub fn offer(&self, model: &Text, tools: List) -> List {
        let mut offer = BeforeToolDefinitions { model: model.clone(), tools };
        let passes = !offer.tools.is_empty() && self.snapshot.emit(&self.scope, &mut offer).is_ok();
        if passes { offer.tools } else { List::new() }
    }

    /// Whether a hook that follows `after_llm` can change or stop a reply.
    pub fn guards_replies(&self) -> bool {
        self.snapshot.is_guarded::<AfterMessage>() || self.snapshot.is_guarded::<AfterAgent>()
    }

    /// Fires `after_message` for a reply, and returns its text and its calls.
    pub fn after_message(&self, text: Text, calls: List) -> Result<(Text, List), Denial> {
        if !self.snapshot.has_hooks::<AfterMessage>() {
            return Ok((text, calls));
        }
        let mut reply = AfterMessage { message: parts::reply(text, calls) };
        self.snapshot.emit(&self.scope, &mut reply)?;
        let calls = items(&reply.message["tool_calls"]).iter().collect();
        Ok((parts::join(&reply.message["content"], ""), calls))
    }

    /// Who sent the request.
    pub fn sender(&self) -> Text {
        self.scope.context().sender().into()
    }
}
