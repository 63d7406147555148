//! Matches the commands that a script would run.

mod covering;
mod matching;
mod pattern;
mod runners;
mod script;
mod spelling;

pub use matching::Match;
pub use pattern::CommandPattern;
pub use script::Script;
