//! What the tests and the benchmarks share.

pub mod built;
pub mod scratch;
