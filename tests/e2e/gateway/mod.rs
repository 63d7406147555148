//! The HTTP gateway, in front of a scripted model.

mod access;
mod answers;
mod command;
mod requests;
mod resilience;
mod rig;

pub use rig::{Api, Client};
