//! An MCP server for the enabled plugins: their tools, through the hooks, and bundles' commands as
//! prompts.

mod http;
mod prompts;
mod server;
mod stdio;
mod tools;

use axum::body::Bytes;

pub use self::http::router;
pub use self::stdio::serve_stdio;

/// The most bytes in one message from a client.
pub const MAX_MESSAGE: usize = 32 << 20;

/// A request as the client wrote it. `rmcp` rounds large numbers, so arguments are read from this.
#[derive(Clone)]
struct Written(Bytes);
