//! Tests a plugin in the real host, without compiling the host.
//!
//! The [`Harness`] starts the installed `praisonai` with no config and a store in memory, and
//! connects your plugin to it through a pipe. Your code runs on the test's own thread.
//!
//! ```no_run
//! use praisonai_plugin_api::prelude::*;
//! use praisonai_plugin_api::testing::{Harness, payload};
//!
//! export_plugin!(name = "shy");
//!
//! #[hook]
//! fn after_agent(run: &AfterAgent) -> Outcome {
//!     run.set_response(run.response().to_lowercase())
//! }
//!
//! # fn main() {
//! let loud = payload::AfterAgent { response: "HELLO".into(), ..Default::default() };
//! assert_eq!(Harness::linked(plugin()).fire(loud).unwrap().response, "hello");
//! # }
//! ```

#[cfg(feature = "editor")]
pub(crate) mod editor;
#[doc(hidden)]
pub mod pipe;
mod results;
mod session;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use serde::de::DeserializeOwned;

pub use self::results::{Denial, Report, ToolError};
use self::session::{Session, Setup};
pub use crate::events::payload;
use crate::events::{HOOKS, Payload};
use crate::{Context, List, Map, Plugin, Store, Value};

/// Loads one plugin with every grant, and fires events at it. The plugin loads when it is first
/// used, and shuts down when the harness is dropped.
///
/// # Panics
/// Each method that uses the plugin panics if it does not load. Options and arguments must be objects.
pub struct Harness {
    program: PathBuf,
    setup: Setup,
    session: OnceLock<Result<Session, String>>,
}

impl Harness {
    /// Tests a plugin that is compiled into the test, such as your own `plugin()`.
    pub fn linked(plugin: impl Into<Plugin>) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let context = Context::new().with_session_id("test").with_run_id("test").with_agent("test");
        let setup = Setup {
            plugins: vec![(plugin.into(), Map::new())],
            builtins: Map::new(),
            context: (context.with_working_dir(here.to_string_lossy()))
                .with_project_dir(here.to_string_lossy()),
            approver: None,
            model: None,
            cancels_after: None,
        };
        Self { program: installed_program(), setup, session: OnceLock::new() }
    }

    /// Sets the plugin's options.
    #[must_use]
    #[track_caller]
    pub fn options(self, options: Value) -> Self {
        let options = object(&options);
        self.changed(|setup| setup.plugins[0].1 = options)
    }

    /// Loads another plugin too, such as a [`FunctionPlugin`](crate::FunctionPlugin) that stands in
    /// for one that this one requires.
    #[must_use]
    pub fn beside(self, plugin: impl Into<Plugin>) -> Self {
        self.changed(|setup| setup.plugins.push((plugin.into(), Map::new())))
    }

    /// Loads one of the host's built-in plugins too, with these options.
    #[must_use]
    #[track_caller]
    pub fn beside_builtin(self, name: &str, options: Value) -> Self {
        let options = object(&options);
        self.changed(|setup| drop(setup.builtins.insert(name, options)))
    }

    /// Changes the context of the events that follow. A loaded plugin keeps its state and its store.
    #[must_use]
    pub fn context(mut self, change: impl FnOnce(Context) -> Context) -> Self {
        self.setup.context = change(self.setup.context);
        self
    }

    /// Sets who answers when a plugin asks the user. Without one, each question denies.
    #[must_use]
    pub fn approver(self, approver: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.changed(|setup| setup.approver = Some(Arc::new(approver)))
    }

    /// Sets what answers the plugin's questions to the model. An error is a model that has failed.
    #[must_use]
    pub fn model(
        self,
        model: impl Fn(&str) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        self.changed(|setup| setup.model = Some(Arc::new(model)))
    }

    /// Cancels each call once its tool has reported progress this many times.
    #[must_use]
    pub fn cancel_after(self, reports: usize) -> Self {
        self.changed(|setup| setup.cancels_after = Some(reports))
    }

    /// Names the host to run, instead of the first of: `PRAISONAI_PROGRAM`, the program that wrote
    /// this copy of the SDK, and `praisonai` on `PATH`.
    #[must_use]
    pub fn program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..self.changed(|_| {}) }
    }

    /// Loads the plugin now, or says why it does not load.
    pub fn load(&self) -> Result<(), String> {
        self.session().as_ref().map(drop).map_err(String::clone)
    }

    /// Fires an event, and returns it as edited.
    #[track_caller]
    pub fn fire<P: Payload>(&self, mut payload: P) -> Result<P, Denial> {
        let passed = self.pass(HOOKS[P::INDEX].name, fields_of(&mut payload))?;
        Ok(with_fields(payload, &passed["fields"]))
    }

    /// Fires an event, and returns what an editor answered in place of the action, if one did.
    #[track_caller]
    pub fn answer<P: Payload>(&self, mut payload: P) -> Result<Option<Value>, Denial> {
        Ok(self.pass(HOOKS[P::INDEX].name, fields_of(&mut payload))?.get("answer").cloned())
    }

    /// Fires an event of a host application's own, and returns its data as edited.
    #[track_caller]
    pub fn emit(&self, event: &str, data: Value) -> Result<Value, Denial> {
        Ok(self.pass(event, object(&data))?["fields"].clone())
    }

    /// Calls a plugin's tool through the hooks.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Result<payload::AfterTool, ToolError> {
        self.run(Map::from([("tool", tool)]).with("arguments", object(&arguments)))
    }

    /// Passes a call of an agent's own tool, such as `Bash`, through the hooks. Nothing runs, and
    /// `result` stands for what the tool would return.
    #[track_caller]
    pub fn simulate(
        &self,
        tool: &str,
        arguments: Value,
        result: impl Into<Value>,
    ) -> Result<payload::AfterTool, ToolError> {
        let call = Map::from([("tool", tool)]).with("arguments", object(&arguments));
        self.run(call.with("result", result))
    }

    /// Asks the plugin one of its `#[query]` functions.
    #[track_caller]
    pub fn query(&self, query: &str, arguments: Value) -> Result<Value, String> {
        let asked = Map::from([("query", query)]).with("arguments", object(&arguments));
        self.loaded().request("query", asked)
    }

    /// The `name`, `description` and `parameters` of each tool, as a model is shown them.
    #[track_caller]
    pub fn tools(&self) -> List {
        let tools = self.ask::<()>("tools", Map::new()).unwrap_or_default();
        tools.as_array().cloned().unwrap_or_default()
    }

    /// The plugin's own keys, which start empty in each harness.
    #[track_caller]
    pub fn store(&self) -> Store {
        self.loaded().seen.host.get().expect("a loaded plugin has started").store()
    }

    /// The progress that the latest call reported.
    #[track_caller]
    pub fn progress(&self) -> Vec<Report> {
        pipe::lock(&self.loaded().seen.reports).clone()
    }

    /// The `tracing` events of the plugin's hooks and tools so far, down to debug level, each as its
    /// message and its fields. There are none if the test has set a subscriber of its own.
    #[track_caller]
    pub fn logs(&self) -> Vec<String> {
        pipe::lock(&self.loaded().seen.logs).clone()
    }

    /// Changes the setup. A loaded plugin would not see the change, so it is restarted.
    fn changed(mut self, change: impl FnOnce(&mut Setup)) -> Self {
        change(&mut self.setup);
        Self { session: OnceLock::new(), ..self }
    }

    fn session(&self) -> &Result<Session, String> {
        self.session.get_or_init(|| Session::start(&self.program, &self.setup))
    }

    #[track_caller]
    fn loaded(&self) -> &Session {
        match self.session() {
            Ok(session) => session,
            Err(cause) => panic!("{cause}"),
        }
    }

    /// The host answers with `Ok` or `Err`, and fails only a request that makes no sense.
    #[track_caller]
    fn ask<E: DeserializeOwned>(&self, request: &str, arguments: Map) -> Result<Value, E> {
        let arguments = arguments.with("context", self.setup.context.as_map().clone());
        match self.loaded().request(request, arguments) {
            Ok(answer) => match answer.get("Err") {
                Some(error) => Err(error.decode().expect("the host's answer has its format")),
                None => Ok(answer["Ok"].clone()),
            },
            Err(cause) => panic!("{cause}"),
        }
    }

    #[track_caller]
    fn pass(&self, event: &str, fields: Map) -> Result<Value, Denial> {
        self.ask("fire", Map::from([("event", event)]).with("fields", fields))
    }

    #[track_caller]
    fn run(&self, call: Map) -> Result<payload::AfterTool, ToolError> {
        pipe::lock(&self.loaded().seen.reports).clear();
        let fields = self.ask("call", call)?;
        Ok(with_fields(payload::AfterTool::default(), &fields))
    }
}

/// The program that wrote this SDK comes before `PATH`, where another product may have its name.
fn installed_program() -> PathBuf {
    let named = env::var_os("PRAISONAI_PROGRAM").filter(|program| !program.is_empty());
    let noted = || fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/.program")).ok();
    let noted = || noted().map(PathBuf::from).filter(|program| program.is_file());
    named.map(PathBuf::from).or_else(noted).unwrap_or_else(|| "praisonai".into())
}

#[track_caller]
fn object(value: &Value) -> Map {
    match value.as_object() {
        Some(map) => map.clone(),
        None => panic!("expected an object, such as `json!({{}})`, not {value}"),
    }
}

/// Takes a payload's fields, by name.
#[doc(hidden)]
pub fn fields_of<P: Payload>(payload: &mut P) -> Map {
    let names = HOOKS[P::INDEX].fields.iter().map(|field| field.name);
    names.zip(payload.lend().as_mut().iter_mut().map(std::mem::take)).collect()
}

fn with_fields<P: Payload>(mut payload: P, named: &Value) -> P {
    let mut fields = payload.lend();
    for (field, spec) in fields.as_mut().iter_mut().zip(HOOKS[P::INDEX].fields) {
        *field = named[spec.name].clone();
    }
    payload.restore(fields);
    payload
}
