//! Finds private values in a text that may arrive in pieces.
//!
//! Several searches read the same text, each in the way that suits what it looks for. A search
//! decides only on bytes that it has: where a decision needs one that is yet to come, the text is
//! held back from there. So the result is the same wherever the pieces are cut. Every decision reads
//! a bounded stretch, which bounds both what is held and the time per byte.

mod class;
mod colour;
mod custom;
mod emails;
mod found;
mod iban;
mod keys;
mod kind;
mod labels;
mod logins;
mod look_alikes;
mod mask;
mod nearby;
mod needles;
mod numbers;
mod pattern;
mod pem;
mod scan;
mod secret_names;
mod secrets;
mod shapes;
mod urls;
mod view;
mod words;

#[cfg(test)]
mod tests;

pub use class::Class;
pub use found::Match;
pub use kind::Kind;
pub use labels::Labels;
pub use look_alikes::{LookAlike, ids};
pub use mask::{mask_secret_field, mask_secrets};
pub use pattern::Pattern;
pub use scan::{Replace, Rules, Stream, by_name, replace};
