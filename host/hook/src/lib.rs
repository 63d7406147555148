//! Our plugins as a hook of other agents.
//!
//! Those agents let an action through when a hook is slow, or exits with any code but 2. So
//! [`answer`] returns no error: every failure is a refusal in the agent's terms.

mod agent;
mod answer;
mod claude_mod;
mod dialect;
mod event;
mod gateway;
mod judge;
mod logs;
mod mentions;
mod notice;
mod refusal;
mod session;
mod setup;
mod skills;
mod transcript;
mod watchdog;

pub use agent::Agent;
pub use answer::Answer;
pub use claude_mod::ClaudeMod;
pub use setup::{Settings, Setup};
pub use watchdog::{Options, answer};
