//! The bracket around a tool call: admit (edit, validate, guard, permission), then finish.

use std::sync::Arc;
use std::time::Instant;

use praisonai_plugin_api::events::payload::{AfterTool, BeforeTool, OnPermissionAsk};
use praisonai_plugin_api::events::{Ending, Payload};
use praisonai_plugin_api::{List, Map, Text, Value};

use super::emit::lent;
use super::pass::Pass;
use super::{Denial, Scope, bulk, new_id};
use crate::{Snapshot, Tool, load, name};

/// Why a tool call gave no result. A tool's own failure is a result, with `is_error` set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// No tool has that name, or two have.
    #[error("{0}")]
    Unknown(String),
    /// The arguments don't fit the tool's schema, and it did not run.
    #[error("The arguments don't fit tool '{tool}': {cause}")]
    Arguments {
        /// The tool.
        tool: Text,
        /// How they miss.
        cause: String,
    },
    /// The call was denied, and the tool did not run.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// The tool ran, and its result was denied.
    #[error("The tool ran, result withheld. {0}")]
    Withheld(Denial),
}

/// A tool call that has been admitted. If it is dropped unfinished, the observers of `after_tool`
/// are told that it was cancelled.
#[derive(Debug)]
#[must_use = "run it, finish it, or hand it over"]
pub struct ToolCall {
    snapshot: Arc<Snapshot>,
    scope: Scope,
    /// What `after_tool` will carry.
    record: AfterTool,
    answer: Option<Value>,
    started: Instant,
    ended: bool,
}

impl Snapshot {
    /// The tool with this name.
    pub fn tool(&self, name: &str) -> Result<&Tool, ToolError> {
        self.check_running("before_tool")?;
        match self.tools.get(name).map(Vec::as_slice) {
            Some([(tool, _)]) => Ok(tool),
            Some(providers) => {
                let plugins: Vec<_> =
                    providers.iter().map(|(tool, _)| tool.plugin().as_str()).collect();
                let plugins = plugins.join("' and '");
                Err(ToolError::Unknown(format!(
                    "Plugins '{plugins}' each have a tool named '{name}'. Disable one."
                )))
            }
            None => {
                let suggestion =
                    name::suggestion(name, self.tools().map(|tool| tool.name().as_str()));
                Err(ToolError::Unknown(format!(
                    "No enabled plugin has a tool named '{name}'.{suggestion}"
                )))
            }
        }
    }

    /// Calls a plugin's tool through both halves of the bracket.
    pub fn call_tool(
        self: &Arc<Self>,
        scope: &Scope,
        name: &str,
        arguments: Map,
    ) -> Result<AfterTool, ToolError> {
        self.admit_tool(scope, self.tool(name)?, new_id(), arguments)?.run()
    }

    /// The first half: editors, the schema, guards and permission. `tool` may be a plugin's, or
    /// one that the caller or somebody else runs.
    pub fn admit_tool(
        self: &Arc<Self>,
        scope: &Scope,
        tool: &Tool,
        call_id: Text,
        tool_input: Map,
    ) -> Result<ToolCall, ToolError> {
        self.check_running("before_tool")?;
        let mut asked = BeforeTool {
            tool_name: tool.name().clone(),
            call_id,
            tool_input,
            added_context: List::new(),
        };
        let judged = lent(&mut asked, |fields| {
            let mut pass = Pass::new(&self.chains[BeforeTool::INDEX], scope, fields);
            let judged = self.judge(&mut pass, scope, tool);
            pass.observe(judged.as_ref().err().map(ToolError::ending));
            judged.map(|()| pass.answer.map(|(_, answer)| answer))
        });
        let BeforeTool { tool_name, call_id, tool_input, added_context } = asked;
        let mut record =
            AfterTool { tool_name, call_id, tool_input, added_context, ..Default::default() };
        let answer =
            judged.inspect_err(|error| self.conclude(scope, &mut record, error.ending()))?;
        Ok(ToolCall {
            snapshot: self.clone(),
            scope: scope.clone(),
            record,
            answer,
            started: Instant::now(),
            ended: false,
        })
    }

    fn judge(&self, pass: &mut Pass<'_>, scope: &Scope, tool: &Tool) -> Result<(), ToolError> {
        pass.edit()?;
        let [_, call_id, input, ..] = &*pass.fields else {
            unreachable!("the fields of before_tool")
        };
        let (call_id, input) = (call_id.clone(), input.clone());
        let within_limits = bulk::check(&input).map_err(|excess| format!("they are {excess}"));
        if let Err(cause) = within_limits.and_then(|()| tool.check(&input)) {
            pass.skip(&self.chains[BeforeTool::INDEX].guards);
            return Err(ToolError::Arguments { tool: tool.name().clone(), cause });
        }
        pass.guard()?;
        let reason = if !pass.questions.is_empty() {
            pass.asked()
        } else if tool.needs_approval() && pass.answer.is_none() {
            format!("tool '{}' needs approval", tool.name())
        } else {
            return Ok(());
        };
        let request = OnPermissionAsk {
            tool_name: tool.name().clone(),
            call_id: call_id.as_text().cloned().unwrap_or_default(),
            tool_input: input.as_object().cloned().unwrap_or_default(),
            reason: reason.into(),
            asked_by: pass.questions.iter().map(|(plugin, _)| plugin).collect(),
        };
        Ok(self.permit(pass, scope, &request)?)
    }

    /// A plugin may approve or deny. If none does, or one wants the user asked, the user is.
    fn permit(
        &self,
        asker: &Pass<'_>,
        scope: &Scope,
        request: &OnPermissionAsk,
    ) -> Result<(), Denial> {
        let mut fields = request.clone().lend();
        let mut pass = Pass::new(&self.chains[OnPermissionAsk::INDEX], scope, &mut fields);
        // A bundle's `allow` holds for the arguments that it saw, and answers no plugin's question.
        let allowed = asker.approved_input.as_ref().and_then(Value::as_object);
        pass.approved = asker.questions.is_empty() && allowed == Some(&request.tool_input);
        let permitted = pass.edit().and_then(|()| pass.guard()).and_then(|()| {
            let call = Some((&request.tool_name, &request.tool_input));
            match (pass.questions.is_empty(), pass.approved) {
                (true, true) => Ok(()),
                (true, false) => asker.ask_user(&request.reason, call),
                (false, _) => pass.ask_user(&format!("{}; {}", request.reason, pass.asked()), call),
            }
        });
        pass.observe(permitted.as_ref().err().map(Denial::ending));
        permitted
    }
}

impl ToolCall {
    /// The arguments, as edited.
    pub fn input(&self) -> &Map {
        &self.record.tool_input
    }

    /// Texts that editors want the model to read with the result.
    pub fn added_context(&self) -> &List {
        &self.record.added_context
    }

    /// What an editor answered in place of the tool, which then must not run.
    pub fn answer(&self) -> Option<&Value> {
        self.answer.as_ref()
    }

    /// Runs the plugin's tool, unless an editor has answered, and finishes.
    pub fn run(mut self) -> Result<AfterTool, ToolError> {
        let result = self.answer.take().map_or_else(|| self.job()(), Ok);
        self.finish(result)
    }

    /// The running of the plugin's tool, for another thread to do, so that this one can give up on
    /// it. Unless an editor has [answered](Self::answer), pass its result to [`finish`](Self::finish).
    pub fn job(&self) -> impl FnOnce() -> Result<Value, String> + Send + use<> {
        let (snapshot, context) = (self.snapshot.clone(), self.scope.context().clone());
        let (name, arguments) = (self.record.tool_name.clone(), self.input().clone().into());
        move || {
            let plugin = snapshot.tool(&name).map_err(|error| error.to_string())?.plugin();
            load::invoke(&snapshot.tools[&name][0].1, &name, context.as_map(), arguments)
                .map_err(|cause| format!("Tool '{name}' of plugin '{plugin}' failed: {cause}"))
        }
    }

    /// The second half, for a tool that the caller ran: passes its result or error to `after_tool`.
    pub fn finish(mut self, result: Result<Value, String>) -> Result<AfterTool, ToolError> {
        let mut record = self.end();
        let result = result.and_then(|output| match bulk::check(&output) {
            Ok(()) => Ok(output),
            Err(excess) => {
                Err(format!("Tool '{}' ran, but its result is {excess}", record.tool_name))
            }
        });
        record.is_error = result.is_err();
        record.tool_output = result.unwrap_or_else(Value::from);
        self.snapshot.emit(&self.scope, &mut record).map_err(ToolError::Withheld)?;
        Ok(record)
    }

    /// Ends the bracket for a tool that somebody else will run, and returns its arguments. If its
    /// result comes back later, pass that to `after_tool` with [`Snapshot::emit`].
    pub fn hand_over(mut self) -> Map {
        self.end().tool_input
    }

    fn end(&mut self) -> AfterTool {
        self.ended = true;
        AfterTool {
            duration_ms: self.started.elapsed().as_secs_f64() * 1e3,
            ..std::mem::take(&mut self.record)
        }
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        if !self.ended {
            let mut record = self.end();
            self.snapshot.conclude(&self.scope, &mut record, Ending::Cancelled);
        }
    }
}

impl ToolError {
    /// The denial, if this is one.
    pub fn denial(&self) -> Option<&Denial> {
        match self {
            Self::Denied(denial) | Self::Withheld(denial) => Some(denial),
            Self::Unknown(_) | Self::Arguments { .. } => None,
        }
    }

    fn ending(&self) -> Ending<'_> {
        self.denial().map_or(Ending::Failed, Denial::ending)
    }
}
