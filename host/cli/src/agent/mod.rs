//! The commands that run the agent: `run`, `chat` and `code`.

mod approvals;
pub mod chat;
mod diff;
pub mod run;
mod screen;
mod setup;
mod terminal;
