//! What core 1.1 gives a plugin: async, the model, progress, and rich results. The fixture `studio`
//! uses each.

mod ask_model;
mod asynchronous;
pub mod examples;
mod long_tools;
mod rich_results;

use std::fs::File;

use praisonai_host::config::Isolation;
use praisonai_host::testing::Harness;
use praisonai_tests::built;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::ModelServer;
use praisonai_tests::scratch::{Ran, Scratch};

/// `studio` linked, loaded, in a worker and in the sandbox, as far as this system has those.
fn everywhere() -> impl Iterator<Item = Harness> {
    let places = [
        (Isolation::None, true),
        (Isolation::Process, cfg!(unix)),
        (Isolation::Sandbox, cfg!(target_os = "linux")),
    ];
    let loaded = places.into_iter().filter(|(_, exists)| *exists).map(|(isolation, _)| {
        let harness = Harness::library(built::library("studio")).worker_program(built::binary());
        harness.settings(|settings| {
            settings.isolation = isolation;
            settings.sandbox.network = isolation == Isolation::Sandbox;
        })
    });
    [Harness::linked(studio::plugin())].into_iter().chain(loaded)
}

pub fn user(config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.install("studio");
    scratch.configure(config);
    scratch
}

fn run(user: &Scratch, model: &ModelServer, arguments: &[&str], input: &str) -> Ran {
    let mut command = user.command();
    command.envs(model.variables()).args(arguments);
    command.env("GEMINI_BASE_URL", model.url()).env("GEMINI_API_KEY", "sk-scripted");
    Ran::of(command.stdin(File::open(user.write("input", input)).unwrap()))
}

fn mcp(user: &Scratch) -> McpClient {
    McpClient::start(user.command().arg("mcp"))
}
