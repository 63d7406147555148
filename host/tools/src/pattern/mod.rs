//! The patterns that matchers and rules are written in.

mod names;

pub use names::{Names, wildcard};
