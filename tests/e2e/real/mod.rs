//! Tests against real models, peers, servers and toolchains, which they install and start.
//! Each is `#[ignore]`d, and `cargo xtask test --real` runs them.

mod agent;
#[cfg(target_os = "linux")]
mod agents;
mod asynchronous;
#[cfg(target_os = "linux")]
mod compilers;
#[cfg(target_os = "linux")]
mod editor;
mod gateway;
#[cfg(target_os = "linux")]
mod managed;
mod mcp;
mod mcp_servers;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod platforms;
#[cfg(target_os = "linux")]
mod python;
mod redis;
#[cfg(target_os = "linux")]
mod shipping;
mod stress;
#[cfg(target_os = "linux")]
mod telemetry;
mod tools;
#[cfg(target_os = "linux")]
mod valgrind;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod windows;
