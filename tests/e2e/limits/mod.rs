//! Input past a limit gets a quick refusal that names the cause.

#[cfg(target_os = "linux")]
mod capped;
#[cfg(target_os = "linux")]
mod outsized;
mod tools;
