//! The HTTP gateway, in front of a scripted model.

mod access;
mod answers;
mod command;
mod requests;
mod resilience;
pub mod rig;

pub use rig::{Api, Client};
