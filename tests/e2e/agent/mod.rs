//! The agent and its commands, against a scripted model.

mod bad_input;
mod builtins;
mod commands;
mod habits;
mod hooks;
mod offers;
mod providers;
mod reasoning;
mod runs;
mod secrecy;
mod transcripts;

use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, Plugin};
use praisonai_host_agent::{Agent, Builder, Provider, Settings, Task};
use praisonai_tests::model_server::ModelServer;
use praisonai_tests::recorder::Recorder;

/// A model for each wire format.
pub const MODELS: [&str; 2] = ["openai/m", "anthropic/m"];

/// Each wire format, streamed and not.
fn every_wire() -> impl Iterator<Item = (&'static str, bool)> {
    MODELS.into_iter().flat_map(|model| [(model, false), (model, true)])
}

fn provider(model: &str, variables: &[(&str, String)]) -> Provider {
    let variable = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.clone());
    Provider::with_variables(model, variable).unwrap()
}

fn quick() -> Settings {
    Settings { retry_delay_ms: 1, ..Settings::default() }
}

pub fn builder(server: &ModelServer, model: &str) -> Builder {
    Agent::builder(provider(model, &server.variables())).settings(quick())
}

pub fn build(builder: Builder, plugins: impl IntoIterator<Item = impl Into<Plugin>>) -> Agent {
    let agent = builder.build();
    plugins.into_iter().for_each(|plugin| agent.plugins().register(plugin).unwrap());
    agent
}

fn agent(server: &ModelServer, plugins: impl IntoIterator<Item = FunctionPlugin>) -> Agent {
    build(builder(server, MODELS[0]), plugins)
}

/// A plugin whose tool `echo` notes its `text` and returns it.
pub fn echo(ran: &Recorder) -> FunctionPlugin {
    let ran = ran.clone();
    FunctionPlugin::new("echo").tool_with_schema("echo", "Echoes", Value::Null, move |_, input| {
        ran.note(input["text"].as_str().unwrap_or_default());
        Ok(input["text"].clone())
    })
}

/// Notes each piece of text that a task shows.
fn showing(task: Task, shown: &Recorder) -> Task {
    let shown = shown.clone();
    task.on_event(move |event| {
        if let praisonai_host_agent::Event::Text(text) = event {
            shown.note(text);
        }
    })
}

/// A plugin that notes each of these events, and how its action was stopped if it was.
fn watcher(seen: &Recorder, hooks: &[&str]) -> FunctionPlugin {
    hooks.iter().fold(FunctionPlugin::new("watcher"), |plugin, hook| {
        let seen = seen.clone();
        plugin.on(hook, move |event: &Event| match event.ending() {
            Some(ending) => seen.note(format!("{} {ending:?}", event.hook())),
            None => seen.note(event.hook()),
        })
    })
}
