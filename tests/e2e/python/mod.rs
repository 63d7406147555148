//! The Python package, as the workspace builds it.

mod host;
mod plugins;
