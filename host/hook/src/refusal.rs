//! Records the actions that the hook itself blocks. Those that a plugin denies, the runtime records.

use praisonai_host::api::{Map, View};
use praisonai_host::dispatch::Front;
use praisonai_host::journal::{Decision, RecordId};
use praisonai_host::{PluginManager, Registry, Scope};
use praisonai_host_journal::heard;

use crate::agent::Agent;
use crate::event::{Action, Event};

/// Records that `event` is denied for `reason`, and returns the reason with the record's id.
pub fn denied(registry: &Registry, scope: &Scope, event: &Event, reason: &str) -> String {
    let call = event.action.call().map(|call| (&event.call_id, call));
    let id = registry.record_refusal(scope, Decision::Deny, event.action.hook(), call, reason);
    format!("{reason}{}", RecordId::mention(id))
}

/// Records that the plugins gave no decision. `has_gateway` says that one may have edited the call.
pub fn failed(
    manager: &PluginManager,
    heard: Option<&(Agent, Event)>,
    has_gateway: bool,
    reason: &str,
) -> Option<RecordId> {
    let event = heard.map(|(_, event)| event);
    // An edited call may hold private values, which only the plugin that put them in could hide.
    let call = event.and_then(|event| match &event.action {
        Action::CallTool(call) if !has_gateway => Some((&event.call_id, call.clone())),
        action => Some((&event.call_id, View::new(&action.call()?.name, Map::new()))),
    });
    let (call, hook) =
        (call.as_ref().map(|(id, call)| (*id, call)), event.map_or("", |it| it.action.hook()));
    let (registry, mut context) = (manager.without_plugins(), manager.context(Front::Hook));
    if let Some((agent, event)) = heard {
        context = event.describe(context, agent.name());
        if registry.is_recording() {
            heard::note(&manager.environment(), agent.name());
        }
    }
    registry.record_refusal(&Scope::new(context), Decision::Fail, hook, call, reason)
}
