//! A small agent that calls tools and models only through the host, and so fires every hook.
//!
//! ```no_run
//! use praisonai_host::PluginManager;
//! use praisonai_host_agent::{Agent, Provider};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let model = Provider::new("openai/gpt-4o-mini")?;
//! let agent = Agent::builder(model).instructions("Be config.").plugins(PluginManager::new()).build();
//! println!("{}", agent.run("What is 6 times 7?").await?.text);
//! # Ok(()) }
//! ```
//!
//! Hooks and tools block, so a run is plain blocking code. Awaiting a [`Task`] gives it a thread,
//! and no plugin can stall the caller's runtime, whichever that is.

mod agent;
mod bundle;
mod clip;
mod connector;
mod error;
mod event;
mod extension;
mod hook_model;
mod mcp;
pub mod model;
mod run;
mod session;
mod settings;
mod task;
mod transcript;
mod turn;
mod unknown_command;

pub use agent::{Agent, Builder};
pub use connector::Connector;
pub use error::Error;
pub use event::{Event, Response, Usage};
pub use extension::{AgentTool, Extension, Subagent, ToolLimit};
pub use hook_model::configured_model;
pub use model::{Client, Effort, Model, Provider};
pub use run::{Run, runtime};
pub use session::Session;
pub use settings::Settings;
pub use task::Task;
pub use tokio_util::sync::CancellationToken;
pub use transcript::Transcript;
