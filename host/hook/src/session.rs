//! Finds the projects that have a say in an event, and what their plugins want of the agent.

use std::env;

use anyhow::{Context, Result};
use praisonai_host::admit::ProblemKind;
use praisonai_host::admit::Status;
use praisonai_host::api::{List, View};
use praisonai_host::config::{Environment, Origin};
use praisonai_host::dispatch::Front;
use praisonai_host::journal::Recorded;
use praisonai_host::{Builder, PluginManager, Scope, Snapshot, payload};
use praisonai_host_bundle::SessionState;
use praisonai_host_core::config::find_project;
use praisonai_host_journal::heard;

use crate::answer::Judgement;
use crate::dialect::{Abilities, Dialect};
use crate::event::{Action, Event};
use crate::gateway::Gateway;
use crate::judge::Judge;
use crate::{notice, refusal, transcript};

/// An event in its session. Dropping it shuts the plugins down.
pub struct Session<'a> {
    dialect: &'a dyn Dialect,
    event: &'a Event,
    abilities: Abilities,
    gateway: Gateway,
    /// The plugins of the project that the user started the agent in.
    own: PluginManager,
    /// Those of another project, if the event's folder has moved into one.
    visited: Option<PluginManager>,
}

impl<'a> Session<'a> {
    /// Moves the process to the event's folder. Loads nothing.
    pub fn enter(
        dialect: &'a dyn Dialect,
        event: &'a Event,
        gateway: Option<&str>,
        plugins: &dyn Fn() -> Builder,
    ) -> Result<Self> {
        let (started, told) = (Environment::from_process(), dialect.session_dir(event));
        if let Some(dir) = event.working_dir() {
            env::set_current_dir(dir)
                .with_context(|| format!("can't enter the event's folder {dir}"))?;
        }
        let here = Environment::from_process();
        let session = match told {
            Some(dir) => started.with_working_dir(dir),
            None if started != here && find_project(&started).is_some() => started,
            None => here.clone(),
        };
        let has_moved = session != here
            && find_project(&here).is_some_and(|project| Some(project) != find_project(&session));
        let own = plugins().environment(session).build();
        let gateway = match Gateway::of(gateway, || dialect.base_url(event)) {
            Gateway::InUse if has_moved || has_guards_of_its_own(&own)? => Gateway::Possible,
            gateway => gateway,
        };
        Ok(Self {
            abilities: dialect.abilities(event),
            gateway,
            own,
            visited: has_moved.then(|| plugins().environment(here).build()),
            dialect,
            event,
        })
    }

    /// What the plugins want, as far as this agent can be made to do it.
    pub fn judge(&self) -> Result<Judgement> {
        let session_dir = self.own.environment().working_dir().to_owned();
        let implied = self.dialect.implied_calls(self.event, &session_dir);
        let mut judgement = self.consult(&self.own, self.event, &implied, false)?;
        if self.own.snapshot().is_recording() {
            heard::note(&self.own.environment(), self.dialect.profile().name);
        }
        let mut warning = None;
        match &self.visited {
            Some(_) if judgement.objection.is_some() => {}
            Some(visited) if visited.config()?.project_trusted() => {
                let second =
                    self.consult(visited, &edited(self.event, &judgement), &implied, true)?;
                judgement = merged(judgement, second);
            }
            Some(visited) => warning = untrusted(visited),
            None => {}
        }
        // The gateway has made these changes, unless a script hid the call from it.
        if self.gateway == Gateway::InUse && !self.abilities.is_in_script {
            judgement.input = None;
        }
        if self.gateway != Gateway::Absent && !matches!(self.event.action, Action::StartSession) {
            judgement.context = List::new();
        }
        let judgement = self.within_abilities(judgement)?;
        let is_shown = judgement.objection.is_none() && !self.event.is_from_mod();
        let notice = is_shown.then(|| self.notice(warning)).flatten();
        Ok(Judgement { notice, ..judgement })
    }

    fn consult(
        &self,
        manager: &PluginManager,
        event: &Event,
        implied: &[View],
        is_replay: bool,
    ) -> Result<Judgement> {
        let snapshot = manager.load()?;
        let scope = self.scope(manager)?;
        // Where the agent can put a question to its user, it is passed on. Elsewhere it denies.
        let scope = if self.abilities.asks { scope.deferring_questions() } else { scope };
        let judge = |scope: &Scope| {
            Judge { event, snapshot: &snapshot, scope, gateway: self.gateway }.judge(implied)
        };
        if event.is_from_mod() {
            // The agent fires this event too, unless the call is denied here. Then this one counts.
            let judgement = judge(&scope.replay())?;
            if judgement.objection.is_none() || !matches!(event.action, Action::CallTool(_)) {
                return Ok(judgement);
            }
        }
        judge(&if is_replay { scope.replay().recording(Recorded::Everything) } else { scope })
    }

    fn scope(&self, manager: &PluginManager) -> Result<Scope> {
        let working_dir = env::current_dir().context("can't tell the working directory")?;
        let context = manager.context(Front::Hook).with_working_dir(working_dir.to_string_lossy());
        let scope = Scope::new(self.event.describe(context, self.dialect.profile().name));
        let path = self.event.text(&["transcript_path", "transcriptPath"]);
        Ok(SessionState::with_conversation(scope, move || transcript::messages(&path)))
    }

    /// If the agent can't apply a plugin's change, the action is blocked instead.
    fn within_abilities(&self, judgement: Judgement) -> Result<Judgement> {
        let agent = self.dialect.profile().name;
        let deny = |reason: &str| {
            anyhow::Ok(refusal::denied(
                &self.own.snapshot(),
                &self.scope(&self.own)?,
                self.event,
                reason,
            ))
        };
        let objection = match &judgement {
            _ if self.abilities.takes_edits || judgement.objection.is_some() => {
                return Ok(judgement);
            }
            // The old prompt may hold what was to be removed.
            Judgement { prompt: Some(prompt), .. } => {
                format!("{} To go on, send this:\n{prompt}", deny("A plugin changed the prompt.")?)
            }
            Judgement { input: Some(_), .. } => {
                deny(&format!("A plugin changed the arguments, which {agent} can't take."))?
            }
            Judgement { output: Some(_), .. } => {
                deny("A plugin changed the result, which can't be replaced here.")?
            }
            _ => return Ok(judgement),
        };
        Ok(Judgement::objecting(objection))
    }

    /// All warnings are shown as a session starts. Those about trust, with `visited` for another
    /// project, are also shown later to a session that has not seen them.
    fn notice(&self, visited: Option<String>) -> Option<String> {
        let snapshot = self.own.snapshot();
        let problems = &snapshot.inventory().problems;
        let untrusted = problems.iter().filter(|problem| problem.kind == ProblemKind::Untrusted);
        let if_new = |notice: &String| {
            notice::is_new(notice, &self.event.session_id(), &self.own.environment())
        };
        let about_trust =
            || notice::of(untrusted.map(ToString::to_string).chain(visited.clone())).filter(if_new);
        let urgent = match self.event.action {
            Action::SendPrompt(_) | Action::CallTool(_) => return about_trust(),
            Action::StartSession => about_trust(),
            _ if self.abilities.repeats_notice => None,
            _ => return None,
        };
        let problems = problems.iter().map(ToString::to_string);
        let all = notice::of(problems.chain(visited).chain(self.uncalled_guards(&snapshot)))?;
        // A notice that becomes part of the answer is not worth that in every run.
        let is_due = !self.abilities.relays_notice
            || notice::is_new(&all, &notice::today(), &self.own.environment());
        is_due.then_some(all).or(urgent)
    }

    fn uncalled_guards(&self, snapshot: &Snapshot) -> Vec<String> {
        let profile = self.dialect.profile();
        if self.gateway != Gateway::Absent {
            return Vec::new();
        }
        let mut uncalled = snapshot.uncalled_guards(Front::Hook);
        if !profile.has_stop && snapshot.is_guarded::<payload::AfterAgent>() {
            uncalled
                .push(format!("A plugin guards after_agent, which {} never fires.", profile.name));
        }
        uncalled
    }
}

fn untrusted(visited: &PluginManager) -> Option<String> {
    let inventory = visited.discover_plugins().ok()?;
    let problem =
        inventory.problems.iter().find(|problem| problem.kind == ProblemKind::Untrusted)?;
    Some(format!("In {}: {problem}", visited.context(Front::Hook).project_dir()))
}

/// `event` with the changes that the first project's plugins have made.
fn edited(event: &Event, first: &Judgement) -> Event {
    let mut event = event.clone();
    match (&mut event.action, first) {
        (Action::SendPrompt(prompt), Judgement { prompt: Some(new), .. }) => *prompt = new.clone(),
        (Action::CallTool(call), Judgement { input: Some(new), .. }) => call.input = new.clone(),
        (Action::ReturnResult { output, .. }, Judgement { output: Some(new), .. }) => {
            *output = new.clone();
        }
        _ => {}
    }
    event
}

/// A visited project can restrict an action further, and approves nothing by itself.
fn merged(first: Judgement, second: Judgement) -> Judgement {
    let added = second.context.iter().filter(|text| !first.context.contains(text));
    Judgement {
        objection: second.objection,
        question: first.question.or(second.question),
        approved: first.approved && second.approved,
        prompt: second.prompt.or(first.prompt),
        input: second.input.or(first.input),
        output: second.output.or(first.output),
        context: first.context.iter().chain(added).collect(),
        notice: None,
    }
}

/// Whether the project adds to the user's plugins or config. A gateway that was started in another
/// folder has none of that.
fn has_guards_of_its_own(manager: &PluginManager) -> Result<bool> {
    let (config, snapshot) = (manager.config()?, manager.load()?);
    let mut loaded = snapshot.inventory().plugins.iter().filter(|it| it.status == Status::Loaded);
    Ok(config.has_project_config() || loaded.any(|plugin| plugin.origin == Origin::Project))
}
