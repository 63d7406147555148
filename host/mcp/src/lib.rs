//! An MCP server for the enabled plugins: their tools, through the hooks, and bundles' commands as
//! prompts.

mod arguments;
mod http;
mod progress;
mod prompts;
mod server;
mod spans;
mod stdio;
mod tools;

pub use self::http::router;
pub use self::stdio::serve_stdio;

/// The most bytes in one message from a client.
pub const MAX_MESSAGE: usize = 32 << 20;
