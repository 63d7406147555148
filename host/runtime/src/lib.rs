//! Runs plugins' hooks and tools: one event at a time, and one bracket each for a tool call and a
//! model request.
//!
//! A [`Registry`] holds the wired plugins, and a [`Scope`] says on whose behalf an event fires.
//! This crate knows handlers only. It does not know how a plugin was found, loaded or configured.

mod action;
mod added_context;
mod ask_model;
mod authority;
mod call_state;
mod chain;
mod denial;
mod dispatch;
mod edited_result;
mod emit;
mod failure;
mod front;
mod id;
mod in_flight;
mod limits;
mod model;
mod offer;
mod permission;
mod progress;
pub mod record;
mod recording;
mod redaction;
mod registry;
mod running;
mod scope;
mod services;
mod stream;
mod tool;
mod tool_call;
mod tool_error;
mod trace;
mod unaliased;
mod views;
mod watch;

pub use action::current_action;
pub use added_context::with_added_context;
pub use authority::Authority;
pub use chain::{Chain, WiredHook};
pub use denial::{Denial, DenialKind};
pub use emit::Passed;
pub use failure::host_failure;
pub use front::Front;
pub use id::{new_id, renew_ids};
pub use model::{Answer, Finished, ModelCall};
pub use permission::Permission;
pub use registry::{Registry, Unaliased, Wiring};
pub use running::{Link, Running};
pub use scope::{HookModel, HookPrompt, ProgressReport, Question, Scope};
pub use services::{LatestRegistry, Services, StoreService, log_level};
pub use stream::TextStream;
pub use tool::Tool;
pub use tool_call::ToolCall;
pub use tool_error::ToolError;
pub use trace::{Decision, Step};
