//! One event's way through its hooks: editors, then guards, then observers.

use std::slice::Iter;
use std::time::{Duration, Instant};

use praisonai_plugin_abi::{Call, Reply, Status};
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Map, Text, Value};

use crate::action::Action;
use crate::authority::Authority;
use crate::chain::{Chain, SUBJECT, TOOL_INPUT, WiredHook};
use crate::denial::{Denial, DenialKind};
use crate::failure::{host_failure, withhold_cause};
use crate::record::{self, Entry};
use crate::recording::{Recording, rule_of};
use crate::trace::{Decision, Tracing};
use crate::views::Views;

pub(crate) struct Dispatch<'a> {
    action: &'a Action<'a>,
    chain: &'a Chain,
    pub(crate) fields: &'a mut [Value],
    /// Set if the event is about a tool call that goes by more than one name.
    views: Option<Box<Views>>,
    pub(crate) edited: bool,
    /// Whether an editor has approved. An approval of a tool's arguments ends when they change.
    pub(crate) approved: bool,
    /// The least authority whose approval counts.
    pub(crate) approver: Authority,
    /// The first answer, and the plugin that gave it.
    pub(crate) answer: Option<(Text, Value)>,
    /// Each plugin that wants the user asked, and its question.
    pub(crate) questions: Vec<(Text, Text)>,
}

/// A hook that replied, its reply, and how long it took if that was measured.
type Replied<'a> = (&'a WiredHook, Reply, Duration);

impl<'a> Dispatch<'a> {
    #[inline(always)]
    pub(crate) fn new(action: &'a Action<'a>, chain: &'a Chain, fields: &'a mut [Value]) -> Self {
        let views = Views::of(action, chain, fields);
        let (edited, approved, approver) = (false, false, Authority::User);
        let (answer, questions) = (None, Vec::new());
        Self { action, chain, fields, views, edited, approved, approver, answer, questions }
    }

    #[inline(always)]
    pub(crate) fn run_editors(&mut self) -> Result<(), Denial> {
        if self.chain.editors.is_empty() {
            return Ok(());
        }
        self.edit().inspect_err(|_| self.tracing().stopped_before(&self.chain.guards))
    }

    fn edit(&mut self) -> Result<(), Denial> {
        let editors = self.chain.editors.as_slice();
        let (mut rest, mut saw_old_input) = (editors.iter(), &editors[..0]);
        while let Some(replied) = self.next_reply(&mut rest, self.fields, Map::empty()) {
            let applied = self.apply(replied, true);
            if applied.inspect_err(|_| self.tracing().stopped_before(rest.as_slice()))? {
                saw_old_input = &editors[..editors.len() - rest.len() - 1];
            }
        }
        let mut again = saw_old_input.iter().filter(|hook| hook.also_guards);
        again.try_for_each(|hook| self.judge(std::slice::from_ref(hook)))
    }

    #[inline(always)]
    pub(crate) fn run_guards(&mut self) -> Result<(), Denial> {
        self.judge(&self.chain.guards)
    }

    /// Calls hooks for their decisions, and ignores their edits.
    #[inline(always)]
    pub(crate) fn judge(&mut self, hooks: &[WiredHook]) -> Result<(), Denial> {
        let mut rest = hooks.iter();
        while let Some(replied) = self.next_reply(&mut rest, self.fields, Map::empty()) {
            let applied = self.apply(replied, false);
            applied.inspect_err(|_| self.tracing().stopped_before(rest.as_slice()))?;
        }
        Ok(())
    }

    /// Shows observers the final value or, if the action was stopped, why, without its text.
    #[inline(always)]
    pub(crate) fn run_observers(&self, ending: Option<Ending<'_>>) {
        if !self.chain.observers.is_empty() && !self.action.scope.context().is_replay() {
            self.notify(&self.chain.observers, ending);
        }
        if self.chain.keeps_events && ending.is_none() {
            self.recording().passed(self.answer.is_some());
        }
        if self.action.scope.is_traced() {
            self.tracing().unwired();
        }
    }

    /// Calls hooks and ignores their decisions. Failures are logged.
    pub(crate) fn notify(&self, hooks: &[WiredHook], ending: Option<Ending<'_>>) {
        let labels: Vec<_>;
        let (fields, facts) = match ending {
            Some(ending) => {
                let fields = self.chain.spec.fields.iter().zip(&*self.fields);
                labels = fields
                    .map(|(spec, value)| if spec.label { value.clone() } else { Value::Null })
                    .collect();
                (labels.as_slice(), ending.to_facts())
            }
            None if self.edited => (&*self.fields, Map::from([("edited", true)])),
            None => (&*self.fields, Map::new()),
        };
        let mut rest = hooks.iter();
        while let Some((hook, mut reply, elapsed)) = self.next_reply(&mut rest, fields, &facts) {
            if reply.status == Status::FAILED {
                withhold_cause(self.chain, &hook.plugin, &mut reply);
                self.log_failure(hook, &reply);
            }
            self.tracing().replied(hook, &reply, elapsed);
        }
    }

    /// Calls hooks until one replies. This loop is what a dispatch costs.
    #[inline(always)]
    fn next_reply<'h>(
        &self,
        hooks: &mut Iter<'h, WiredHook>,
        fields: &[Value],
        facts: &Map,
    ) -> Option<Replied<'h>> {
        if hooks.len() == 0 {
            return None;
        }
        let context = self.action.scope.context().as_map();
        let call = Call::new(&self.chain.name, context, fields).with_facts(facts);
        if self.views.is_some() || self.action.scope.is_traced() {
            return self.next_reply_in_full(hooks, &call);
        }
        for hook in hooks {
            if is_for(hook, &call)
                && let Some(reply) = hook.handler.call(&call)
            {
                return Some((hook, reply, Duration::ZERO));
            }
        }
        None
    }

    /// The same, with views and tracing.
    #[inline(never)]
    fn next_reply_in_full<'h>(
        &self,
        hooks: &mut Iter<'h, WiredHook>,
        call: &Call<'_>,
    ) -> Option<Replied<'h>> {
        hooks.find_map(|hook| {
            let started = self.action.scope.is_traced().then(Instant::now);
            let called = match &self.views {
                Some(views) => views.call(self.action.registry, hook, call),
                None => is_for(hook, call).then(|| hook.handler.call(call)),
            };
            let elapsed = started.map_or(Duration::ZERO, |started| started.elapsed());
            let decision = match called {
                Some(Some(reply)) => return Some((hook, reply, elapsed)),
                Some(None) => Decision::Proceeded,
                None => Decision::Skipped("its matcher names others"),
            };
            self.tracing().decided(hook, decision, elapsed);
            None
        })
    }

    /// Acts on one hook's reply, and returns whether it changed a tool's arguments.
    #[inline(never)]
    fn apply(&mut self, replied: Replied<'_>, may_edit: bool) -> Result<bool, Denial> {
        let (hook, mut reply, elapsed) = replied;
        if hook.watch_only {
            self.watch((hook, reply, elapsed), may_edit);
            return Ok(false);
        }
        if !may_edit && !reply.edits.is_empty() {
            // An approval was for the edited value.
            if reply.status == Status::APPROVE {
                reply.status = Status::PROCEED;
            }
            reply.edits.clear();
        }
        let changed_input = self.grant(hook, &reply).unwrap_or_else(|cause| {
            reply = host_failure(cause);
            false
        });
        if reply.status == Status::FAILED {
            withhold_cause(self.chain, &hook.plugin, &mut reply);
        }
        if self.action.scope.is_traced() {
            self.tracing().replied(hook, &reply, elapsed);
        }
        let kind = match reply.status {
            Status::DENY => DenialKind::Denied,
            Status::FAILED if !hook.fails_open => DenialKind::Failed,
            Status::FAILED => {
                self.log_failure(hook, &reply);
                return Ok(false);
            }
            _ => return Ok(changed_input),
        };
        let rule = rule_of(&reply);
        let denial = Denial {
            retry_after: reply.value["retry_after_ms"].as_u64().map(Duration::from_millis),
            ends_run: reply.value["ends_run"].as_bool() == Some(true),
            ..Denial::new(kind, &hook.plugin, &self.chain.name, reply.message)
        };
        Err(self.recording().denied(denial, &rule))
    }

    #[cold]
    fn watch(&self, (hook, mut reply, elapsed): Replied<'_>, may_edit: bool) {
        if reply.status == Status::FAILED {
            withhold_cause(self.chain, &hook.plugin, &mut reply);
        }
        self.tracing().replied(hook, &reply, elapsed);
        self.recording().watched(&hook.plugin, &reply, may_edit);
    }

    /// Does what a reply asks, if the hook's role and event permit all of it. Returns whether that
    /// changed a tool's arguments.
    #[inline]
    fn grant(&mut self, hook: &WiredHook, reply: &Reply) -> Result<bool, String> {
        let (spec, is_editor) = (self.chain.spec, hook.role == Role::Editor);
        match reply.status {
            Status::DENY | Status::FAILED => return Ok(false),
            Status::PROCEED | Status::ASK => {}
            Status::ANSWER if is_editor && spec.answerable => {}
            Status::APPROVE if is_editor && (spec.approvable || hook.also_guards) => {}
            Status::ANSWER => return Err("it answered, and this hook takes no answer".into()),
            Status::APPROVE => return Err("it approved, which only on_permission_ask may".into()),
            Status(code) => {
                return Err(format!("its decision ({code}) is unknown; update the host"));
            }
        }
        let changed_input = !reply.edits.is_empty() && self.apply_edits(hook, reply)?;
        match reply.status {
            Status::ASK => {
                if self.questions.is_empty() {
                    self.action.trail(|trail| trail.question_rule = rule_of(reply));
                }
                self.questions.push((hook.plugin.clone(), reply.message.clone()));
            }
            Status::APPROVE if hook.authority < self.approver => tracing::warn!(
                "Plugin '{}' approved, which has no effect: a plugin of the administrator's asks.",
                hook.plugin
            ),
            Status::APPROVE => {
                self.action.trail(|trail| trail.approver = hook.plugin.clone());
                self.approved = true;
            }
            Status::ANSWER if self.answer.is_none() => {
                self.answer = Some((hook.plugin.clone(), reply.value.clone()));
                if self.chain.holds_call {
                    self.record(record::Decision::Answer, hook, reply, true);
                }
            }
            _ => {}
        }
        Ok(changed_input)
    }

    #[inline]
    fn apply_edits(&mut self, hook: &WiredHook, reply: &Reply) -> Result<bool, String> {
        // With `on_error: continue`, keep a copy so that a failed edit can be rolled back.
        let original = (hook.fails_open && reply.edits.len() > 1).then(|| self.fields.to_vec());
        // A hook may set the arguments to what they were. To find that out costs a copy.
        let compares = hook.also_guards || self.chain.keeps_original;
        let old_input = self.fields.get(TOOL_INPUT).filter(|_| compares).cloned();
        if self.chain.keeps_original {
            self.recording().keep_original();
        }
        let spec = self.chain.spec;
        let applied = reply.edits.iter().try_for_each(|edit| spec.apply(self.fields, edit));
        if let (Err(_), Some(original)) = (&applied, original) {
            self.fields.clone_from_slice(&original);
        }
        applied?;
        self.edited = true;
        let sets_input = self.chain.holds_call
            && reply.edits.iter().any(|edit| edit.field as usize == TOOL_INPUT);
        let differs = sets_input && old_input.is_none_or(|old| old != self.fields[TOOL_INPUT]);
        if differs && self.chain.keeps_original {
            self.record(record::Decision::Edit, hook, reply, true);
        }
        let changed_input = if hook.also_guards { differs } else { sets_input };
        if changed_input {
            self.approved = false;
            self.action.note_sent(None);
            self.views = Views::of(self.action, self.chain, self.fields);
        }
        Ok(changed_input)
    }

    #[cold]
    fn log_failure(&self, hook: &WiredHook, reply: &Reply) {
        let (plugin, event, cause) = (&hook.plugin, &self.chain.name, &reply.message);
        tracing::warn!("Plugin '{plugin}' failed in {event}, and the action goes on: {cause}");
        self.record(record::Decision::Fail, hook, reply, false);
    }

    #[cold]
    fn record(&self, decision: record::Decision, hook: &WiredHook, reply: &Reply, enforced: bool) {
        if self.action.registry.is_recording() {
            let recording = self.recording();
            recording.submit(&Entry { enforced, ..recording.reply(decision, &hook.plugin, reply) });
        }
    }

    pub(crate) fn recording(&self) -> Recording<'_> {
        Recording { action: self.action, chain: self.chain, fields: self.fields }
    }

    #[inline]
    pub(crate) fn tracing(&self) -> Tracing<'a> {
        Tracing::new(self.action.scope.tracer(), self.chain)
    }
}

#[inline(always)]
fn is_for(hook: &WiredHook, call: &Call<'_>) -> bool {
    hook.matcher.is_none() || hook.matches(call.field(SUBJECT).as_str().unwrap_or_default())
}
