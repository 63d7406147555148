//! Makes one entry of each decision, and gives it to the recorders.
//!
//! Nothing here runs for an action that is allowed and left as it is, unless its event is kept.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_plugin_abi::{Reply, Status};
use praisonai_plugin_api::events::payload::BeforeTool;
use praisonai_plugin_api::{Text, Value, View};

use crate::action::Action;
use crate::chain::{CALL_ID, Chain, SUBJECT, TOOL_INPUT};
use crate::denial::{Denial, DenialKind};
use crate::front::Front;
use crate::record::{Call, Decision, Entry, Event, RecordId, Recorded, Recorder};
use crate::registry::Registry;
use crate::scope::Scope;
use crate::trace::changed_field;

/// How many keys each of the two generations of [`Recent`] holds.
const GENERATION: usize = 1 << 14;

/// A registry's recorders.
#[derive(Default)]
pub(crate) struct Recorders {
    pub(crate) all: Vec<Arc<dyn Recorder>>,
    recent: Mutex<Recent>,
}

/// The latest of the decisions that are made again and again: on each piece of a stream, and on a
/// result in each request that resends it.
#[derive(Default)]
struct Recent {
    newer: HashSet<RecordId>,
    older: HashSet<RecordId>,
}

/// What has happened in an action so far, as far as a later entry needs it.
#[derive(Default)]
pub(crate) struct Trail {
    /// The event's fields before the first edit.
    original: Option<Vec<Value>>,
    /// The plugin that approved last.
    pub(crate) approver: Text,
    /// The rule of the first question.
    pub(crate) question_rule: Text,
    is_event_recorded: bool,
}

/// Records the decisions about one event.
#[derive(Clone, Copy)]
pub(crate) struct Recording<'a> {
    pub(crate) action: &'a Action<'a>,
    pub(crate) chain: &'a Chain,
    pub(crate) fields: &'a [Value],
}

impl Registry {
    /// Whether it has a recorder.
    pub fn is_recording(&self) -> bool {
        !self.0.recorders.all.is_empty()
    }

    /// Records that a front has stopped an action by itself, as when its agent can't take a
    /// plugin's change. `decision` is `Deny` or `Fail`, and `reason` quotes nothing of the action.
    pub fn record_refusal(
        &self,
        scope: &Scope,
        decision: Decision,
        hook: &str,
        call: Option<(&Text, &View)>,
        reason: &str,
    ) -> Option<RecordId> {
        let call = call.map(|(id, sent)| Call { id: id.clone(), sent: sent.clone(), edited: None });
        self.submit(scope, &Entry { call, ..self.entry(scope, hook, decision, "", reason) })
    }

    /// Gives `denial` its record, where it is no hook's reply.
    #[cold]
    pub(crate) fn record_unjudged(
        &self,
        scope: &Scope,
        chain: &Chain,
        fields: &[Value],
        denial: Denial,
    ) -> Denial {
        Recording { action: &Action::new(self, scope, None), chain, fields }.denied(denial, "")
    }

    pub(crate) fn entry<'a>(
        &'a self,
        scope: &'a Scope,
        hook: &'a str,
        decision: Decision,
        plugin: &'a str,
        reason: &'a str,
    ) -> Entry<'a> {
        Entry {
            id: RecordId::unique(),
            context: scope.context(),
            hook,
            plugin,
            decision,
            reason,
            may_quote: false,
            rule: Text::new(),
            enforced: true,
            may_repeat: false,
            retry_after: None,
            changed: Vec::new(),
            call: None,
            event: None,
            registry: self,
        }
    }

    pub(crate) fn submit(&self, scope: &Scope, entry: &Entry<'_>) -> Option<RecordId> {
        let needed = match entry.stops() {
            true if entry.decision == Decision::Fail || entry.retry_after.is_some() => {
                Recorded::Failures
            }
            true => Recorded::Denials,
            false => Recorded::Decisions,
        };
        let recorders = self.0.recorders.all.iter().filter(|_| scope.recorded() >= needed);
        recorders.map(|recorder| recorder.record(entry)).fold(None, Option::or)
    }
}

impl<'a> Recording<'a> {
    /// Keeps the fields as they are before an edit.
    pub(crate) fn keep_original(self) {
        self.action.trail(|trail| _ = trail.original.get_or_insert_with(|| self.fields.to_vec()));
    }

    /// An entry about this event. `reason` is a plugin's own text.
    pub(crate) fn entry(self, decision: Decision, plugin: &'a str, reason: &'a str) -> Entry<'a> {
        let Action { registry, scope, .. } = self.action;
        Entry {
            may_quote: self.chain.is_private() && !reason.is_empty(),
            may_repeat: scope.context().is_replay(),
            call: self.call(),
            ..registry.entry(scope, &self.chain.name, decision, plugin, reason)
        }
    }

    /// An entry of a hook's reply.
    pub(crate) fn reply(self, decision: Decision, plugin: &'a str, reply: &'a Reply) -> Entry<'a> {
        let edits = reply.edits.iter().filter(|_| decision == Decision::Edit);
        let mut changed: Vec<_> = edits.map(|edit| changed_field(self.chain.spec, edit)).collect();
        changed.dedup();
        let reason = if decision == Decision::Edit { "" } else { reply.message.as_str() };
        Entry { changed, rule: rule_of(reply), ..self.entry(decision, plugin, reason) }
    }

    /// Records a decision that did not stop the action. Of a stream, only the first of its kind counts.
    pub(crate) fn submit(self, entry: &Entry<'_>) {
        let Action { registry, scope, .. } = self.action;
        let stream = self.chain.spec.position("stream_id").and_then(|at| self.fields[at].as_str());
        let key = stream.map(|stream| RecordId::of((stream, entry.plugin, entry.decision)));
        if key.is_none_or(|key| registry.0.recorders.recent.lock().insert(key)) {
            registry.submit(scope, entry);
        }
    }

    /// Records a denial, and gives it the id of its record.
    #[cold]
    pub(crate) fn denied(self, denial: Denial, rule: &str) -> Denial {
        let Action { registry, scope, .. } = self.action;
        if !registry.is_recording() {
            return denial;
        }
        let (decision, outcome) = match denial.kind {
            DenialKind::Denied => (Decision::Deny, Decision::Deny),
            DenialKind::Unapproved => (Decision::Deny, Decision::Ask),
            DenialKind::Failed | DenialKind::NotRunning => (Decision::Fail, Decision::Fail),
        };
        let reason = match denial.kind {
            DenialKind::Unapproved => format!("approval was not given: {}", denial.reason),
            DenialKind::NotRunning => format!("the plugins are not running: {}", denial.reason),
            _ => denial.reason.to_string(),
        };
        let mut entry = Entry {
            hook: &denial.hook,
            rule: rule.into(),
            retry_after: denial.retry_after,
            may_repeat: false,
            event: self.event(outcome),
            ..self.entry(decision, &denial.plugin, &reason)
        };
        entry.may_quote &= denial.kind != DenialKind::NotRunning;
        let Some(id) = self.lasting_id(&denial) else {
            let record = registry.submit(scope, &entry);
            return Denial { record, ..denial };
        };
        (entry.id, entry.may_repeat) = (id, scope.context().is_replay());
        if registry.0.recorders.recent.lock().insert(id) || !entry.may_repeat {
            registry.submit(scope, &entry);
        }
        Denial { record: Some(id), ..denial }
    }

    /// Records an event that has passed, unless an earlier entry has it.
    #[cold]
    pub(crate) fn passed(self, is_answered: bool) {
        if let Some(event) =
            self.event(if is_answered { Decision::Answer } else { Decision::Allow })
        {
            self.submit(&Entry { event: Some(event), ..self.entry(Decision::Allow, "", "") });
        }
    }

    /// The whole event, if it is kept and no entry has it yet.
    pub(crate) fn event(self, outcome: Decision) -> Option<Event<'a>> {
        // A request for approval is part of its call's `before_tool`.
        let (chain, known) = match self.chain.spec.approvable {
            true => (self.action.registry.chain::<BeforeTool>(), TOOL_INPUT + 1),
            false => (self.chain, usize::MAX),
        };
        if !chain.keeps_events || self.action.scope.recorded() < Recorded::Everything {
            return None;
        }
        self.action.trail(|trail| {
            let values = trail.original.as_deref().unwrap_or(self.fields).iter().take(known);
            let fields = chain.spec.fields.iter().map(|field| field.name).zip(values).collect();
            let is_first = !std::mem::replace(&mut trail.is_event_recorded, true);
            is_first.then_some(Event { hook: chain.spec, fields, outcome })
        })
    }

    fn call(self) -> Option<Call> {
        let text = |at: usize| self.fields[at].as_text().cloned().unwrap_or_default();
        let input = self.fields.get(TOOL_INPUT).filter(|_| self.chain.holds_call)?.as_object()?;
        let original =
            self.action.trail(|trail| trail.original.as_ref()?[TOOL_INPUT].as_object().cloned());
        let sent = View::new(text(SUBJECT), original.unwrap_or_else(|| input.clone()));
        let edited = (sent.input != *input).then(|| input.clone());
        Some(Call { id: text(CALL_ID), sent, edited })
    }

    /// The gateway puts the denial of a result in its place in every later request, and the
    /// upstream caches a conversation only while its text stays the same. So that id follows from
    /// the call, and comes out alike after a restart and on every replica.
    fn lasting_id(self, denial: &Denial) -> Option<RecordId> {
        let context = self.action.scope.context();
        let (call_id, input) = match self.chain.name.as_str() {
            _ if context.front() != Front::Gateway.name() => return None,
            "after_tool" => (&self.fields[CALL_ID], &self.fields[TOOL_INPUT]),
            "before_message" => (self.fields[0].get("tool_call_id")?, Value::null()),
            _ => return None,
        };
        let owner = (context.tenant(), context.sender(), context.session_id());
        Some(RecordId::of((owner, call_id.to_json(), input.to_json(), denial.to_string())))
    }
}

/// The name that a hook gave to the rule behind its reply.
pub(crate) fn rule_of(reply: &Reply) -> Text {
    // The value of any other reply is an answer.
    let details = matches!(reply.status, Status::DENY | Status::ASK).then_some(&reply.value);
    details.and_then(|details| details["rule"].as_text()).cloned().unwrap_or_default()
}

impl Recorders {
    pub(crate) fn new(all: Vec<Arc<dyn Recorder>>) -> Self {
        Self { all, recent: Mutex::default() }
    }
}

impl Recent {
    /// Returns whether the key is new.
    fn insert(&mut self, key: RecordId) -> bool {
        if self.newer.len() == GENERATION {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key) && !self.older.contains(&key)
    }
}
