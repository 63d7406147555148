//! Sets another agent up to use the plugins, undoes that, and tells whether the agent is guarded.
//!
//! Each edit changes only the bytes that it must, so the user's comments and layout are kept. A
//! record in `connections.json` keeps what is needed to undo it.

mod adapter;
mod agents;
mod base_url;
mod connect;
mod document;
mod draft;
mod gateway;
mod hooks;
mod layers;
mod machine;
mod obstacles;
mod paste;
mod record;
mod status;
mod transaction;

pub use adapter::Level;
pub use agents::{AGENTS, title};
pub use connect::{Outcome, Request, connect, disconnect};
pub use gateway::GatewayUrl;
pub use machine::Machine;
pub use paste::settings_to_paste;
pub use status::{AgentStatus, State, installed, status};
pub use transaction::ChangedFile;
