//! One tool call, from the model's request to the message that answers it.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use praisonai_host::dispatch::{ToolCall, new_id};
use praisonai_host::payload::{SubagentStop, ToolResultPersist};
use praisonai_host::{Tool, ToolError};
use praisonai_host_bundle::FULL_TOOL_NAME;
use praisonai_host_telemetry::Span;
use praisonai_plugin_api::{Image, List, Map, Text, Value};

use super::history::Entry;
use super::toolbox::Runner;
use super::{Turn, text_of};
use crate::clip::{clip, with_context};
use crate::model::result;
use crate::{Error, Event, runtime};

/// The most bytes of a result that the model gets. Hooks see all of it.
const MAX_RESULT: usize = 100 << 10;
/// The most images of a result that the model gets.
const MAX_IMAGES: usize = 8;
/// The most calls of one reply that are run.
const MAX_CALLS: usize = 128;
/// How long a cancelled run waits for a tool.
const GRACE: Duration = Duration::from_millis(500);

/// What tool hooks see of a subagent's answer, which is conversation text.
const HIDDEN: &str = "[The subagent's answer is shown only to subagent_stop.]";
const NOT_STORED: &str = "[This result was not stored.]";

/// The calls of a reply, each once and with an id of its own.
pub(super) fn distinct_calls(calls: &Value) -> List {
    let (mut seen, mut ids) = (HashSet::new(), HashSet::new());
    let calls = calls.as_array().into_iter().flatten().filter_map(Value::as_object);
    let identified = calls.filter_map(|call| match call["id"].as_str() {
        None | Some("") => Some(call.clone().with("id", new_id())),
        Some(_) if !seen.insert(call) => None,
        Some(id) if ids.insert(id) => Some(call.clone()),
        Some(_) => Some(call.clone().with("id", new_id())),
    });
    identified.collect()
}

/// What the model is to read about a call.
#[derive(Default)]
struct Report {
    text: Text,
    images: Vec<Image>,
    /// Whether the text is JSON that fits the tool's output schema.
    is_structured: bool,
    is_error: bool,
    /// Whether tool hooks may not see the text.
    is_hidden: bool,
    added_context: List,
}

impl Report {
    fn refusal(cause: impl ToString) -> Self {
        Self { text: cause.to_string().into(), is_error: true, ..Self::default() }
    }
}

fn cancelled(when: &str) -> Report {
    Report::refusal(format!("The run was cancelled {when} this call."))
}

impl Turn<'_> {
    /// Whatever becomes of the call, the model is told. Only `before_message` can end the run here.
    pub(super) fn call_tool(
        &mut self,
        index: usize,
        call: &Value,
        offered: &List,
    ) -> Result<Entry, Error> {
        let (id, function) = (call["id"].to_text(), &call["function"]);
        let name = function["name"].to_text();
        let mut span = Span::of_tool_call(self.run.context(), &name, &id);
        let entered = span.enter();
        let report = self.resolve(index, &name, offered).and_then(|(tool, runner)| {
            let input = arguments(&function["arguments"])?;
            let call = self.admit_call(&tool, &runner, id.clone(), input, offered)?;
            self.execute(call, &tool, &runner)
        });
        match &report {
            Ok(Report { is_error: false, .. }) => {}
            Ok(_) => span.fail("tool_error"),
            Err(_) => span.fail("refused"),
        }
        drop((entered, span));
        let Report { text, mut images, is_structured, is_error, is_hidden, mut added_context } =
            report.unwrap_or_else(|it| it);
        let text: Text = clip(&text, MAX_RESULT).into();
        self.run
            .tell(Event::ToolEnded { name: name.clone(), error: is_error.then(|| text.clone()) });

        let text = if is_error { format!("Error: {text}").into() } else { text };
        if images.len() > MAX_IMAGES {
            images.truncate(MAX_IMAGES);
            added_context.push(format!("[Only the first {MAX_IMAGES} images are shown.]"));
        }
        let content = result::content(with_context(text, &added_context), &images);
        let mut message =
            Map::from([("role", "tool"), ("tool_call_id", &id)]).with("content", content);
        if is_structured {
            message.insert(result::STRUCTURED, true);
        }
        let live = self.emit_before_message(message)?;
        let stored = self.stored_copy(name, id, &live, is_hidden);
        Ok(Entry { live: live.into(), stored: stored.into() })
    }

    fn resolve(&self, index: usize, name: &str, offered: &List) -> Result<(Tool, Runner), Report> {
        self.run.check().map_err(|_| cancelled("before"))?;
        if self.halt.is_some() {
            return Err(Report::refusal("The run was ended before this call."));
        }
        if index >= MAX_CALLS {
            return Err(Report::refusal(format!("Only {MAX_CALLS} calls of a reply are run.")));
        }
        let found = self.toolbox.get(name).cloned();
        found.ok_or_else(|| Report::refusal(ToolError::not_offered(name, offered)))
    }

    fn admit_call(
        &mut self,
        tool: &Tool,
        runner: &Runner,
        id: Text,
        input: Map,
        offered: &List,
    ) -> Result<ToolCall, Report> {
        let (full_name, context) = (runner.full_name(tool), self.run.context());
        if self.toolbox.limit.as_ref().is_some_and(|it| !it.permits(full_name, &input, context)) {
            return Err(Report::refusal(
                "This call is outside the tools that this agent is given.",
            ));
        }
        if self.run.invoked.bars(full_name, &input, context) {
            return Err(Report::refusal(
                "A skill or command in use has this among its `disallowed-tools`.",
            ));
        }
        let mut scope = self.run.scope_of_tool(tool.name()).with_offer(offered.clone());
        if full_name != tool.name() {
            let names = Map::from([(tool.name(), full_name)]);
            scope = scope.with_context(context.clone().with(FULL_TOOL_NAME, names));
        }
        self.run.snapshot.admit_tool(&scope, tool, id, input).map_err(|error| self.refuse(&error))
    }

    /// A denial that is to end the run does so once every call of the reply has its answer.
    fn refuse(&mut self, error: &ToolError) -> Report {
        if let Some(denial) = error.denial().filter(|denial| denial.ends_run) {
            self.halt = Some(denial.clone());
        }
        Report::refusal(error)
    }

    fn execute(&mut self, call: ToolCall, tool: &Tool, runner: &Runner) -> Result<Report, Report> {
        let (run, name, input) = (self.run, tool.name(), call.input().clone());
        run.check().map_err(|_| cancelled("before"))?;
        run.tell(Event::ToolStarted { name: name.clone(), input: input.clone() });
        self.tools_used.push(name.clone());
        let panicked = || Err(format!("Tool '{name}' panicked."));
        let mut hidden = None;
        let mut hide = |ended: SubagentStop| {
            hidden = Some(ended.result);
            if ended.is_error { Err(HIDDEN.into()) } else { Ok(HIDDEN.into()) }
        };
        let ran = match (call.answer(), runner) {
            (Some(answer), _) => Ok(Ok(answer.clone())),
            (None, Runner::Plugin) => {
                // On a thread of its own, so that a cancelled run need not wait for its end.
                let mut job = runtime().spawn_blocking(call.job());
                let Ok(joined) = run.wait(&mut job) else {
                    // This tells the tool's plugin, which gets a moment to stop what it started.
                    drop(call);
                    let _entered = runtime().enter();
                    _ = pollster::block_on(tokio::time::timeout(GRACE, job));
                    return Err(cancelled("during"));
                };
                Ok(joined.unwrap_or_else(|_| panicked()))
            }
            (None, Runner::Agent(tool)) => {
                let body = async { (tool.body)(run.context().clone(), input).await };
                let ran = run.wait(AssertUnwindSafe(body).catch_unwind());
                match run.invoked.take_fork() {
                    Some(fork) => ran.and_then(|_| self.carry_out(fork)).map(&mut hide),
                    None => ran.map(|caught| caught.unwrap_or_else(|_| panicked())),
                }
            }
            (None, Runner::Subagents(subagents)) => self.delegate(subagents, &input).map(&mut hide),
        };
        let result = ran.map_err(|_| cancelled("during"))?;
        let ended = call.finish(result).map_err(|error| self.refuse(&error))?;
        let hidden = hidden.filter(|_| ended.tool_output == HIDDEN);
        let (text, images) = Image::split(&ended.tool_output);
        let mut added_context = ended.added_context.clone();
        for extension in &self.config.agent.extensions {
            added_context.extend(extension.added_to_result(run, name, &ended.tool_input).iter());
        }
        Ok(Report {
            is_hidden: hidden.is_some(),
            text: hidden.unwrap_or(text),
            images,
            is_structured: tool.is_structured(&ended.tool_output),
            is_error: ended.is_error,
            added_context,
        })
    }

    fn stored_copy(&self, tool_name: Text, call_id: Text, live: &Map, is_hidden: bool) -> Map {
        if self.is_subagent() {
            return live.clone();
        }
        let shown =
            Value::from(if is_hidden { HIDDEN.into() } else { text_of(&live.clone().into()) });
        match self.run.emit(ToolResultPersist { tool_name, call_id, tool_output: shown.clone() }) {
            Ok(persisted) if persisted.tool_output == shown => live.clone(),
            Ok(persisted) => live.clone().with("content", persisted.tool_output.to_text()),
            Err(_) => live.clone().with("content", NOT_STORED),
        }
    }
}

fn arguments(given: &Value) -> Result<Map, Report> {
    let refusal = |cause| Report::refusal(format!("The arguments are not a JSON object: {cause}"));
    let parsed = match given.as_str().map(str::trim) {
        Some("") => Value::Null,
        Some(json) => json.parse().map_err(|error| refusal(format!("{error}")))?,
        None => given.clone(),
    };
    match parsed {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Map::new()),
        other => Err(refusal(format!("their type is {}", other.type_name()))),
    }
}
