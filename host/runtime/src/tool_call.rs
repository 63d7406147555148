//! The one way through for a tool call: the offer, editors, the schema, guards and permission, then
//! the tool, then `after_tool`.

use praisonai_host_tools::TERMINAL;
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::events::payload::{AfterTool, BeforeTool, OnPermissionAsk};
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::action::Action;
use crate::call_state::CallState;
use crate::chain::TOOL_INPUT;
use crate::dispatch::Dispatch;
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
    state: CallState,
    ended: bool,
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
        let mut call = CallState::new(provided.tool.name(), new_id(), arguments);
        self.admit(scope, &provided.tool, &mut call)?;
        let result = match call.answer.take() {
            Some(answer) => Ok(answer),
            None => (call.check_approved())
                .and_then(|()| self.run_tool(scope, provided, call.id(), call.input())),
        };
        self.finish(scope, &mut call, result)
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
        let mut state = CallState::new(tool.name(), call_id, tool_input);
        self.admit(scope, tool, &mut state)?;
        Ok(ToolCall { registry: self.clone(), scope: scope.clone(), state, ended: false })
    }

    fn admit(&self, scope: &Scope, tool: &Tool, call: &mut CallState) -> Result<(), ToolError> {
        let id = &call.id().clone();
        if let Err(denial) = self.check_running("before_tool") {
            return Err(self.unadmitted(scope, tool.name(), id, call.arguments(), denial.into()));
        }
        self.check_offered(scope, tool, id, call.arguments())?;
        let action = Action::new(self, scope, Some(id));
        let mut hooks = Dispatch::new(&action, self.chain::<BeforeTool>(), call.before_tool());
        let judged = action.enter(|| {
            let judged = judge(&action, &mut hooks, tool, id);
            hooks.run_observers(judged.as_ref().err().map(ToolError::ending));
            judged
        });
        call.answer = hooks.answer.map(|(_, answer)| answer);
        call.question = judged
            .inspect_err(|error| self.conclude(scope, &mut call.take_record(), error.ending()))?;
        call.start();
        Ok(())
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

    #[inline(always)]
    fn run_tool(
        &self,
        scope: &Scope,
        ProvidedTool { tool, handler, may_call_host }: &ProvidedTool,
        call_id: &Text,
        input: &Value,
    ) -> Result<Value, String> {
        let result = Action::new(self, scope, Some(call_id)).enter(|| {
            let more = &self.0.terminal_context;
            let more = (!more.is_empty() && *tool.name() == TERMINAL).then_some(more);
            if !may_call_host && more.is_none() {
                return invoke(handler, tool.name(), scope.context().as_map(), input);
            }
            let context = scope.context().clone().with("call_id", call_id);
            let context = (more.into_iter().flat_map(Map::iter))
                .fold(context, |context, (key, value)| context.with(key, value.clone()));
            let _listed = InFlight::new(&context, self, scope);
            invoke(handler, tool.name(), context.as_map(), input)
        });
        let (name, plugin) = (tool.name(), tool.plugin());
        result.map_err(|cause| format!("Tool '{name}' of plugin '{plugin}' failed: {cause}"))
    }

    #[inline(always)]
    fn finish(
        &self,
        scope: &Scope,
        call: &mut CallState,
        result: Result<Value, String>,
    ) -> Result<AfterTool, ToolError> {
        let result = result.and_then(|output| match limits::check(&output) {
            Ok(_) => Ok(output),
            Err(excess) => Err(format!("Tool '{}' ran, but its result is {excess}", call.name())),
        });
        match result {
            Ok(output) => call.stop(output, false),
            Err(error) => call.stop(error.into(), true),
        }
        if self.must_fire::<AfterTool>(scope) {
            let chain = self.chain::<AfterTool>();
            self.run(chain, scope, call.after_tool(), false).map_err(ToolError::Withheld)?;
        }
        Ok(call.take_record())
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
    if let Err(cause) = within_limits.and_then(|size| tool.check(input, size)) {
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

impl ToolCall {
    /// The arguments, as edited, in the shape in which they were given.
    pub fn input(&self) -> &Map {
        self.state.arguments()
    }

    /// Texts that editors want the model to read with the result.
    pub fn added_context(&self) -> &List {
        self.state.added_context()
    }

    /// What an editor answered in place of the tool, which then must not run.
    pub fn answer(&self) -> Option<&Value> {
        self.state.answer.as_ref()
    }

    /// What the user must agree to before the tool runs. Only a scope that is
    /// [deferring questions](Scope::deferring_questions) leaves one open.
    pub fn question(&self) -> Option<&Text> {
        self.state.question.as_ref()
    }

    /// Runs the plugin's tool, unless an editor has answered, and finishes.
    pub fn run(mut self) -> Result<AfterTool, ToolError> {
        let result = self.state.answer.take().map_or_else(|| self.job()(), Ok);
        self.finish(result)
    }

    /// The running of the plugin's tool, for another thread to do, so that this one can give up on
    /// it. Unless an editor has [answered](Self::answer), pass its result to [`finish`](Self::finish).
    pub fn job(&self) -> impl FnOnce() -> Result<Value, String> + Send + use<> {
        let (registry, scope) = (self.registry.clone(), self.scope.clone());
        let call = &self.state;
        let (name, id, input) = (call.name().clone(), call.id().clone(), call.input().clone());
        let approved = call.check_approved();
        move || {
            approved?;
            let provided = registry.provided(&name).map_err(|error| error.to_string())?;
            registry.run_tool(&scope, provided, &id, &input)
        }
    }

    /// Passes the result or the error of a tool that you ran to `after_tool`.
    pub fn finish(mut self, result: Result<Value, String>) -> Result<AfterTool, ToolError> {
        self.ended = true;
        self.registry.finish(&self.scope, &mut self.state, result)
    }

    /// Ends the call for a tool that somebody else will run, and returns its arguments. If its
    /// result comes back later, pass that to `after_tool` with [`Registry::emit`].
    pub fn hand_over(mut self) -> Map {
        self.ended = true;
        self.state.take_record().tool_input
    }
}

impl Drop for ToolCall {
    fn drop(&mut self) {
        if !self.ended {
            self.state.stop(Value::Null, false);
            self.registry.conclude(&self.scope, &mut self.state.take_record(), Ending::Cancelled);
        }
    }
}
