//! What an application adds to an agent besides plugins.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use praisonai_host::{Snapshot, Tool};
use praisonai_plugin_api::{Context, List, Map, Text, Value};

use crate::{Client, Error, Run};

/// A source of tools, subagents, instructions and commands. It is asked anew in each run, on the
/// run's own thread, so it may block; [`Run::wait`] awaits a future.
#[allow(unused_variables)]
pub trait Extension: Send + Sync + 'static {
    /// Tools that the agent runs itself. One takes the place of a plugin's tool of its name.
    fn tools(&self, run: &Run) -> Result<Vec<AgentTool>, Error> {
        Ok(Vec::new())
    }

    /// Those to whom the agent may hand a task.
    fn subagents(&self, run: &Run) -> Result<Vec<Subagent>, Error> {
        Ok(Vec::new())
    }

    /// Text to follow the instructions in this run. `prompt` has passed `before_agent`.
    fn instructions(&self, run: &Run, prompt: &str) -> Result<Text, Error> {
        Ok(Text::new())
    }

    /// Texts to follow `prompt` in its message, where they stay for the rest of the conversation.
    /// `history` is the messages before it.
    fn added_context(&self, run: &Run, prompt: &str, history: &List) -> Result<List, Error> {
        Ok(List::new())
    }

    /// Texts to follow the result of a call that ran with these arguments.
    fn added_to_result(&self, run: &Run, tool: &str, input: &Map) -> List {
        List::new()
    }

    /// The prompt that a user's text stands for, if it is one of this extension's commands. The
    /// text has passed `user_prompt_submit`.
    fn expand(&self, run: &Run, text: &str) -> Result<Option<Text>, Error> {
        Ok(None)
    }

    /// The commands that it expands, each with its slash, for completion.
    fn commands(&self, snapshot: &Snapshot) -> Vec<String> {
        Vec::new()
    }
}

type Body = dyn Fn(Context, Map) -> BoxFuture<'static, Result<Value, String>> + Send + Sync;

/// An async tool that the agent runs itself, within the same bracket as a plugin's.
#[derive(Clone)]
pub struct AgentTool {
    pub(crate) tool: Tool,
    /// Its name before it was shortened for the model, which is what rules are written for.
    pub(crate) full_name: Text,
    pub(crate) body: Arc<Body>,
}

impl AgentTool {
    /// `body` gets arguments that have passed every hook. Its future is dropped if the run is
    /// cancelled.
    pub fn new<F>(tool: Tool, body: impl Fn(Context, Map) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, String>> + Send + 'static,
    {
        Self {
            full_name: tool.name().clone(),
            tool,
            body: Arc::new(move |context, input| body(context, input).boxed()),
        }
    }
}

impl Extension for AgentTool {
    fn tools(&self, _: &Run) -> Result<Vec<AgentTool>, Error> {
        Ok(vec![self.clone()])
    }
}

/// An agent to which the model may hand a task, by calling the tool `task`. It starts with an
/// empty history, runs under the same plugins, and can't hand the task on.
#[derive(Clone, Default)]
pub struct Subagent {
    /// Its name.
    pub name: Text,
    /// What the model is told that it is good for.
    pub description: Text,
    /// Its instructions.
    pub instructions: Text,
    /// Which of its parent's tools it has, unless it has them all.
    pub tools: Option<Vec<Text>>,
    /// Its model, unless that is its parent's.
    pub model: Option<Client>,
    /// What narrows its tools further.
    pub limit: Option<Arc<dyn ToolLimit>>,
    /// The most replies that it may take, if fewer than its parent.
    pub max_steps: Option<u32>,
}

/// A finer limit on a subagent's tools than a list of names.
pub trait ToolLimit: Send + Sync {
    /// Whether it has the tool at all.
    fn offers(&self, tool: &str) -> bool;

    /// Whether it may make this call, which then still has to pass the guards.
    fn permits(&self, tool: &str, input: &Map, context: &Context) -> bool;
}

impl Extension for Subagent {
    fn subagents(&self, _: &Run) -> Result<Vec<Subagent>, Error> {
        Ok(vec![self.clone()])
    }
}
