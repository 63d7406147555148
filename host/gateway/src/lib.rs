//! An HTTP gateway that puts plugins in front of any agent.
//!
//! A [`Gateway`] speaks OpenAI's Chat Completions and Anthropic's Messages. A request goes from
//! `server` to an `exchange`, which has `wire` translate it for the plugins and sends it `upstream`.
//! The answer comes back through `wire` and `review`.

mod blocking;
mod body;
mod exchange;
mod intake;
mod json;
mod metrics;
mod parsers;
mod refusal;
mod review;
mod server;
mod settings;
mod upstream;
mod wire;

pub use server::Gateway;
pub use settings::{Secrets, Settings, StartError};
