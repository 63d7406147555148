//! The HTTP gateway, in front of a scripted model.

mod access;
mod answers;
mod command;
pub mod cuts;
mod denials;
pub mod faults;
mod gemini;
pub mod got;
mod hidden_text;
mod history;
mod keys;
mod large;
mod prompts;
mod requests;
mod resilience;
mod responses;
pub mod rig;
mod routes;
pub mod talk;

pub use rig::{Api, Client};
