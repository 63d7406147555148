//! What a run tells its caller. All of it has passed its guards.

use praisonai_host::dispatch::ProgressReport;
use praisonai_plugin_api::{Map, Text};
use serde::Serialize;

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// More of a reply.
    Text(Text),
    /// A reply has ended. Any further text belongs to another.
    ReplyEnded,
    /// A tool call has been admitted.
    ToolStarted {
        /// The tool.
        name: Text,
        /// Its arguments, as edited.
        input: Map,
    },
    /// A running tool has reported its progress.
    ToolProgress {
        /// The tool.
        name: Text,
        /// How far it has come.
        report: ProgressReport,
    },
    /// A tool call has ended, or was refused.
    ToolEnded {
        /// The tool.
        name: Text,
        /// Why there is no result, if there is none.
        error: Option<Text>,
    },
    /// Something that the user should know, such as that a request is being tried again.
    Notice(Text),
    /// The run has its answer. This is the last event.
    Done(Response),
}

/// The answer of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Response {
    /// The answer.
    pub text: Text,
    /// The name of each tool that was called, in order.
    pub tools_used: Vec<Text>,
    /// The tokens of all its requests, those of subagents and compaction included.
    pub usage: Usage,
    /// The session, as plugins were told.
    pub session_id: Text,
    /// The run, as plugins were told.
    pub run_id: Text,
}

/// Tokens, as the provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// Those that the model read.
    pub input_tokens: u64,
    /// Those that it wrote.
    pub output_tokens: u64,
}

impl Usage {
    pub(crate) fn of(usage: &Map) -> Self {
        let count = |key: &str| usage[key].as_u64().unwrap_or_default();
        Self { input_tokens: count("input_tokens"), output_tokens: count("output_tokens") }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// The form in which events carry it.
impl From<Usage> for Map {
    fn from(Usage { input_tokens, output_tokens }: Usage) -> Self {
        Self::from([
            ("input_tokens", input_tokens),
            ("output_tokens", output_tokens),
            ("total_tokens", input_tokens.saturating_add(output_tokens)),
        ])
    }
}
