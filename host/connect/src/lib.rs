//! Sets another agent up to use the plugins, undoes that, and tells whether the agent is guarded.
//!
//! An agent's settings belong to its user. So every edit is a splice that leaves the rest of the
//! file's bytes alone, and a record keeps what is needed to undo it.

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
mod record;
mod status;
mod transaction;

pub use adapter::Level;
pub use agents::{AGENTS, title};
pub use connect::{Outcome, Request, connect, disconnect};
pub use gateway::GatewayUrl;
pub use machine::Machine;
pub use status::{AgentStatus, State, installed, status};
pub use transaction::ChangedFile;
