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
mod log_queue;
mod logs;
mod mcp;
mod output;
mod plugins;
mod progress;
mod replay;
mod serve;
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

// Only the arguments of the chosen command are built. A doc comment on a struct of arguments
// would then replace the command's own, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Answer one prompt
    Run(agent::run::Options),
    /// Hold a conversation
    Chat(agent::chat::Options),
    /// Chat with an agent that can edit files and run commands here
    Code(agent::chat::Options),
    /// Set up a coding agent to use the plugins
    Connect(connect::ConnectOptions),
    /// Take back what `connect` added to an agent's settings
    Disconnect(connect::DisconnectOptions),
    /// Tell which coding agents are guarded
    Status(status::Options),
    /// Show what the plugins have denied, asked, approved and changed
    Log(log::Options),
    /// Judge recorded tool calls under today's config
    Replay(replay::Options),
    /// List, manage and try plugins
    #[command(subcommand)]
    Plugins(plugins::Command),
    /// Put the plugins in front of any OpenAI, Anthropic or Gemini client
    Serve(serve::Options),
    /// Give each person a token of their own for `serve`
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
        logs::json_to_stderr()
    } else {
        logs::to_stderr()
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
