//! What a handler is told: the fields of both dialects in one object.

use std::path::Path;

use praisonai_host_tools::{FILE_EDITOR, Vocabulary, with_result_text};
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::{Map, Value, View};

use crate::{Dialect, HookEvent, HookHandler};

/// The key in a context that maps an MCP tool's shortened name to its full one, which is what
/// matchers are written for.
pub const FULL_TOOL_NAME: &str = "full_tool_name";

/// A tool call as one handler sees it.
pub(super) struct SeenCall<'a> {
    /// Our name for the tool, in full.
    pub tool: &'a str,
    /// The name that the handler's matcher or dialect expects.
    pub name: &'a str,
    /// Claude Code's name for the call, if it has one of its own.
    alias: Option<&'static str>,
    /// The call as Claude Code's view of it was made from, with an absolute path.
    ours: View,
    /// The arguments under the names of both dialects.
    input: Map,
}

impl<'a> SeenCall<'a> {
    /// `None` if the handler's matcher is for other tools.
    pub(super) fn new(handler: &HookHandler, event: &'a Event, working_dir: &Path) -> Option<Self> {
        let (tool, ours) = (event.get("tool_name").as_str()?, event.get("tool_input").as_object()?);
        let mut absolute = View::new(tool, ours.clone());
        if let Some(path) = ours["path"].as_str().filter(|_| tool == FILE_EDITOR) {
            absolute.input.insert("path", working_dir.join(path).to_string_lossy().as_ref());
        }
        let (alias, theirs) = Vocabulary::claude_view(&absolute).unzip();
        let tool = event.context().as_map()[FULL_TOOL_NAME][tool].as_str().unwrap_or(tool);
        let names = match handler.dialect {
            Dialect::ClaudeCode => [alias, Some(tool)],
            Dialect::OpenHands => [Some(tool), alias],
        };
        let name = names.into_iter().flatten().find(|name| handler.matcher.matches(name))?;
        let theirs = theirs.unwrap_or_default();
        let input = match (tool, Some(name) == alias) {
            (FILE_EDITOR, _) => ours.iter().chain(theirs.iter()).collect(),
            (_, true) => theirs,
            (_, false) => ours.clone(),
        };
        Some(Self { tool, name, alias, ours: absolute, input })
    }

    /// Our arguments for a handler's `updatedInput`, in whichever dialect it made its changes.
    pub(super) fn our_input(&self, updated: &Map) -> Map {
        const THEIRS: [&str; 6] =
            ["file_path", "content", "old_string", "new_string", "offset", "limit"];
        let is_changed = |key: &&str| updated.get(key).is_some_and(|new| *new != self.input[key]);
        let from_claude = |alias| {
            Vocabulary::default()
                .write_back_as(alias, &self.ours, updated)
                .unwrap_or_else(|| updated.clone())
        };
        match self.alias {
            Some(alias) if self.tool != FILE_EDITOR && self.name == alias => from_claude(alias),
            Some(alias) if self.tool == FILE_EDITOR => {
                if updated.get("path").is_none() || THEIRS.iter().any(is_changed) {
                    return from_claude(alias);
                }
                updated.iter().filter(|(key, _)| !THEIRS.contains(&key.as_str())).collect()
            }
            _ => updated.clone(),
        }
    }

    /// A result in the shape that goes with the tool's name.
    fn response(&self, dialect: Dialect, output: &Value, is_error: &Value) -> Value {
        let Some(text) = output.as_str() else { return output.clone() };
        let shape = match self.name {
            "Bash" => Map::from([("stdout", "")]).with("interrupted", false),
            "Read" => {
                let file = Map::from([("filePath", &self.input["file_path"])]).with("content", "");
                Map::from([("type", "text")]).with("file", file)
            }
            "Write" | "Edit" => {
                let file = Map::from([("filePath", &self.input["file_path"])]);
                file.with("content", Vec::<Value>::new())
            }
            _ if dialect == Dialect::ClaudeCode && self.alias.is_none() => return output.clone(),
            _ => Map::from([("is_error", is_error)]).with("content", Vec::<Value>::new()),
        };
        with_result_text(&shape.into(), text).unwrap_or_default()
    }
}

/// What the matcher of an event that is not about a tool is tested against.
pub(super) fn subject<'a>(handler: &HookHandler, event: &'a Event) -> &'a str {
    let field = match handler.event {
        HookEvent::Setup => return "init",
        HookEvent::PreCompact | HookEvent::PostCompact => return "auto",
        HookEvent::SubagentStart => return event.context().agent(),
        HookEvent::UserPromptExpansion => return typed_command(event).unwrap_or_default().0,
        HookEvent::SessionStart => "source",
        HookEvent::SessionEnd => "reason",
        HookEvent::Notification => "kind",
        HookEvent::SubagentStop => "subagent",
        HookEvent::StopFailure => "error_kind",
        _ => return "",
    };
    event.get(field).as_str().unwrap_or_default()
}

/// The name and the arguments of the command that a prompt is, if it is one.
pub(super) fn typed_command(event: &Event) -> Option<(&str, &str)> {
    let typed = event.get("text").as_str()?.trim().strip_prefix('/')?;
    let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    (!name.is_empty() && !name.contains('/')).then_some((name, arguments.trim_start()))
}

/// The object on a handler's stdin.
pub(super) fn describe(
    handler: &HookHandler,
    event: &Event,
    call: Option<&SeenCall<'_>>,
    working_dir: &Path,
    transcript: &str,
) -> Map {
    let (name, dir) = (handler.event.name(), working_dir.to_string_lossy());
    let mut input = Map::from([
        ("hook_event_name", name),
        ("event_type", name),
        ("session_id", event.context().session_id()),
        ("cwd", &dir),
        ("working_dir", &dir),
        ("transcript_path", transcript),
        ("permission_mode", "default"),
    ]);
    input.insert("metadata", Map::new());
    let context = event.context();
    if !context.parent_run_id().is_empty() {
        input = input.with("agent_id", context.run_id()).with("agent_type", context.agent());
    }
    let copied: &[(&str, &str)] = match handler.event {
        HookEvent::SessionStart => &[("source", "source")],
        HookEvent::SessionEnd => &[("reason", "reason")],
        HookEvent::UserPromptSubmit | HookEvent::UserPromptExpansion => {
            &[("prompt", "text"), ("message", "text")]
        }
        HookEvent::PostToolUse => &[("duration_ms", "duration_ms")],
        HookEvent::PostToolUseFailure => &[("error", "tool_output")],
        HookEvent::Notification => &[("notification_type", "kind"), ("message", "message")],
        HookEvent::PostCompact => &[("compact_summary", "summary")],
        HookEvent::Stop => &[("last_assistant_message", "response")],
        HookEvent::SubagentStop => {
            &[("agent_type", "subagent"), ("last_assistant_message", "result")]
        }
        HookEvent::StopFailure => &[("error", "error_kind"), ("error_details", "message")],
        _ => &[],
    };
    for (theirs, ours) in copied {
        input.insert(*theirs, event.get(ours));
    }
    if let Some(call) = call {
        input = input.with("tool_name", call.name).with("tool_input", call.input.clone());
        input.insert("tool_use_id", event.get("call_id"));
    }
    match (&handler.event, call) {
        (HookEvent::PostToolUse, Some(call)) => {
            let (output, is_error) = (event.get("tool_output"), event.get("is_error"));
            input.with("tool_response", call.response(handler.dialect, output, is_error))
        }
        (HookEvent::UserPromptExpansion, _) => {
            let (name, arguments) = typed_command(event).unwrap_or_default();
            let input = input.with("expansion_type", "slash_command").with("command_name", name);
            input.with("command_args", arguments)
        }
        (HookEvent::Stop | HookEvent::SubagentStop, _) => {
            if handler.event == HookEvent::SubagentStop {
                input.insert("agent_transcript_path", transcript);
            }
            input.with("stop_hook_active", event.get("follow_ups").as_u64() > Some(0))
        }
        (HookEvent::Setup | HookEvent::PreCompact | HookEvent::PostCompact, _) => {
            input.with("trigger", subject(handler, event))
        }
        _ => input,
    }
}
