//! The last step: firing events, and the one bracket each for a tool call and a model request.

mod bulk;
mod denial;
mod emit;
mod inline;
mod model;
mod pass;
mod scope;
mod stream;
mod tool;
mod trace;

pub use denial::{Denial, DenialKind};
pub use emit::Passed;
pub use inline::InlineError;
pub use model::{Answer, Finished, ModelCall};
pub use scope::{Question, Scope};
pub use stream::TextStream;
pub use tool::{ToolCall, ToolError};
pub use trace::{Decision, Step};

pub use crate::id::new_id;
