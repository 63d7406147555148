//! Judges a conversation that is sent again with each model request, as the gateway's clients and
//! Python's agent frameworks send theirs.
//!
//! [`history`] passes each message through its hooks once. A [`caller::Caller`] fires the hooks
//! around a request, and a [`run::Run`] those around a prompt and all the requests that answer it.

pub mod cache;
pub mod caller;
pub mod calls;
pub mod history;
pub mod json;
pub mod parts;
pub mod run;
pub mod turn;
