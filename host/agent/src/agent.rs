//! An agent, and how one is set up.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host::dispatch::Front;
use praisonai_host::payload::Setup;
use praisonai_host::{PluginManager, Scope};
use praisonai_plugin_api::{Text, Value};

use crate::bundle::Bundles;
use crate::{Client, Connector, Error, Extension, Run, Settings};

/// A model with instructions, tools and plugins. Its clones are the same agent, and any number of
/// runs may be in flight at once.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<AgentConfig>);

/// Sets up an [`Agent`].
#[must_use]
pub struct Builder(AgentConfig);

pub(crate) struct AgentConfig {
    pub(crate) name: Text,
    pub(crate) instructions: Text,
    pub(crate) model: Client,
    pub(crate) tools: Option<Vec<Text>>,
    pub(crate) extensions: Vec<Box<dyn Extension>>,
    pub(crate) plugins: PluginManager,
    pub(crate) scope: Scope,
    /// Has the bundles' MCP servers, for their tools and their hooks.
    pub(crate) connector: Connector,
    settings: Settings,
    /// The settings as `setup` left them, once it has passed.
    set_up: Mutex<Option<Settings>>,
}

impl Agent {
    /// An agent with this model, and so far no instructions, tools or plugins.
    pub fn builder(model: impl Into<Client>) -> Builder {
        Builder(AgentConfig {
            name: "agent".into(),
            instructions: Text::new(),
            model: model.into(),
            tools: None,
            extensions: Vec::new(),
            plugins: PluginManager::builder().without_config().build(),
            scope: Scope::default(),
            connector: Connector::default(),
            settings: Settings::default(),
            set_up: Mutex::default(),
        })
    }

    /// Its plugins. What is registered or removed here counts from the next run on.
    pub fn plugins(&self) -> &PluginManager {
        &self.0.plugins
    }

    /// Its model.
    pub fn model(&self) -> &Client {
        &self.0.model
    }

    /// The commands that its extensions expand, sorted.
    pub fn commands(&self) -> Vec<String> {
        let snapshot = self.0.plugins.snapshot();
        let commands = self.0.extensions.iter().flat_map(|it| it.commands(&snapshot));
        let mut commands: Vec<_> = commands.collect();
        commands.sort();
        commands
    }
}

impl Builder {
    /// Sets the name that plugins know it by.
    pub fn name(self, name: impl Into<Text>) -> Self {
        Self(AgentConfig { name: name.into(), ..self.0 })
    }

    /// Sets the system message.
    pub fn instructions(self, instructions: impl Into<Text>) -> Self {
        Self(AgentConfig { instructions: instructions.into(), ..self.0 })
    }

    /// Limits it to the tools with these names. By default it has all that are provided.
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self(AgentConfig { tools: Some(names.into_iter().map(Into::into).collect()), ..self.0 })
    }

    /// Sets its plugins, which load on the first run. [`PluginManager::new`] gives the user's.
    pub fn plugins(self, plugins: PluginManager) -> Self {
        Self(AgentConfig { plugins, ..self.0 })
    }

    /// Adds an [`AgentTool`](crate::AgentTool), a [`Subagent`](crate::Subagent) or any other
    /// extension.
    pub fn with(mut self, extension: impl Extension) -> Self {
        self.0.extensions.push(Box::new(extension));
        self
    }

    /// Sets its limits and sampling.
    pub fn settings(self, settings: Settings) -> Self {
        Self(AgentConfig { settings, ..self.0 })
    }

    /// Sets who approves and who traces, and any keys of the context besides the agent's own.
    /// By default nobody can be asked, so only a plugin can approve a call.
    pub fn scope(self, scope: Scope) -> Self {
        Self(AgentConfig { scope, ..self.0 })
    }

    /// The agent.
    pub fn build(mut self) -> Agent {
        // What the application has set wins.
        let (usual, given) = (self.0.plugins.context(Front::Agent), self.0.scope.context());
        let usual = match given.working_dir() {
            "" => usual,
            dir => usual.with_project_dir(dir),
        };
        let given = given.as_map().iter().filter(|(_, value)| **value != "");
        let context = given.fold(usual, |all, (key, value)| all.with(key, value));
        let context = context.with_agent(&self.0.name);
        self.0.scope = self.0.scope.with_context(context);
        let bundles = Bundles::new(
            self.0.plugins.environment(),
            self.0.tools.clone(),
            self.0.connector.clone(),
        );
        self.0.extensions.insert(0, Box::new(bundles));
        Agent(Arc::new(self.0))
    }
}

impl AgentConfig {
    /// Fires `setup`, unless it has passed before.
    pub(crate) fn set_up(&self, run: &Run) -> Result<Settings, Error> {
        let mut set_up = self.set_up.lock();
        if let Some(settings) = *set_up {
            return Ok(settings);
        }
        let invalid = |cause| Error::Invalid(format!("A setup hook left a bad setting: {cause}"));
        let settings = Value::encode(&self.settings).and_then(|it| it.decode()).map_err(invalid)?;
        let edited = Value::from(run.emit(Setup { settings })?.settings);
        Ok(*set_up.insert(edited.decode().map_err(invalid)?))
    }
}
