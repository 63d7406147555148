//! The Python package with what PyPI has.

#[cfg(target_os = "linux")]
mod plugins;
mod wheel;
