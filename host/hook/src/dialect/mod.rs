//! Each agent's way to describe an event and to take an answer.

pub mod claude_code;
pub mod codex;
mod common;
pub mod copilot;
pub mod cursor;
pub mod gemini;
pub mod opencode;
pub mod openhands;

pub use self::common::{Abilities, Dialect};
