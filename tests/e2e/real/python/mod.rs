//! The Python package with what PyPI has.

mod wheel;
