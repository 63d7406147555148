//! Reads what an agent's tool call means: its names, commands and paths. Nothing here runs a program.

mod braces;
mod javascript;
mod patch;
pub mod path;
pub mod pattern;
mod repeats;
mod result;
pub mod shell;
mod vocabulary;
pub mod walk;

pub use path::Folders;
pub use result::{result_text, with_result_text};
pub use vocabulary::{Translation, Vocabulary};

/// Our tool that runs shell commands.
pub const TERMINAL: &str = "terminal";
/// Our tool that reads and changes files.
pub const FILE_EDITOR: &str = "file_editor";
