//! Reads what an agent's tool call means: its names, commands and paths. Nothing here runs a program.

mod braces;
pub mod path;
pub mod pattern;
pub mod shell;

pub use path::Folders;

/// Our tool that runs shell commands.
pub const TERMINAL: &str = "terminal";
/// Our tool that reads and changes files.
pub const FILE_EDITOR: &str = "file_editor";
