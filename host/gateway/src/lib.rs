//! An HTTP gateway that puts plugins in front of any agent.
//!
//! A [`Gateway`] speaks OpenAI's Chat Completions and Responses, Anthropic's Messages and Google's
//! Gemini. A request goes from `server` to an `exchange`, which has `intake` read it as a
//! `document`, has `wire` translate it for the plugins, has `history` judge its messages, and sends
//! it `upstream`. The answer comes back through `wire` and `review`.

mod blocking;
mod body;
mod document;
mod exchange;
mod intake;
mod keys;
mod metrics;
mod numbers;
mod parsers;
mod refusal;
mod review;
mod server;
mod settings;
mod survey;
mod upstream;
mod wire;

use praisonai_host_conversation::{cache, caller, calls, history, json, parts, run, turn};

pub use keys::{KeysError, KeysFile};
pub use server::Gateway;
pub use settings::{Secrets, Settings, StartError};
