//! An HTTP gateway that puts plugins in front of any agent.
//!
//! A [`Gateway`] speaks OpenAI's Chat Completions and Responses, Anthropic's Messages and Google's
//! Gemini. A request goes from `server` to an `exchange`, which has `wire` translate it for the
//! plugins, has `history` judge its messages, and sends it `upstream`. The answer comes back through
//! `wire` and `review`.

mod blocking;
mod body;
mod cache;
mod caller;
mod calls;
mod document;
mod exchange;
mod history;
mod intake;
mod json;
mod keys;
mod metrics;
mod parsers;
mod parts;
mod refusal;
mod review;
mod run;
mod server;
mod settings;
mod turn;
mod upstream;
mod wire;

pub use keys::{KeysError, KeysFile};
pub use server::Gateway;
pub use settings::{Secrets, Settings, StartError};
