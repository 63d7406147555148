//! Our plugins as a hook of Claude Code, Codex or OpenHands.
//!
//! Those agents let an action through when a hook is slow, or exits with any code but 2. So nothing
//! here returns an error: every failure is a refusal in their terms.

mod answer;
mod config;
mod event;
mod judge;
mod watchdog;

pub use answer::Answer;
pub use config::settings;
pub use event::Agent;
pub use watchdog::answer;
