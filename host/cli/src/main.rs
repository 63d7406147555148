//! The `praisonai` command.

mod agent;
mod completions;
mod connect;
mod failure;
mod hook;
mod host;
mod keys;
mod live;
mod log;
mod logging;
mod mcp;
mod output;
mod plugins;
mod progress;
mod replay;
mod serve;
mod signals;
mod status;
mod tuning;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Native plugins for AI agents
#[derive(Parser)]
#[command(name = praisonai_host_base::PROGRAM.name(), version, after_help = failure::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// `defer` builds only the chosen command's arguments, which speeds up each start. With it, a doc
// comment on a struct of arguments would replace the command's help, so use `//` there.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Send one prompt to the built-in agent, and print its answer
    Run(agent::run::Options),
    /// Chat with the built-in agent
    Chat(agent::chat::Options),
    /// Chat with the built-in agent, and let it edit files and run commands in this folder
    Code(agent::chat::Options),
    /// Set up a coding agent to use the plugins
    Connect(connect::ConnectOptions),
    /// Undo the changes that `connect` made to an agent's settings
    Disconnect(connect::DisconnectOptions),
    /// Show which coding agents are guarded, and how to fix the others
    Status(status::Options),
    /// Show what the plugins have denied, asked, approved and changed
    Log(log::Options),
    /// Check recorded tool calls against the current config, without running them
    Replay(replay::Options),
    /// List, manage and try plugins
    #[command(subcommand)]
    Plugins(plugins::Command),
    /// Run the gateway, a proxy that applies the plugins to OpenAI, Anthropic and Gemini requests
    Serve(serve::Options),
    /// Manage the gateway's access tokens, one for each person
    #[command(subcommand)]
    Keys(keys::Command),
    /// Print the completion script for a shell
    Completions(completions::Options),
    /// Serve the plugins' tools and commands to an MCP client, on stdin and stdout
    Mcp(mcp::Options),
    /// Run the plugins as a hook of another agent, such as Claude Code or Codex
    Hook(hook::Options),
}

fn main() -> ExitCode {
    praisonai_host::serve_if_worker();
    let cli = Cli::parse();
    if matches!(cli.command, Command::Serve(_) | Command::Mcp(_)) {
        tuning::reuse_buffers();
    }
    if matches!(cli.command, Command::Serve(_)) {
        logging::json_to_stderr()
    } else {
        logging::to_stderr()
    }
    let done = match cli.command {
        Command::Mcp(options) => mcp::run(&options),
        Command::Hook(options) => return hook::run(&options),
        Command::Run(options) => agent::run::run(&options),
        Command::Chat(options) => agent::chat::chat(&options),
        Command::Code(options) => agent::chat::code(&options),
        Command::Connect(options) => connect::connect(&options),
        Command::Disconnect(options) => connect::disconnect(&options),
        Command::Status(options) => status::run(&options),
        Command::Log(options) => log::run(&options),
        Command::Replay(options) => replay::run(&options),
        Command::Plugins(command) => command.run(),
        Command::Serve(options) => serve::run(&options),
        Command::Keys(command) => command.run(),
        Command::Completions(options) => completions::run(&options, Cli::command()),
    };
    done.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
