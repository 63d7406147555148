//! Gets approval for an action: from a plugin, or else from the user.

use praisonai_plugin_api::events::Payload;
use praisonai_plugin_api::events::payload::{BeforeTool, OnPermissionAsk};
use praisonai_plugin_api::{Map, Text};

use crate::action::Action;
use crate::denial::{Denial, DenialKind};
use crate::dispatch::Dispatch;
use crate::record::{Decision, Entry, Recorded};
use crate::recording::Recording;
use crate::registry::Registry;
use crate::scope::{Question, Scope};

/// What the plugins say to a request for approval that they do not deny.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// A plugin approved it, and none wants the user asked.
    Approved,
    /// The user has to decide.
    AskUser,
}

/// Why the user has to be asked.
pub(crate) struct Asking {
    /// The first plugin that asks; empty if only the tool's own flag does.
    plugin: Text,
    hook: Text,
    pub(crate) reason: Text,
}

impl Registry {
    /// Answers another agent that is about to ask its user about a call. The hooks of `before_tool`
    /// judge the call again, as a replay, since a plugin that approves must know who has asked.
    pub fn request_permission(
        &self,
        scope: &Scope,
        tool_name: Text,
        call_id: Text,
        tool_input: Map,
        reason: Text,
    ) -> Result<Permission, Denial> {
        let request =
            OnPermissionAsk { tool_name, call_id, tool_input, reason, ..Default::default() };
        let OnPermissionAsk { tool_name, call_id, tool_input, .. } = request.clone();
        let mut fields = BeforeTool { tool_name, call_id, tool_input, ..Default::default() }.lend();
        let (replay, chain) = (scope.replay(), self.chain::<BeforeTool>());
        self.check_running("on_permission_ask")
            .map_err(|denial| self.record_unjudged(scope, chain, &fields, denial))?;
        let action = Action::new(self, &replay, Some(&request.call_id));
        let mut guards = Dispatch::new(&action, chain, &mut fields);
        action.enter(|| guards.judge(&chain.editors).and_then(|()| guards.run_guards()))?;
        guards.judge_unaliased(&action)?;
        // The agent has its own reasons to ask, which only `on_permission_ask` may answer.
        guards.approved = false;

        // If a plugin asks about this call, `before_tool` has led to all of this once already.
        let news =
            if guards.questions.is_empty() { Recorded::Decisions } else { Recorded::Denials };
        let scope = &scope.clone().recording(news.min(scope.recorded()));
        let action = Action::new(self, scope, Some(&request.call_id));
        let pass_on = |asking: &Asking, recording: Recording<'_>| {
            // The agent's own question is no decision of ours.
            if !asking.plugin.is_empty() {
                asking.record(recording);
            }
            Ok(())
        };
        let asking =
            action.enter(|| consult_plugins(&action, &guards, request.clone(), pass_on))?;
        Ok(if asking.is_some() { Permission::AskUser } else { Permission::Approved })
    }
}

/// Gets approval for a call that has passed `guards`. Returns the question, if the scope leaves it
/// for another agent to ask.
pub(crate) fn approve_call(
    action: &Action<'_>,
    guards: &Dispatch<'_>,
    request: OnPermissionAsk,
) -> Result<Option<Text>, Denial> {
    let (scope, call) = (action.scope, (request.tool_name.clone(), request.tool_input.clone()));
    let asking = consult_plugins(action, guards, request, |asking, recording| {
        if scope.defers_questions() {
            asking.record(recording);
            return Ok(());
        }
        asking.ask_user(recording, Some((&call.0, &call.1)))
    })?;
    Ok(asking.filter(|_| scope.defers_questions()).map(|asking| asking.reason))
}

/// Fires `on_permission_ask`. Unless a plugin approves and none asks, `ask` gets the question.
fn consult_plugins(
    action: &Action<'_>,
    guards: &Dispatch<'_>,
    mut request: OnPermissionAsk,
    ask: impl FnOnce(&Asking, Recording<'_>) -> Result<(), Denial>,
) -> Result<Option<Asking>, Denial> {
    let mut asking = Asking::of(guards, "before_tool");
    if guards.questions.is_empty() {
        asking.reason = request.reason.clone();
    }
    request.reason = asking.reason.clone();
    request.asked_by = guards.questions.iter().map(|(plugin, _)| plugin).collect();

    let mut fields = request.lend();
    let mut hooks = Dispatch::new(action, action.registry.chain::<OnPermissionAsk>(), &mut fields);
    // An approval that came before any was asked for answers no plugin's question.
    hooks.approved = guards.approved && guards.questions.is_empty();
    let askers = action.registry.chain::<BeforeTool>().hooks();
    let askers = askers.filter(|hook| guards.questions.iter().any(|(it, _)| *it == hook.plugin));
    hooks.approver = askers.map(|hook| hook.authority).max().unwrap_or_default();
    let decided = hooks.run_editors().and_then(|()| hooks.run_guards()).and_then(|()| {
        if !hooks.questions.is_empty() {
            let more = Asking::of(&hooks, "on_permission_ask");
            asking =
                Asking { reason: format!("{}; {}", asking.reason, more.reason).into(), ..more };
        } else if hooks.approved {
            let (recording, approver) = (hooks.recording(), action.trail(|it| it.approver.clone()));
            recording.submit(&recording.entry(Decision::Approve, &approver, &asking.reason));
            return Ok(None);
        }
        ask(&asking, hooks.recording()).map(|()| Some(asking))
    });
    hooks.run_observers(decided.as_ref().err().map(Denial::ending));
    decided
}

impl Asking {
    /// The questions of an event's hooks, as one.
    pub(crate) fn of(hooks: &Dispatch<'_>, hook: &str) -> Self {
        let questions = hooks.questions.iter();
        let questions = questions.map(|(plugin, asked)| format!("plugin '{plugin}' asks: {asked}"));
        Self {
            plugin: hooks.questions.first().map(|(plugin, _)| plugin.clone()).unwrap_or_default(),
            hook: hook.into(),
            reason: Vec::from_iter(questions).join("; ").into(),
        }
    }

    #[cold]
    pub(crate) fn ask_user(
        &self,
        recording: Recording<'_>,
        call: Option<(&Text, &Map)>,
    ) -> Result<(), Denial> {
        let Self { plugin, hook, reason } = self;
        let scope = recording.action.scope;
        let own_call = call.filter(|_| plugin.is_empty());
        if let Some(reason) =
            own_call.and_then(|(tool, input)| scope.standing_approval(tool, input))
        {
            let approval = self.entry(recording, Decision::Approve);
            recording.submit(&Entry { reason, may_quote: false, ..approval });
            return Ok(());
        }
        if scope.has_user() {
            self.record(recording);
        }
        if scope.approves(&Question { hook, reason, asked_by: plugin, call }) {
            let approval = self.entry(recording, Decision::Approve);
            recording.submit(&Entry { reason: "the user approved", may_quote: false, ..approval });
            return Ok(());
        }
        let rule = recording.action.trail(|trail| trail.question_rule.clone());
        Err(recording.denied(Denial::new(DenialKind::Unapproved, plugin, hook, reason), &rule))
    }

    /// Records that the user is being asked.
    fn record(&self, recording: Recording<'_>) {
        let event = recording.event(Decision::Ask);
        recording.submit(&Entry { event, ..self.entry(recording, Decision::Ask) });
    }

    fn entry<'a>(&'a self, recording: Recording<'a>, decision: Decision) -> Entry<'a> {
        let rule = recording.action.trail(|trail| trail.question_rule.clone());
        Entry { hook: &self.hook, rule, ..recording.entry(decision, &self.plugin, &self.reason) }
    }
}
