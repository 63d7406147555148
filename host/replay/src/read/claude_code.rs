//! Claude Code's sessions, and those of its subagents.
//!
//! A row of type `assistant` has calls, and one of type `user` has results or a prompt. Other rows
//! repeat some of these, and are passed over. A fork starts with a copy of its session's rows.

use std::sync::Arc;

use praisonai_host_runtime::Front;
use praisonai_plugin_api::View;
use serde::Deserialize;

use super::collector::{Collector, Ending};
use super::json::{Field, Row, arguments, is_true, json, parts, start_of_text, text};
use crate::event::Session;

/// How the error of a call that did not run starts, where the row does not say so itself.
const REFUSALS: [&str; 8] = [
    "PreToolUse:",
    "Denied by plugin '",
    "Denied, because ",
    "<tool_use_error>",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions ",
    "The user doesn't want to ",
];
/// How a `user` row starts that Claude Code wrote itself.
const NOT_TYPED: [&str; 5] =
    ["<command-", "<local-command-", "<bash-", "<task-notification>", "[Request interrupted"];

#[derive(Default)]
pub(super) struct ClaudeCode {
    session: Arc<Session>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Field<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    input: Field<'a>,
    tool_use_id: Field<'a>,
    content: Field<'a>,
    is_error: Field<'a>,
}

impl ClaudeCode {
    pub fn recognises(row: &Row<'_>) -> bool {
        row.claude_session.is_some() || row.message.is_some() && has_message(row)
    }

    pub fn read(&mut self, row: &Row<'_>, collector: &mut Collector) -> Result<(), String> {
        if !has_message(row) {
            return Ok(());
        }
        let content = parts::<Message<'_>>(row.message, "message")?.content;
        let blocks: Vec<Block<'_>> =
            if json(content).starts_with('[') { parts(content, "content")? } else { Vec::new() };
        let (has_moved, time) = (self.follow(row), row.time());
        let mut is_prompt = text(row.kind) == "user";
        for block in blocks {
            match &*text(block.kind) {
                "tool_use" if collector.is_first_copy(&text(block.id), block.input, time) => {
                    let sent = View::new(&*text(block.name), arguments(block.input)?);
                    collector.call(&self.session, time, &text(block.id), sent);
                }
                "tool_result" => {
                    is_prompt = false;
                    collector.result(&text(block.tool_use_id), ending(row, &block));
                }
                _ => {}
            }
        }
        // A result's row has the folder that its call has left the agent in.
        if has_moved && !is_prompt {
            collector.move_waiting(&self.session);
        }
        if is_prompt
            && ![row.is_subagents, row.is_meta, row.is_summary].into_iter().any(is_true)
            && !NOT_TYPED.iter().any(|start| start_of_text(content).starts_with(start))
            && collector.is_first_copy(&text(row.uuid), content, time)
        {
            collector.prompt(&self.session, time, content);
        }
        Ok(())
    }

    /// Takes the row's session and folder, and returns whether only the folder has changed.
    fn follow(&mut self, row: &Row<'_>) -> bool {
        let (id, folder, known) = (text(row.claude_session), text(row.cwd), &self.session);
        let is_same = !known.agent.is_empty() && known.id == *id;
        if is_same && (folder.is_empty() || known.working_dir == *folder) {
            return false;
        }
        let start_dir = Some(&*known.start_dir).filter(|dir| is_same && !dir.is_empty());
        self.session = Arc::new(Session {
            front: Front::Hook.name().into(),
            agent: "claude-code".into(),
            id: id.as_ref().into(),
            start_dir: start_dir.unwrap_or(&folder).into(),
            working_dir: folder.as_ref().into(),
            ..Session::default()
        });
        is_same
    }
}

fn has_message(row: &Row<'_>) -> bool {
    matches!(&*text(row.kind), "assistant" | "user")
}

fn ending<'a>(row: &Row<'a>, result: &Block<'a>) -> Ending<'a> {
    let (output, is_error) = (result.content, is_true(result.is_error));
    let is_refusal = || REFUSALS.iter().any(|start| start_of_text(output).starts_with(start));
    if is_error && (row.denial_kind.is_some() || is_refusal()) {
        Ending::Stopped { message: output }
    } else {
        Ending::Ran { output, is_error }
    }
}
