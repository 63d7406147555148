//! Our own agent's transcripts: a header, and then the new messages of each run.

use std::sync::Arc;

use praisonai_host_runtime::Front;
use praisonai_plugin_api::View;
use serde::Deserialize;

use super::collector::{Collector, Ending};
use super::json::{Field, Row, arguments, json, parts, start_of_text, text};
use crate::event::Session;

const FORMAT: &str = "praisonai-transcript";
const VERSION: &str = "1";
/// How the result of a call that did not run starts.
const REFUSALS: [&str; 7] = [
    "Error: Denied",
    "Error: No tool named '",
    "Error: The arguments ",
    "Error: The run was cancelled before ",
    "Error: The run was ended before ",
    "Error: Only ",
    "Error: This call is outside ",
];

pub(super) struct Transcript {
    session: Arc<Session>,
    /// How many messages the history has.
    length: usize,
    is_readable: bool,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Field<'a>,
    content: Field<'a>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    tool_call_id: Field<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Field<'a>,
    function: Function<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Field<'a>,
    arguments: Field<'a>,
}

impl Default for Transcript {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl Transcript {
    fn new(id: &str, folder: &str) -> Self {
        let session = Session {
            front: Front::Agent.name().into(),
            agent: "agent".into(),
            id: id.into(),
            start_dir: folder.into(),
            working_dir: folder.into(),
            ..Session::default()
        };
        Self { session: session.into(), length: 0, is_readable: true }
    }

    pub fn recognises(row: &Row<'_>) -> bool {
        text(row.format) == FORMAT || row.keep.is_some() && row.messages.is_some()
    }

    pub fn read(&mut self, row: &Row<'_>, collector: &mut Collector) -> Result<(), String> {
        if row.format.is_some() {
            *self = Self::new(&text(row.session_id), &text(row.working_dir));
            self.is_readable = json(row.version) == VERSION;
        }
        if !self.is_readable {
            return Err("its transcript has a later format; update praisonai to read it".into());
        }
        if row.format.is_some() {
            return Ok(());
        }
        let keep: usize = parts(row.keep, "keep")?;
        let messages: Vec<Message<'_>> = parts(row.messages, "messages")?;
        // A compaction writes the latest messages again, after its summary.
        let is_rewrite = keep < self.length;
        self.length = keep.saturating_add(messages.len());
        for Message { role, content, tool_calls, tool_call_id } in messages {
            match &*text(role) {
                "user" if !is_rewrite => collector.prompt(&self.session, None, content),
                "tool" => collector.result(&text(tool_call_id), ending(content)),
                _ => {}
            }
            for ToolCall { id, function } in tool_calls.unwrap_or_default() {
                let is_new =
                    collector.is_new((&self.session.id, json(id), json(function.arguments)));
                if is_new || !is_rewrite {
                    let sent = View::new(&*text(function.name), arguments(function.arguments)?);
                    collector.call(&self.session, None, &text(id), sent);
                }
            }
        }
        Ok(())
    }
}

fn ending(output: Field<'_>) -> Ending<'_> {
    let start = start_of_text(output);
    match REFUSALS.iter().any(|refusal| start.starts_with(refusal)) {
        true => Ending::Stopped { message: output },
        false => Ending::Ran { output, is_error: start.starts_with("Error: ") },
    }
}
