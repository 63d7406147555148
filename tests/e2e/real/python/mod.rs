//! The Python package with what PyPI has.

mod adapters;
mod plugins;
mod wheel;
