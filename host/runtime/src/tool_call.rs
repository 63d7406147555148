//! The one way through for a tool call: the offer, editors, the schema, guards and permission, then
//! the tool, then `after_tool`.

use std::time::Instant;

use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::events::payload::{AfterTool, BeforeTool, OnPermissionAsk};
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::action::Action;
use crate::chain::TOOL_INPUT;
use crate::dispatch::Dispatch;
use crate::emit::lent;
use crate::id::new_id;
use crate::in_flight::InFlight;
use crate::registry::{ProvidedTool, Registry};
use crate::running::invoke;
use crate::scope::Scope;
use crate::tool::Tool;
use crate::tool_error::ToolError;
use crate::{limits, permission};

/// A tool call that has been admitted. If it is dropped unfinished, the observers of `after_tool`
/// are told that it was cancelled.
#[derive(Debug)]
#[must_use = "run it, finish it, or hand it over"]
pub struct ToolCall {
    registry: Registry,
    scope: Scope,
    admitted: Admitted,
    ended: bool,
}

#[derive(Debug)]
struct Admitted {
    /// What `after_tool` will carry.
    record: AfterTool,
    answer: Option<Value>,
    question: Option<Text>,
    started: Instant,
}

impl Registry {
    /// Calls a plugin's tool through all the hooks.
    pub fn call_tool(
        &self,
        scope: &Scope,
        name: &str,
        arguments: Map,
    ) -> Result<AfterTool, ToolError> {
        let provided = match self.provided(name) {
            Ok(provided) => provided,
            Err(error) => {
                return Err(self.unadmitted(scope, name, Text::empty(), &arguments, error));
            }
        };
        let mut admitted = self.admit(scope, &provided.tool, new_id(), arguments)?;
        let result = match admitted.answer.take() {
            Some(answer) => Ok(answer),
            None => admitted.check_approved().and_then(|()| {
                self.run_tool(
                    scope,
                    provided,
                    &admitted.record.call_id,
                    &admitted.record.tool_input,
                )
            }),
        };
        self.finish(scope, admitted.end(), result)
    }

    /// Call this before you run a tool, and [`ToolCall::finish`] with its result. `tool` may be a
    /// plugin's, your own, or another agent's under that agent's name for it.
    pub fn admit_tool(
        &self,
        scope: &Scope,
        tool: &Tool,
        call_id: Text,
        tool_input: Map,
    ) -> Result<ToolCall, ToolError> {
        let admitted = self.admit(scope, tool, call_id, tool_input)?;
        Ok(ToolCall { registry: self.clone(), scope: scope.clone(), admitted, ended: false })
    }

    fn admit(
        &self,
        scope: &Scope,
        tool: &Tool,
        call_id: Text,
        tool_input: Map,
    ) -> Result<Admitted, ToolError> {
        if let Err(denial) = self.check_running("before_tool") {
            return Err(self.unadmitted(scope, tool.name(), &call_id, &tool_input, denial.into()));
        }
        self.check_offered(scope, tool, &call_id, &tool_input)?;
        let (tool_name, id) = (tool.name().clone(), call_id.clone());
        let mut asked = BeforeTool { tool_name, call_id, tool_input, added_context: List::new() };
        let action = Action::new(self, scope, Some(&id));
        let judged = lent(&mut asked, |fields| {
            let mut hooks = Dispatch::new(&action, self.chain::<BeforeTool>(), fields);
            let judged = action.enter(|| {
                let judged = judge(&action, &mut hooks, tool, &id);
                hooks.run_observers(judged.as_ref().err().map(ToolError::ending));
                judged
            });
            judged.map(|question| (hooks.answer.map(|(_, answer)| answer), question))
        });
        let BeforeTool { tool_name, call_id, tool_input, added_context } = asked;
        let mut record =
            AfterTool { tool_name, call_id, tool_input, added_context, ..Default::default() };
        let (answer, question) =
            judged.inspect_err(|error| self.conclude(scope, &mut record, error.ending()))?;
        Ok(Admitted { record, answer, question, started: Instant::now() })
    }

    /// Records `error` if it is a denial, which no hook has made.
    #[cold]
    fn unadmitted(
        &self,
        scope: &Scope,
        name: &str,
        call_id: &Text,
        input: &Map,
        error: ToolError,
    ) -> ToolError {
        let ToolError::Denied(denial) = error else { return error };
        let fields = [name.into(), call_id.into(), input.clone().into()];
        self.record_unjudged(scope, self.chain::<BeforeTool>(), &fields, denial).into()
    }

    fn run_tool(
        &self,
        scope: &Scope,
        ProvidedTool { tool, handler, may_call_host }: &ProvidedTool,
        call_id: &Text,
        input: &Map,
    ) -> Result<Value, String> {
        let run = |context: &Map| invoke(handler, tool.name(), context, input.clone().into());
        let result = Action::new(self, scope, Some(call_id)).enter(|| {
            if !may_call_host {
                return run(scope.context().as_map());
            }
            let context = scope.context().clone().with("call_id", call_id);
            let _listed = InFlight::new(&context, self, scope);
            run(context.as_map())
        });
        let (name, plugin) = (tool.name(), tool.plugin());
        result.map_err(|cause| format!("Tool '{name}' of plugin '{plugin}' failed: {cause}"))
    }

    fn finish(
        &self,
        scope: &Scope,
        mut record: AfterTool,
        result: Result<Value, String>,
    ) -> Result<AfterTool, ToolError> {
        let result = result.and_then(|output| match limits::check(&output) {
            Ok(()) => Ok(output),
            Err(excess) => {
                Err(format!("Tool '{}' ran, but its result is {excess}", record.tool_name))
            }
        });
        record.is_error = result.is_err();
        record.tool_output = result.unwrap_or_else(Value::from);
        self.emit(scope, &mut record).map_err(ToolError::Withheld)?;
        Ok(record)
    }
}

/// Returns the question for the user, if the scope leaves that to another agent.
fn judge(
    action: &Action<'_>,
    hooks: &mut Dispatch<'_>,
    tool: &Tool,
    call_id: &Text,
) -> Result<Option<Text>, ToolError> {
    hooks.run_editors()?;
    let input = &hooks.fields[TOOL_INPUT];
    let within_limits = limits::check(input).map_err(|excess| format!("they are {excess}"));
    if let Err(cause) = within_limits.and_then(|()| tool.check(input)) {
        hooks.tracing().stopped_before(&action.registry.chain::<BeforeTool>().guards);
        return Err(ToolError::Arguments { tool: tool.name().clone(), cause });
    }
    hooks.run_guards()?;
    hooks.judge_unaliased(action)?;
    if hooks.questions.is_empty() && !(tool.needs_approval() && hooks.answer.is_none()) {
        return Ok(None);
    }
    let request = OnPermissionAsk {
        tool_name: tool.name().clone(),
        call_id: call_id.clone(),
        tool_input: hooks.fields[TOOL_INPUT].as_object().cloned().unwrap_or_default(),
        reason: format!("tool '{}' needs approval", tool.name()).into(),
        ..Default::default()
    };
    Ok(permission::approve_call(action, hooks, request)?)
}

impl Admitted {
    /// A question that was left to another agent has no answer yet, so we can't run the tool.
    fn check_approved(&self) -> Result<(), String> {
        let unapproved =
            |question| Err(format!("It did not run, for want of approval: {question}"));
        self.question.as_ref().map_or(Ok(()), unapproved)
    }

    fn end(&mut self) -> AfterTool {
        let duration_ms = self.started.elapsed().as_secs_f64() * 1e3;
        AfterTool { duration_ms, ..std::mem::take(&mut self.record) }
    }
}

impl ToolCall {
    /// The arguments, as edited, in the shape in which they were given.
    pub fn input(&self) -> &Map {
        &self.admitted.record.tool_input
    }

    /// Texts that editors want the model to read with the result.
    pub fn added_context(&self) -> &List {
        &self.admitted.record.added_context
    }

    /// What an editor answered in place of the tool, which then must not run.
    pub fn answer(&self) -> Option<&Value> {
        self.admitted.answer.as_ref()
    }

    /// What the user must agree to before the tool runs. Only a scope that is
    /// [deferring questions](Scope::deferring_questions) leaves one open.
    pub fn question(&self) -> Option<&Text> {
        self.admitted.question.as_ref()
    }

    /// Runs the plugin's tool, unless an editor has answered, and finishes.
    pub fn run(mut self) -> Result<AfterTool, ToolError> {
        let result = self.admitted.answer.take().map_or_else(|| self.job()(), Ok);
        self.finish(result)
    }

    /// The running of the plugin's tool, for another thread to do, so that this one can give up on
    /// it. Unless an editor has [answered](Self::answer), pass its result to [`finish`](Self::finish).
    pub fn job(&self) -> impl FnOnce() -> Result<Value, String> + Send + use<> {
        let (registry, scope) = (self.registry.clone(), self.scope.clone());
        let (call, approved) = (self.admitted.record.clone(), self.admitted.check_approved());
        move || {
            approved?;
            let provided = registry.provided(&call.tool_name).map_err(|error| error.to_string())?;
            registry.run_tool(&scope, provided, &call.call_id, &call.tool_input)
        }
    }

    /// Passes the result or the error of a tool that you ran to `after_tool`.
    pub fn finish(mut self, result: Result<Value, String>) -> Result<AfterTool, ToolError> {
        let record = self.end();
        self.registry.finish(&self.scope, record, result)
    }

    /// Ends the call for a tool that somebody else will run, and returns its arguments. If its
    /// result comes back later, pass that to `after_tool` with [`Registry::emit`].
    pub fn hand_over(mut self) -> Map {
        self.end().tool_input
    }

    fn end(&mut self) -> AfterTool {
        self.ended = true;
        self.admitted.end()
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        if !self.ended {
            let mut record = self.end();
            self.registry.conclude(&self.scope, &mut record, Ending::Cancelled);
        }
    }
}
