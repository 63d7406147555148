//! What the tests and the benchmarks share.

pub mod built;
pub mod bundle_set;
pub mod bundled;
pub mod file_server;
pub mod labels;
pub mod libraries;
#[cfg(doctest)]
mod manual;
pub mod mcp_client;
pub mod model_server;
#[cfg(unix)]
pub mod python;
pub mod recorder;
pub mod samples;
pub mod scratch;
pub mod serve;
pub mod server;
#[cfg(target_os = "linux")]
pub mod terminal;
pub mod tools;
pub mod transcript;
