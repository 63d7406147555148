//! The patterns that matchers and rules are written in.
//!
//! A rule that restricts uses `may_match`, which is true in case of doubt. A rule that allows uses
//! `covers`, which is false in case of doubt. No pattern is compiled, so rules load quickly.

mod anchors;
mod bigrams;
mod command;
mod names;
mod path;
#[cfg(test)]
mod tests;
mod text;

pub use anchors::{Anchors, File};
pub use bigrams::Bigrams;
pub use command::{CommandPattern, Match, Script};
pub use names::{Names, wildcard};
pub use path::PathPattern;
pub use text::{LooseText, TextPattern};
