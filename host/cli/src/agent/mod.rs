//! The commands that run the agent: `run`, `chat` and `code`.

pub mod chat;
pub mod run;
mod screen;
mod setup;
mod terminal;
