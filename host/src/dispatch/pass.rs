//! One event's way through its hooks: editors, then guards, then observers.

use std::slice::Iter;
use std::time::{Duration, Instant};

use praisonai_plugin_abi::{Call, Reply, Status};
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Map, Text, Value};

use super::trace::changed_field;
use super::{Decision, Denial, DenialKind, Question, Scope, Step};
use crate::bundle::run::model;
use crate::snapshot::{Chain, Wired};

pub(super) struct Pass<'a> {
    chain: &'a Chain,
    scope: &'a Scope,
    pub(super) fields: &'a mut [Value],
    pub(super) edited: bool,
    pub(super) approved: bool,
    /// The arguments for which a bundle's handler gave its approval before any was asked for.
    pub(super) approved_input: Option<Value>,
    /// The first answer, and the plugin that gave it.
    pub(super) answer: Option<(Text, Value)>,
    /// Each plugin that wants the user asked, and its question.
    pub(super) questions: Vec<(Text, Text)>,
}

/// A hook that wants something, what it wants, and how long it took if that was measured.
type Wish<'a> = (&'a Wired, Reply, Duration);

impl<'a> Pass<'a> {
    #[inline]
    pub(super) fn new(chain: &'a Chain, scope: &'a Scope, fields: &'a mut [Value]) -> Self {
        Self {
            chain,
            scope,
            fields,
            edited: false,
            approved: false,
            approved_input: None,
            answer: None,
            questions: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn edit(&mut self) -> Result<(), Denial> {
        let has_none = self.chain.editors.is_empty() && self.chain.scripts.is_empty();
        if has_none { Ok(()) } else { self.run_editors() }
    }

    fn run_editors(&mut self) -> Result<(), Denial> {
        let chain = self.chain;
        let edited = self.consult(&chain.editors, true).and_then(|()| self.run_scripts());
        edited.inspect_err(|_| self.skip(&chain.guards))
    }

    #[inline(always)]
    pub(super) fn guard(&mut self) -> Result<(), Denial> {
        self.consult(&self.chain.guards, false)
    }

    /// A bundle's handler both edits and judges. So if one rewrites a tool's input, those before
    /// it, which judged the old input, judge once more.
    #[inline]
    fn run_scripts(&mut self) -> Result<(), Denial> {
        if self.chain.scripts.is_empty() {
            return Ok(());
        }
        model::lend(self.scope.hook_model.as_ref(), || self.consult_scripts())
    }

    fn consult_scripts(&mut self) -> Result<(), Denial> {
        let scripts = self.chain.scripts.as_slice();
        let input = self.chain.spec.position("tool_input");
        let mut stale = &scripts[..0];
        for (index, script) in scripts.iter().enumerate() {
            let before = input.map(|input| self.fields[input].clone());
            self.consult(std::slice::from_ref(script), true)
                .inspect_err(|_| self.skip(&scripts[index + 1..]))?;
            if before.as_ref() != input.map(|input| &self.fields[input]) {
                stale = &scripts[..index];
            }
        }
        self.consult(stale, false)
    }

    /// Puts the hooks' questions, if they have any, to the user.
    #[inline(always)]
    pub(super) fn ask(&mut self) -> Result<(), Denial> {
        if self.questions.is_empty() { Ok(()) } else { self.ask_user(&self.asked(), None) }
    }

    #[cold]
    pub(super) fn ask_user(&self, reason: &str, call: Option<(&Text, &Map)>) -> Result<(), Denial> {
        let hook = &self.chain.name;
        if self.scope.approves(&Question { hook, reason, call }) {
            return Ok(());
        }
        let asker = self.questions.first().map_or(Text::empty(), |(plugin, _)| plugin);
        Err(Denial::new(DenialKind::Unapproved, asker, hook, reason))
    }

    /// The questions, as one text.
    pub(super) fn asked(&self) -> String {
        let questions = self
            .questions
            .iter()
            .map(|(plugin, question)| format!("plugin '{plugin}' asks: {question}"));
        questions.collect::<Vec<_>>().join("; ")
    }

    /// Shows observers the final value or, if the action was stopped, why, without its text.
    #[inline(always)]
    pub(super) fn observe(&mut self, ending: Option<Ending<'_>>) {
        if !self.chain.observers.is_empty() && !self.scope.context().is_replay() {
            self.tell(&self.chain.observers, ending);
        }
        if self.scope.is_traced() {
            self.trace_unwired();
        }
    }

    #[cold]
    pub(super) fn stop(&mut self, denial: &Denial) {
        self.observe(Some(denial.ending()));
    }

    #[cold]
    fn trace_unwired(&self) {
        for (plugin, role, reason) in &self.chain.skipped {
            self.trace(plugin, *role, Decision::Skipped(reason), Vec::new(), Duration::ZERO);
        }
    }

    /// Calls hooks whose wishes count for nothing.
    pub(super) fn tell(&self, hooks: &[Wired], ending: Option<Ending<'_>>) {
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
        let mut hooks = hooks.iter();
        while let Some((hook, reply, elapsed)) = self.next_wish(&mut hooks, fields, &facts) {
            if reply.status == Status::FAILED {
                self.log_failure(hook, &reply);
            }
            self.trace(&hook.plugin, hook.role, Decision::of(&reply), Vec::new(), elapsed);
        }
    }

    #[inline(always)]
    fn consult(&mut self, hooks: &[Wired], may_edit: bool) -> Result<(), Denial> {
        let mut hooks = hooks.iter();
        while let Some(wish) = self.next_wish(&mut hooks, self.fields, Map::empty()) {
            self.settle(wish, may_edit).inspect_err(|_| self.skip(hooks.as_slice()))?;
        }
        Ok(())
    }

    /// Calls hooks until one wants something. This loop is what a dispatch costs.
    #[inline(always)]
    fn next_wish<'h>(
        &self,
        hooks: &mut Iter<'h, Wired>,
        fields: &[Value],
        facts: &Map,
    ) -> Option<Wish<'h>> {
        if hooks.len() == 0 {
            return None;
        }
        let call =
            Call::new(&self.chain.name, self.scope.context().as_map(), fields).with_facts(facts);
        if self.scope.is_traced() {
            return self.next_wish_traced(hooks, &call);
        }
        for hook in hooks {
            if concerns(hook, &call)
                && let Some(reply) = hook.handler.call(&call)
            {
                return Some((hook, reply, Duration::ZERO));
            }
        }
        None
    }

    #[cold]
    fn next_wish_traced<'h>(
        &self,
        hooks: &mut Iter<'h, Wired>,
        call: &Call<'_>,
    ) -> Option<Wish<'h>> {
        hooks.find_map(|hook| {
            let started = Instant::now();
            let decision = match concerns(hook, call).then(|| hook.handler.call(call)) {
                Some(Some(reply)) => return Some((hook, reply, started.elapsed())),
                Some(None) => Decision::Proceeded,
                None => Decision::Skipped("its matcher names others"),
            };
            self.trace(&hook.plugin, hook.role, decision, Vec::new(), started.elapsed());
            None
        })
    }

    /// Acts on one hook's reply.
    #[inline(never)]
    fn settle(
        &mut self,
        (hook, mut reply, elapsed): Wish<'_>,
        may_edit: bool,
    ) -> Result<(), Denial> {
        if !may_edit && !reply.edits.is_empty() {
            // An approval was for the edited value.
            if reply.status == Status::APPROVE {
                reply.status = Status::PROCEED;
            }
            reply.edits.clear();
        }
        if let Err(cause) = self.grant(hook, &reply) {
            reply = Reply::failed(cause);
        }
        if reply.status == Status::FAILED && !hook.fails_open {
            self.silence_panic(hook, &mut reply);
        }
        if self.scope.is_traced() {
            let changed = reply.edits.iter().map(|edit| changed_field(self.chain.spec, edit));
            let applied = changed.filter(|_| reply.status != Status::DENY).collect();
            self.trace(&hook.plugin, hook.role, Decision::of(&reply), applied, elapsed);
        }
        let kind = match reply.status {
            Status::DENY => DenialKind::Denied,
            Status::FAILED if !hook.fails_open => DenialKind::Failed,
            Status::FAILED => {
                self.log_failure(hook, &reply);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let retry_after = reply.value["retry_after_ms"].as_u64().map(Duration::from_millis);
        Err(Denial {
            retry_after,
            ends_run: reply.value["ends_run"].as_bool() == Some(true),
            ..Denial::new(kind, &hook.plugin, &self.chain.name, reply.message)
        })
    }

    /// Does what a reply asks, if the hook's role and event permit all of it.
    #[inline]
    fn grant(&mut self, hook: &Wired, reply: &Reply) -> Result<(), String> {
        let (spec, is_editor) = (self.chain.spec, hook.role == Role::Editor);
        match reply.status {
            Status::DENY | Status::FAILED => return Ok(()),
            Status::PROCEED | Status::ASK => {}
            Status::ANSWER if is_editor && spec.answerable => {}
            Status::APPROVE if is_editor && spec.approvable || hook.is_script => {}
            Status::ANSWER => return Err("it answered, and this hook takes no answer".into()),
            Status::APPROVE => return Err("it approved, which only on_permission_ask may".into()),
            Status(code) => {
                return Err(format!("its decision ({code}) is unknown; update the host"));
            }
        }
        // Only where a failure lets the action go on could anyone see half of the edits.
        let untouched = (hook.fails_open && reply.edits.len() > 1).then(|| self.fields.to_vec());
        let applied = reply.edits.iter().try_for_each(|edit| spec.apply(self.fields, edit));
        if let (Err(_), Some(untouched)) = (&applied, untouched) {
            self.fields.clone_from_slice(&untouched);
        }
        applied?;
        self.edited |= !reply.edits.is_empty();
        match reply.status {
            Status::ASK => self.questions.push((hook.plugin.clone(), reply.message.clone())),
            Status::APPROVE if spec.approvable => self.approved = true,
            Status::APPROVE => {
                self.approved_input = spec.position("tool_input").map(|at| self.fields[at].clone());
            }
            Status::ANSWER if self.answer.is_none() => {
                self.answer = Some((hook.plugin.clone(), reply.value.clone()))
            }
            _ => {}
        }
        Ok(())
    }

    /// A panic's message may quote the very text that the denial withholds, as that of `unwrap`
    /// does, and a denial is shown to the user, the model and observers. Its place is kept.
    #[cold]
    fn silence_panic(&self, hook: &Wired, reply: &mut Reply) {
        let Chain { name: event, spec, .. } = self.chain;
        if (spec.conversation || spec.position("tool_output").is_some())
            && let Some((place, _)) = reply.message.split_once(": ")
            && place.starts_with("panicked")
        {
            tracing::debug!("Plugin '{}' failed in {event}: {}", hook.plugin, reply.message);
            reply.message = format!("{place}; log at debug level to see why").into();
        }
    }

    #[cold]
    fn log_failure(&self, hook: &Wired, reply: &Reply) {
        let (plugin, event) = (&hook.plugin, &self.chain.name);
        // A panic's message may well quote what the hook was reading.
        let withheld = self.chain.spec.conversation && !tracing::enabled!(tracing::Level::DEBUG);
        let cause = if withheld { "log at debug level to see why" } else { &reply.message };
        tracing::warn!("Plugin '{plugin}' failed in {event}, and the action goes on: {cause}");
    }

    #[cold]
    pub(super) fn skip(&self, hooks: &[Wired]) {
        for hook in hooks {
            let decision = Decision::Skipped("the action was stopped before its turn");
            self.trace(&hook.plugin, hook.role, decision, Vec::new(), Duration::ZERO);
        }
    }

    fn trace(
        &self,
        plugin: &str,
        role: Role,
        decision: Decision<'_>,
        changed: Vec<String>,
        elapsed: Duration,
    ) {
        if let Some(tracer) = &self.scope.tracer {
            let decision =
                if self.chain.spec.conversation { decision.discreet() } else { decision };
            tracer(&Step { hook: &self.chain.name, plugin, role, decision, changed, elapsed });
        }
    }
}

#[inline(always)]
fn concerns(hook: &Wired, call: &Call<'_>) -> bool {
    hook.matcher
        .as_ref()
        .is_none_or(|matcher| matcher.matches(call.field(0).as_str().unwrap_or_default()))
}
