//! What coding agents write into a conversation, beside what their user types.

use praisonai_plugin_api::{Context, Value};

use crate::parts;

/// How a text starts that Claude Code, Codex, Gemini CLI or opencode has put in the user's mouth.
const INJECTED: [&str; 19] = [
    "<system-reminder>",
    "<local-command-",
    "<bash-stdout>",
    "<task-notification>",
    "<available-deferred-tools>",
    "[Request interrupted by user",
    "Base directory for this skill:",
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<skill>",
    "# AGENTS.md instructions",
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up the context",
    "Called the Read tool with the following input:",
    "Attached image(s) from tool result:",
];

/// Whether an agent wrote this text of a user's message.
pub fn is_injected(text: &str) -> bool {
    let text = text.trim_start();
    INJECTED.iter().any(|start| text.starts_with(start))
}

/// Adds the agent's folders to `context`, if the conversation states them.
///
/// Only a system prompt, and a whole text that the agent wrote for this purpose, can state them.
/// A tool's result or a quoted file is neither, so it can't move the folder that rules start from.
pub fn with_folders(context: Context, messages: &[Value]) -> Context {
    let (mut project, mut working, mut is_opening) = (None, None, true);
    for message in messages {
        let role = message["role"].as_str().unwrap_or_default();
        is_opening &= role != "assistant";
        for text in parts::own_texts(message).filter(|_| matches!(role, "system" | "user")) {
            let stated = match is_opening && working.is_none() {
                true => opening(role, text),
                false => update(role, text).map(|working| (working, working)),
            };
            if let Some((root, folder)) = stated {
                (project, working) = (project.or(Some(root)), Some(folder));
            }
        }
    }
    match project.zip(working) {
        Some((project, working)) => context.with_working_dir(working).with_project_dir(project),
        None => context,
    }
}

/// The project's folder and the working one, as an agent states them before the model's first reply.
fn opening<'a>(role: &str, text: &'a str) -> Option<(&'a str, &'a str)> {
    let working = match role {
        "system" => after(text, "\n - Primary working directory: ", "\n").or_else(|| {
            let environment = text.split_once("<env>\n")?.1;
            after(environment, "Working directory: ", "\n")
        }),
        _ if text.starts_with("<session_context>")
            || text.starts_with("This is the Gemini CLI") =>
        {
            after(text, "- **Workspace Directories:**\n  - ", "\n")
                .or_else(|| after(text, "I'm currently working in the directory: ", "\n"))
        }
        _ => None,
    };
    let working = working.or_else(|| update(role, text))?;
    // Outside a repository, opencode gives the root of the file system.
    let root = after(text, "  Workspace root folder: ", "\n");
    Some((
        root.filter(|root| *root != "/" && working.starts_with(root)).unwrap_or(working),
        working,
    ))
}

/// The working folder, as Claude Code and Codex state it at any point.
fn update<'a>(role: &str, text: &'a str) -> Option<&'a str> {
    if let Some(environment) = text.strip_prefix("<environment_context>") {
        return after(environment, "<cwd>", "</cwd>");
    }
    let note = text.strip_prefix("<system-reminder>\n").or((role == "system").then_some(text))?;
    let environment = note.strip_prefix("# Environment")?.split("\n\n").next()?;
    let line = after(environment, "\n - Primary working directory: ", "\n")?;
    let moved = line.strip_suffix(')').and_then(|line| line.rsplit_once(" (was "));
    Some(moved.map_or(line, |(folder, _)| folder))
}

/// The absolute path that follows `label`, up to `end` or the end of the text.
fn after<'a>(text: &'a str, label: &str, end: &str) -> Option<&'a str> {
    let start = memchr::memmem::find(text.as_bytes(), label.as_bytes())? + label.len();
    let path = text[start..].split(end).next()?.trim_end_matches('\r');
    let is_absolute = matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    is_absolute.then_some(path)
}
