//! What the macros expand to, and what the host shares with the SDK. Not for plugin authors.

mod block_on;
mod checks;
pub mod facts;
mod options;
mod output_schema;
mod record;
mod registration;
mod tool;

pub use crate::outcome::combine;
pub use block_on::{block_on, runtime};
pub use checks::{Matcher, hook_name};
pub use inventory;
pub use options::{Constructor, WithoutNew, decode_options, option_names};
pub use output_schema::{Declared, NoResult, NoSchema, Success};
pub use record::{join, joined_len};
pub use registration::{Binding, Bound, Header, Registration, State};
pub(crate) use tool::schema_of;
pub use tool::{Arguments, Encodable, Infallible, Output, Parameters, Returned};

/// The names of the host's services, each with its fields.
pub mod service {
    /// `[plugin, query, arguments]`
    pub const QUERY: &str = "query";
    /// `[tool, arguments]`
    pub const CALL_TOOL: &str = "call_tool";
    /// `[event, data]`
    pub const EMIT: &str = "emit";
    /// `[tool, arguments]`, as the hook was shown them. Answers with the whole call's effects.
    pub const EFFECTS: &str = "effects";
    /// `[instructions, question]`, and optionally `model` and `timeout_ms`. Answers with the text.
    pub const ASK_MODEL: &str = "ask_model";
    /// `[level, message]`, where the level runs from 1 for an error to 5 for a trace.
    pub const LOG: &str = "log";
    /// No fields. Answers with the highest level that is wanted, or 0.
    pub const LOG_LEVEL: &str = "log_level";
    /// `[operation, arguments]`, as [`Store`](crate::Store) sends them.
    pub const STORE: &str = "store";
    /// `[done, total, message]`, with the context that a running tool was given. `total` may be null.
    pub const PROGRESS: &str = "progress";
    /// No fields, and the same context. Answers whether the tool's caller has given up on it.
    pub const CANCELLED: &str = "cancelled";
}
