//! One line of the script.

use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};

/// The prompt tokens that every answer reports.
pub const INPUT_TOKENS: u64 = 10;
/// The completion tokens that every answer reports.
pub const OUTPUT_TOKENS: u64 = 5;

/// What the server does with one request.
///
/// A body is sent in frames: one for JSON, and one for each event of a stream. An OpenAI stream
/// has one frame before the first piece of text, and an Anthropic stream has two.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) thought: Option<String>,
    pub(super) pieces: Vec<String>,
    /// Each call's tool and arguments.
    pub(super) calls: Vec<(String, String)>,
    pub(super) has_custom_calls: bool,
    pub(super) namespace: Option<&'static str>,
    pub(super) ending: Option<&'static str>,
    /// After how many frames an error takes the place of the rest.
    pub(super) error_event: Option<(usize, Value)>,
    pub(super) raw: Option<Vec<Bytes>>,
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    pub(super) delay: Duration,
    pub(super) gap: Duration,
    /// The seed of the places at which the body is cut, and whether it ends at one.
    pub(super) cuts: Option<(u64, bool)>,
    pub(super) fault: Option<(usize, Fault)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    Cut,
    End,
    Stall,
}

impl Reply {
    /// An answer that streams as one piece.
    pub fn text(text: impl ToString) -> Self {
        Self::pieces([text])
    }

    /// An answer that streams in these pieces.
    pub fn pieces(pieces: impl IntoIterator<Item = impl ToString>) -> Self {
        let pieces = pieces.into_iter().map(|piece| piece.to_string()).collect();
        Self { pieces, status: 200, ..Self::default() }
    }

    /// A call of a tool. `arguments` is JSON, or any text that should stand in for it. The id is
    /// `call_R_C` for call `C` of request `R`, both counted from 1.
    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        Self::pieces([""; 0]).and_call(tool, arguments)
    }

    /// In Responses, a call of a tool whose input is free text.
    pub fn custom_call(tool: &str, input: impl ToString) -> Self {
        Self { has_custom_calls: true, ..Self::call(tool, input) }
    }

    /// In Responses, the namespace of the tools that are called.
    pub fn in_namespace(self, namespace: Option<&'static str>) -> Self {
        Self { namespace, ..self }
    }

    /// Adds a call to the answer.
    pub fn and_call(mut self, tool: &str, arguments: impl ToString) -> Self {
        self.calls.push((tool.into(), arguments.to_string()));
        self
    }

    /// Begins the answer with reasoning, which is signed in each API that signs it.
    pub fn after_thinking(self, thought: impl ToString) -> Self {
        Self { thought: Some(thought.to_string()), ..self }
    }

    /// Ends the answer for this reason, in the API's own word.
    pub fn ending_in(self, reason: &'static str) -> Self {
        Self { ending: Some(reason), ..self }
    }

    /// Ends a stream with this event after this many frames.
    pub fn failing_after(self, frames: usize, error: Value) -> Self {
        Self { error_event: Some((frames, error)), ..self }
    }

    /// Sends the body in frames that begin at any byte, as `seed` picks them.
    pub fn cut_anywhere(self, seed: u64) -> Self {
        Self { cuts: Some((seed, false)), ..self }
    }

    /// The same, and ends the body at any byte before its last.
    pub fn ending_anywhere(self, seed: u64) -> Self {
        Self { cuts: Some((seed, true)), ..self }
    }

    /// An error, with a body that both kinds of client can read.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"type": "error", "error": {"type": "api_error", "message": message}});
        Self::raw(status, body.to_string())
    }

    /// Exactly this status and body, as `application/json` unless a header says otherwise.
    pub fn raw(status: u16, body: impl Into<Bytes>) -> Self {
        Self { raw: Some(vec![body.into()]), status, ..Self::default() }
    }

    /// Exactly these frames, as `text/event-stream`.
    pub fn frames(frames: impl IntoIterator<Item = impl Into<Bytes>>) -> Self {
        let raw = Some(frames.into_iter().map(Into::into).collect());
        Self { raw, status: 200, ..Self::default() }.header("content-type", "text/event-stream")
    }

    /// No response at all, not even headers.
    pub fn stall() -> Self {
        Self::text("").delayed(Duration::from_secs(24 * 3600))
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Waits before the headers.
    pub fn delayed(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits before each frame.
    pub fn paced(self, gap: Duration) -> Self {
        Self { gap, ..self }
    }

    /// Drops the connection after this many frames.
    pub fn cut_after(self, frames: usize) -> Self {
        Self { fault: Some((frames, Fault::Cut)), ..self }
    }

    /// Ends the body, as HTTP should, after only this many frames.
    pub fn end_after(self, frames: usize) -> Self {
        Self { fault: Some((frames, Fault::End)), ..self }
    }

    /// Goes silent after this many frames.
    pub fn stall_after(self, frames: usize) -> Self {
        Self { fault: Some((frames, Fault::Stall)), ..self }
    }
}
