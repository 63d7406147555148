//! Codex's sessions, which it calls rollouts.
//!
//! A `response_item` is a call or a result as the model saw it. An `event_msg` tells what Codex did,
//! which matters for prompts and for the calls within a script. A compaction repeats older items in
//! a row of another type, and a subagent's file may start with a copy of its parent's.

use std::fmt::Write;
use std::sync::Arc;

use jiff::Timestamp;
use memchr::memmem;
use praisonai_host_runtime::Front;
use praisonai_plugin_api::{Map, Text, Value, View};
use serde::Deserialize;

use super::collector::{Collector, Ending};
use super::json::{Field, Row, arguments, json, parts, start_of_text, text, value};
use crate::event::Session;

/// The tool that runs JavaScript, and how the ids of the calls that it makes start.
const SCRIPT: &str = "exec";
const IN_SCRIPT: &str = "exec-";
/// How many of the latest scripts may still have a command running.
const MAX_SCRIPTS: usize = 1_000;
const BLOCKED: &str = " blocked by PreToolUse hook: ";
/// How the result of a call that did not run starts.
const REFUSALS: [&str; 11] = [
    "Command blocked by ",
    "Tool call blocked by ",
    "approval policy is ",
    "exec command rejected",
    "patch rejected",
    "write_stdin rejected",
    "rejected by user",
    "user rejected ",
    "This action was rejected",
    "unsupported ",
    "failed to parse function arguments",
];

#[derive(Default)]
pub(super) struct Codex {
    session: Arc<Session>,
    /// The id of the thread that this one was forked from.
    parent: Text,
    scripts: Vec<Script>,
}

/// A script often computes its commands, so those that it ran are judged in its place, as they are
/// under `praisonai hook`. A script is judged itself only if it has none by its end, or was stopped.
struct Script {
    call_id: Text,
    started_ms: i64,
    has_calls: bool,
    has_ended: bool,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    session_id: Field<'a>,
    forked_from_id: Field<'a>,
    cwd: Field<'a>,
    call_id: Field<'a>,
    namespace: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
    input: Field<'a>,
    action: Field<'a>,
    output: Field<'a>,
    message: Field<'a>,
    item: Field<'a>,
    started_at_ms: Field<'a>,
}

/// Something that Codex has done.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Done<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    status: Field<'a>,
    content: Field<'a>,
    aggregated_output: Field<'a>,
}

impl Codex {
    pub fn read(&mut self, row: &Row<'_>, collector: &mut Collector) -> Result<(), String> {
        let kind = text(row.kind);
        if !matches!(&*kind, "session_meta" | "turn_context" | "response_item" | "event_msg") {
            return Ok(());
        }
        let payload: Payload<'_> = parts(row.payload, "payload")?;
        match (&*kind, &*text(payload.kind)) {
            ("session_meta", _) => self.start(&payload),
            ("turn_context", _) => self.move_to(&text(payload.cwd)),
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.call(&payload, row.time(), collector)?;
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.result(&text(payload.call_id), payload.output, collector);
            }
            // Older versions have this in place of an item.
            ("event_msg", "user_message")
                if collector.is_new((row.time(), json(payload.message))) =>
            {
                collector.prompt(&self.session, row.time(), payload.message);
            }
            ("event_msg", "item_completed") => self.done(&payload, row.time(), collector)?,
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, meta: &Payload<'_>) {
        // A copy of the parent's history starts with the parent's first row.
        let is_copy = !self.parent.is_empty() && self.parent == *text(meta.id);
        self.parent = text(meta.forked_from_id).as_ref().into();
        if !is_copy {
            let id = text(meta.session_id.or(meta.id)).as_ref().into();
            self.session = Session { id, ..Session::default() }.into();
            self.move_to(&text(meta.cwd));
        }
    }

    fn move_to(&mut self, folder: &str) {
        let known = &self.session;
        if known.agent.is_empty() || !folder.is_empty() && known.working_dir != folder {
            self.session = Arc::new(Session {
                front: Front::Hook.name().into(),
                agent: "codex".into(),
                id: known.id.clone(),
                start_dir: folder.into(),
                working_dir: folder.into(),
                ..Session::default()
            });
        }
    }

    fn call(
        &mut self,
        call: &Payload<'_>,
        time: Option<Timestamp>,
        collector: &mut Collector,
    ) -> Result<(), String> {
        let (id, given) = (text(call.call_id.or(call.id)), call.arguments.or(call.action));
        if !collector.is_first_copy(&id, given.or(call.input), time) {
            return Ok(());
        }
        let input = match call.input {
            Some(_) => Map::from([("input", &*text(call.input))]),
            None => arguments(given)?,
        };
        let (namespace, name) = (text(call.namespace), text(call.name));
        let name: Text = match &*name {
            "" => "local_shell".into(),
            _ if namespace.starts_with("mcp__") => {
                format!("{}__{name}", namespace.trim_end_matches('_')).into()
            }
            name => name.into(),
        };
        if name == SCRIPT {
            self.scripts.drain(..self.scripts.len().saturating_sub(MAX_SCRIPTS));
            let (call_id, started_ms) =
                (id.as_ref().into(), time.map_or(0, |it| it.as_millisecond()));
            self.scripts.push(Script { call_id, started_ms, has_calls: false, has_ended: false });
        }
        self.move_to("");
        collector.call(&self.session, time, &id, View::new(name, input));
        Ok(())
    }

    fn result(&mut self, id: &str, output: Field<'_>, collector: &mut Collector) {
        let Some(tool) = collector.tool_of(id) else { return };
        let (start, is_script) = (start_of_text(output), tool == SCRIPT);
        let holds = |words: &str| memmem::find(json(output).as_bytes(), words.as_bytes()).is_some();
        let is_stopped = REFUSALS.iter().any(|refusal| start.starts_with(refusal))
            || start.starts_with("exec_command failed") && holds("Rejected(")
            || is_script && start.starts_with("Script failed") && holds(BLOCKED)
            || tool.starts_with("mcp__praisonai") && holds("\"Denied");
        let script = self.scripts.iter_mut().rev().find(|it| is_script && it.call_id == id);
        let is_replaced = script.is_some_and(|script| {
            script.has_ended = true;
            script.has_calls
        });
        match is_stopped {
            true => collector.result(id, Ending::Stopped { message: output }),
            false if is_replaced => drop(collector.take_back(id)),
            false => collector.result(id, Ending::Ran { output, is_error: false }),
        }
    }

    fn done(
        &mut self,
        event: &Payload<'_>,
        time: Option<Timestamp>,
        collector: &mut Collector,
    ) -> Result<(), String> {
        let done: Done<'_> = parts(event.item, "item")?;
        let id = text(done.id);
        if text(done.kind) == "UserMessage" && collector.is_first_copy(&id, done.content, time) {
            collector.prompt(&self.session, time, done.content);
        }
        if !id.starts_with(IN_SCRIPT) {
            return Ok(());
        }
        // A command can outlast its script, and end during a later one.
        let started_ms = json(event.started_at_ms).parse().unwrap_or(i64::MAX);
        let is_its_script = |script: &&mut Script| script.started_ms <= started_ms;
        let Some(script) = self.scripts.iter_mut().rev().find(is_its_script) else { return Ok(()) };
        let is_judged_whole = script.has_ended && !script.has_calls;
        let sent = call_in_script(&value(json(event.item))).filter(|_| !is_judged_whole);
        if let Some(sent) = sent {
            script.has_calls = true;
            collector.call(&self.session, time, &id, sent);
            let output = done.aggregated_output;
            let ending = match &*text(done.status) {
                "declined" => Ending::Stopped { message: output },
                status => Ending::Ran { output, is_error: status == "failed" },
            };
            collector.result(&id, ending);
        }
        Ok(())
    }
}

/// The call that would do what a script has done.
fn call_in_script(done: &Value) -> Option<View> {
    let (name, input) = match done["type"].as_str()? {
        "CommandExecution" => {
            let command = match &**done["command"].as_array()? {
                [_shell, flag, script] if *flag == "-lc" || *flag == "-c" => script,
                _ => &done["command"],
            };
            let workdir = done["cwd"].as_str().map(folder_of_url);
            ("exec_command".into(), Map::from([("cmd", command)]).with("workdir", workdir))
        }
        "FileChange" => ("apply_patch".into(), Map::from([("input", patch(&done["changes"])?)])),
        "McpToolCall" => (
            format!("mcp__{}__{}", done["server"].as_str()?, done["tool"].as_str()?),
            done["arguments"].as_object().cloned().unwrap_or_default(),
        ),
        _ => return None,
    };
    Some(View::new(name, input))
}

/// Older versions write a plain path.
fn folder_of_url(url: &str) -> String {
    let path = url::Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
    path.map_or_else(|| url.into(), |path| path.to_string_lossy().into())
}

/// The patch that makes these changes.
fn patch(changes: &Value) -> Option<String> {
    let mut patch = String::from("*** Begin Patch\n");
    for (path, change) in changes.as_object()?.iter() {
        let lines = |key: &str| change[key].as_str().unwrap_or_default().lines();
        let written = match change["type"].as_str()? {
            "add" => writeln!(patch, "*** Add File: {path}")
                .and_then(|()| lines("content").try_for_each(|line| writeln!(patch, "+{line}"))),
            "delete" => writeln!(patch, "*** Delete File: {path}"),
            _ => {
                let moved = change["move_path"].as_str().map(|to| format!("*** Move to: {to}\n"));
                let hunks =
                    lines("unified_diff").filter(|line| line.starts_with([' ', '+', '-', '@']));
                let mut hunks = hunks.map(|line| if line.starts_with('@') { "@@" } else { line });
                write!(patch, "*** Update File: {path}\n{}", moved.unwrap_or_default())
                    .and_then(|()| hunks.try_for_each(|line| writeln!(patch, "{line}")))
            }
        };
        written.ok()?;
    }
    Some(patch + "*** End Patch\n")
}
