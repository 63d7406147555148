//! Fires one recorded event, and compares what is decided with what was.

use std::sync::Arc;

use anyhow::Result;
use praisonai_host_journal::CallSummary;
use praisonai_host_runtime::record::Decision;
use praisonai_host_runtime::{Scope, Tool};
use praisonai_host_tools::{Folders, Translation, Vocabulary};
use praisonai_plugin_api::events::payload::{AfterTool, BeforeAgent, UserPromptSubmit};
use praisonai_plugin_api::{Map, Text, Value, View};
use praisonai_scanner::mask_secrets;

use crate::event::{Call, Event, Origin};
use crate::notes::{Noted, Notes};
use crate::projects::Plugins;
use crate::report::{Difference, Listener, Totals, Update};
use crate::verdict::Verdict;

const BEFORE_TOOL: &str = "before_tool";

/// What is decided about a call today, and its final arguments if it is let through.
pub(crate) type Admission = (Noted, Option<Map>);

/// One recorded event on its way through today's plugins.
pub(crate) struct Trial<'a> {
    pub event: &'a Event,
    pub plugins: &'a Plugins,
    pub scope: &'a Scope,
    pub notes: &'a Arc<Notes>,
    pub totals: &'a mut Totals,
    pub listener: Listener<'a>,
}

/// What one hook is fired about, and what was decided then.
struct Subject<'a> {
    hook: &'a str,
    call: Option<(&'a str, &'a View)>,
    was: &'a Verdict,
}

/// Shows a call to the plugins.
pub(crate) fn admit(call: &Call, plugins: &Plugins, scope: &Scope, notes: &Notes) -> Admission {
    let (snapshot, View { name, input }) = (&plugins.snapshot, &call.sent);
    // Only the journal tells whether a tool's own need for approval was met, so only there does
    // it count.
    let is_ours = matches!(call.origin, Origin::Journal { .. })
        && matches!(scope.context().front(), "agent" | "call" | "mcp");
    let provided = is_ours.then(|| snapshot.tool(name).ok().cloned()).flatten();
    let tool = provided.unwrap_or_else(|| Tool::new(name, "", Value::Null));
    let admitted = snapshot.admit_tool(scope, &tool, call.id.clone(), input.clone());
    let mut now = notes.take();
    // Not every refusal has a record: arguments that miss the schema have none.
    if let (Err(error), false) = (&admitted, now.verdict.holds_back()) {
        let message = error.to_string();
        let refusal = || Verdict::new(Decision::Deny, "", &message);
        now.verdict.add(Verdict::of_message(&message).unwrap_or_else(refusal));
    }
    (now, admitted.ok().map(|call| call.hand_over()))
}

impl Trial<'_> {
    pub fn call(&mut self, call: &Call, (mut now, mut input): Admission) -> Result<()> {
        let Verdict { decision, plugin, .. } = &now.verdict;
        if *decision == Decision::Deny && self.plugins.is_stateful(plugin, BEFORE_TOOL) {
            // It may only miss what it had stored, such as a label's value. Behind a gateway such
            // work counts as done, so the call then reaches the other guards.
            let context = self.scope.context().clone().with_gateway_passed(true);
            let scope = self.scope.clone().with_context(context);
            (now, input) = admit(call, self.plugins, &scope, self.notes);
        }
        self.totals.calls += 1;
        let (was, stops) = (&self.event.was, now.verdict.holds_back());
        // The hook saw the call that a script had computed, and the recording does not have that.
        if was.holds_back() && !now.verdict.has_same_effect(was) && is_unreadable_script(call) {
            now.hindered = Some(was.plugin.clone());
        }
        let subject = Subject { hook: BEFORE_TOOL, call: Some((&call.id, &call.sent)), was };
        let has_other_edit = match (&call.origin, &input) {
            (Origin::Journal { edited: Some(edited) }, Some(input)) => edited != input,
            _ => false,
        };
        self.compare(&subject, now, has_other_edit)?;

        let is_heard = !stops && self.plugins.snapshot.has_hooks::<AfterTool>();
        let Some((output, is_error)) = call.result.as_ref().filter(|_| is_heard) else {
            return Ok(());
        };
        let (output, notes) = (Value::from(text_of(output)), self.notes);
        let mut result = AfterTool {
            tool_name: call.sent.name.clone(),
            call_id: call.id.clone(),
            tool_input: input.unwrap_or_else(|| call.sent.input.clone()),
            tool_output: output.clone(),
            is_error: *is_error,
            ..Default::default()
        };
        _ = self.plugins.snapshot.emit(&notes.tracing_edits(self.scope), &mut result);
        if result.tool_output != output {
            notes.confirm_edit();
        }
        self.compare_fired(&Subject { hook: "after_tool", was: &Verdict::default(), ..subject })
    }

    pub fn prompt(&mut self, json: &str) -> Result<()> {
        let snapshot = &self.plugins.snapshot;
        if !snapshot.has_hooks::<UserPromptSubmit>() && !snapshot.has_hooks::<BeforeAgent>() {
            return Ok(());
        }
        let (text, scope) = (text_of(json), &self.notes.tracing_edits(self.scope));
        let mut typed = UserPromptSubmit { text: text.clone(), ..Default::default() };
        if snapshot.emit(scope, &mut typed).is_ok() {
            let mut run = BeforeAgent { prompt: typed.text, ..Default::default() };
            if snapshot.emit(scope, &mut run).is_ok() && run.prompt != text {
                self.notes.confirm_edit();
            }
        }
        let was = &self.event.was;
        self.compare_fired(&Subject { hook: "user_prompt_submit", call: None, was })
    }

    pub fn other(&mut self, hook: &str, fields: &Map) -> Result<()> {
        let Event { file, line, was, .. } = self.event;
        let (notes, mut edited) = (self.notes, fields.clone());
        let scope = notes.tracing_edits(self.scope);
        if let Err(cause) = self.plugins.snapshot.emit_named(&scope, hook, &mut edited) {
            self.totals.damaged_lines += 1;
            return (self.listener)(Update::Warning(&format!(
                "{file}:{line} is left out: {cause}"
            )));
        }
        // The journal has such an edit only if a plugin that was watching would have made it.
        if was.decision == Decision::Edit && edited != *fields {
            notes.confirm_edit();
        }
        let input = fields["tool_input"].as_object().cloned();
        let sent = input.map(|input| View::new(fields["tool_name"].to_text(), input));
        let call = fields["call_id"].as_str().zip(sent.as_ref());
        self.compare_fired(&Subject { hook, call, was })
    }

    fn compare_fired(&mut self, subject: &Subject<'_>) -> Result<()> {
        self.totals.other_events += 1;
        self.compare(subject, self.notes.take(), false)
    }

    fn compare(&mut self, subject: &Subject<'_>, now: Noted, has_other_edit: bool) -> Result<()> {
        let (Noted { verdict: now, hindered, .. }, was) = (now, subject.was);
        let is_same = now.has_same_effect(was) && !has_other_edit;
        let unrepeatable = || {
            let is_milder = !now.holds_back() && (was.holds_back() || now.decision <= was.decision);
            let is_lacking = !is_same && is_milder && self.lacks_state(&was.plugin, subject.hook);
            is_lacking.then(|| was.plugin.clone())
        };
        if let Some(plugin) = hindered.or_else(unrepeatable) {
            *self.totals.not_compared.entry(plugin).or_default() += 1;
        } else if is_same {
        } else if self.event.was_refused {
            self.totals.already_refused += u64::from(now.holds_back());
        } else {
            return self.report(subject, now);
        }
        Ok(())
    }

    /// Whether a plugin that is still loaded can't make its decision again in a replay.
    fn lacks_state(&self, plugin: &str, hook: &str) -> bool {
        self.plugins.is_stateful(plugin, hook)
            || self.plugins.skipped_bundles.iter().any(|name| name == plugin)
    }

    fn report(&mut self, subject: &Subject<'_>, now: Verdict) -> Result<()> {
        let Event { session, time, file, line, .. } = self.event;
        let masked = |verdict: &Verdict| {
            // The id of its record would put each denial in a group of its own.
            let reason =
                verdict.reason.rsplit_once(" (record ").map_or(&*verdict.reason, |it| it.0);
            let reason = reason
                .strip_prefix(&format!("plugin '{}' asks: ", verdict.plugin))
                .unwrap_or(reason);
            Verdict { reason: mask_secrets(reason).into(), ..verdict.clone() }
        };
        let summary = subject.call.map(|(_, sent)| summary_of(sent, &session.working_dir));
        let CallSummary { command, paths, .. } = summary.unwrap_or_default();
        let difference = Difference {
            time: *time,
            file,
            line: *line,
            agent: &session.agent,
            session_id: &session.id,
            working_dir: &session.working_dir,
            hook: subject.hook,
            tool: subject.call.map_or("", |(_, sent)| &sent.name),
            call_id: subject.call.map_or("", |(id, _)| id),
            command,
            paths,
            was: masked(subject.was),
            now: masked(&now),
        };
        self.totals.add(&difference);
        (self.listener)(Update::Difference(&difference))
    }
}

fn is_unreadable_script(call: &Call) -> bool {
    let folders = Folders { working: "", home: "" };
    matches!(call.origin, Origin::Conversation)
        && call.sent.name == "exec"
        && Vocabulary::default().effects(&call.sent, &folders).is_opaque
}

fn summary_of(sent: &View, working: &str) -> CallSummary {
    let vocabulary = Vocabulary::default();
    let views = match vocabulary.translate(sent) {
        Some(Translation::Same(ours)) => vec![ours],
        Some(Translation::Parts(parts)) => parts,
        None => vec![sent.clone()],
    };
    CallSummary::of(&views, || vocabulary.effects(sent, &Folders { working, home: "~" }))
}

/// The text of a prompt or a result, which is a string or a list of blocks.
fn text_of(json: &str) -> Text {
    let content = Value::from_slice(json.as_bytes()).unwrap_or_default();
    let Some(blocks) = content.as_array() else { return content.to_text() };
    Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n").into()
}
