//! A harness for code that links the host. It is the real host, with no config and no folders. A
//! plugin's own tests use the SDK's harness instead, which needs none of the host's crates.
//!
//! ```
//! use praisonai_host::api::prelude::*;
//! use praisonai_host::{FunctionPlugin, payload, testing::Harness};
//!
//! # let plugin = || FunctionPlugin::new("brief").hook(|run: &AfterAgent| match run.response().len() {
//! #     ..10 => Verdict::allow(),
//! #     _ => Verdict::deny("too long"),
//! # });
//! let harness = Harness::linked(plugin());
//! let answer = payload::AfterAgent { response: "On and on and on".into(), ..Default::default() };
//! assert_eq!(harness.fire(answer).unwrap_err().reason, "too long");
//! ```

mod serve;

use std::path::PathBuf;
use std::sync::OnceLock;

use praisonai_host_core::discover::{self, Found};
use praisonai_plugin_api::events::Payload;
use praisonai_plugin_api::events::payload::AfterTool;
use praisonai_plugin_api::{Context, Plugin, Value};

#[doc(hidden)]
pub use self::serve::serve;
use crate::config::{Config, Environment, Origin, PluginSettings};
use crate::{Denial, Error, PluginManager, Scope, ToolError};

/// Loads one plugin, with the conversation grant, and fires events at it.
pub struct Harness {
    subject: Subject,
    others: Vec<Plugin>,
    settings: PluginSettings,
    environment: Environment,
    scope: Scope,
    manager: OnceLock<PluginManager>,
}

enum Subject {
    Linked(Box<Plugin>),
    File(PathBuf),
}

impl Harness {
    /// Tests a plugin that is linked into the test, such as your crate's `plugin()`.
    pub fn linked(plugin: impl Into<Plugin>) -> Self {
        Self::new(Subject::Linked(Box::new(plugin.into())))
    }

    /// Tests a built library or a `.rs` file.
    pub fn library(path: impl Into<PathBuf>) -> Self {
        Self::new(Subject::File(path.into()))
    }

    fn new(subject: Subject) -> Self {
        let context = Context::new().with_session_id("test").with_run_id("test").with_agent("test");
        Self {
            subject,
            others: Vec::new(),
            settings: with_every_grant(),
            environment: Environment::from_process(),
            scope: Scope::new(context),
            manager: OnceLock::new(),
        }
    }

    /// Sets the plugin's options.
    ///
    /// # Panics
    /// If they are not an object.
    #[must_use]
    pub fn options(mut self, options: Value) -> Self {
        self.settings.options = options.as_object().expect("options are an object").clone();
        self
    }

    /// Changes what the config would say of the plugin, such as its isolation.
    #[must_use]
    pub fn settings(mut self, change: impl FnOnce(&mut PluginSettings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Names the program in which an isolated plugin runs, such as `praisonai`. A test can't be
    /// its own worker, since it has no `main` of its own.
    #[must_use]
    pub fn worker_program(self, program: impl Into<PathBuf>) -> Self {
        Self { environment: self.environment.with_worker_program(program), ..self }
    }

    /// Loads another plugin too, such as one that this one requires.
    #[must_use]
    pub fn beside(mut self, plugin: impl Into<Plugin>) -> Self {
        self.others.push(plugin.into());
        self
    }

    /// Sets the context, approver and tracer of the events that follow.
    #[must_use]
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Loads the plugin, unless it is loaded. The other methods do so too, and panic on an error.
    pub fn load(&self) -> Result<&PluginManager, Error> {
        if let Some(manager) = self.manager.get() {
            return Ok(manager);
        }
        let mut config = Config::default();
        config.set_settings(&self.name(), self.settings.clone());
        let mut builder = PluginManager::builder()
            .environment(self.environment.clone().unmanaged())
            .config(config)
            .pure(false);
        if let Subject::Linked(plugin) = &self.subject {
            builder = builder.builtin(Plugin::clone(plugin));
        }
        let manager = builder.build();
        self.others.iter().try_for_each(|other| manager.register(other.clone()))?;
        match &self.subject {
            Subject::Linked(_) => manager.load_one(&self.name())?,
            Subject::File(path) => drop(manager.load_plugin(path)?),
        }
        Ok(self.manager.get_or_init(|| manager))
    }

    /// Fires an event, and returns it as edited.
    #[track_caller]
    pub fn fire<P: Payload>(&self, mut payload: P) -> Result<P, Denial> {
        self.loaded().emit(&self.scope, &mut payload).map(|_| payload)
    }

    /// Calls a tool through the hooks.
    ///
    /// # Panics
    /// If the arguments are not an object.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Result<AfterTool, ToolError> {
        let arguments = arguments.as_object().expect("arguments are an object").clone();
        self.loaded().call_tool(&self.scope, tool, arguments)
    }

    #[track_caller]
    fn loaded(&self) -> &PluginManager {
        self.load().unwrap_or_else(|error| panic!("{error}"))
    }

    fn name(&self) -> String {
        match &self.subject {
            Subject::Linked(plugin) => plugin.manifest().name.clone(),
            Subject::File(path) => {
                match discover::path(path, Origin::Explicit, &self.environment).pop() {
                    Some(Found::Plugin(candidate)) => candidate.manifest.name,
                    _ => String::new(),
                }
            }
        }
    }
}

fn with_every_grant() -> PluginSettings {
    PluginSettings { allow_conversation: true, allow_model: true, ..PluginSettings::default() }
}
