//! The tools of other agents. To add an agent, add its rows here and in `docs/tool-calls.md`.

use super::row::Action::*;
use super::row::Arg::*;
use super::row::{EDITOR_ARGS, Row, TERMINAL_ARGS};
use crate::{FILE_EDITOR, TERMINAL};

/// Makes a `match` of the table.
macro_rules! table {
    ($($($name:literal)|+ => [$($row:expr),+ $(,)?],)+) => {
        /// Every name in the table.
        pub(super) const NAMES: &[&str] = &[$($($name),+),+];

        fn listed(name: &str) -> &'static [Row<'static>] {
            match name {
                $($($name)|+ => const { &[$($row),+] },)+
                _ => &[],
            }
        }
    };
}

/// One form of a tool: what it does, then the meaning and the agent's name of each argument.
macro_rules! row {
    ($action:ident { $($arg:ident: $name:literal),+ }) => {
        Row::new($action, &[$(($arg, $name)),+])
    };
}

/// The name of our MCP server.
const SERVER: &str = "praisonai";

pub(super) const OUR_TERMINAL: Row<'static> = Row::new(Run, TERMINAL_ARGS);
pub(super) const OUR_EDITOR: Row<'static> = Row::new(Editor, EDITOR_ARGS);

// Copilot CLI sends these under its own names, and to some hooks under Claude Code's.
const COPILOT_VIEW: Row<'static> = row!(Read { Path: "path", ViewRange: "view_range" });
const COPILOT_CREATE: Row<'static> = row!(Write { Path: "path", FileText: "file_text" });
const COPILOT_EDIT: Row<'static> =
    row!(Edit { Path: "path", OldStr: "old_str", NewStr: "new_str" });
const COPILOT_GREP: Row<'static> = row!(Search { Query: "pattern", Path: "paths", Filter: "glob" });
const COPILOT_GLOB: Row<'static> = row!(Search { Query: "pattern", Path: "paths" });

const CLAUDE_READ: Row<'static> =
    row!(Read { Path: "file_path", FirstLine: "offset", LineCount: "limit" });
const CLAUDE_WRITE: Row<'static> = row!(Write { Path: "file_path", FileText: "content" });
const CLAUDE_EDIT: Row<'static> = row!(Edit {
    Path: "file_path",
    OldStr: "old_string",
    NewStr: "new_string",
    ReplaceAll: "replace_all"
});
const CLAUDE_GLOB: Row<'static> = row!(Search { Query: "pattern", Path: "path" });

table! {
    // Claude Code. Codex's hooks say `Bash` too.
    "Bash" => [row!(Run { Command: "command", Millis: "timeout" })],
    "Monitor" => [row!(Run { Command: "command", Millis: "timeout_ms" }).special()],
    "PowerShell" | "powershell" => [
        row!(RunPowerShell { Command: "command", Millis: "timeout" }).special(),
    ],
    "Read" => [CLAUDE_READ, COPILOT_VIEW],
    "Write" => [CLAUDE_WRITE, COPILOT_CREATE, row!(Write { Path: "path", FileText: "contents" })],
    "Edit" => [CLAUDE_EDIT, COPILOT_EDIT, COPILOT_CREATE, row!(Patch { Source: "input" })],
    "MultiEdit" => [row!(MultiEdit {
        Path: "file_path", Edits: "edits", OldStr: "old_string", NewStr: "new_string",
        ReplaceAll: "replace_all"
    })],
    "NotebookEdit" => [row!(Edit { Path: "notebook_path", NewStr: "new_source" }).special()],
    "Grep" => [row!(Search { Query: "pattern", Path: "path", Filter: "glob" }), COPILOT_GREP],
    "Glob" => [CLAUDE_GLOB, COPILOT_GLOB],

    // Anthropic's built-in editor
    "str_replace_based_edit_tool" | "str_replace_editor" => [
        OUR_EDITOR,
        row!(Editor {
            NewStr: "insert_text", Path: "path", Operation: "command", InsertLine: "insert_line"
        }),
    ],

    // Codex, and the built-in calls of the Responses API
    "exec_command" => [row!(Run { Command: "cmd", Workdir: "workdir" })],
    "shell_command" => [row!(Run { Command: "command", Workdir: "workdir", Millis: "timeout_ms" })],
    "shell" => [
        row!(Run { Command: "command", Workdir: "workdir", Millis: "timeout_ms" }),
        row!(Run { Commands: "commands", Millis: "timeout_ms" }),
    ],
    "local_shell" => [
        row!(Run { Command: "command", Workdir: "working_directory", Millis: "timeout_ms" }),
    ],
    "write_stdin" => [row!(Type { Command: "chars" })],
    "view_image" => [row!(Read { Path: "path" }).special()],
    "exec" => [row!(JavaScript { Source: "input" })],
    "apply_patch" => [
        row!(Patch { Source: "command" }),
        row!(Patch { Source: "input" }),
        row!(Patch { Source: "patch" }),
        row!(Patch { Source: "patchText" }),
        row!(Diff { Path: "path", Operation: "type", Source: "diff" }),
    ],

    // Gemini CLI, and OpenHands' preset for Gemini
    "run_shell_command" => [row!(Run { Command: "command", Workdir: "dir_path" })],
    "read_file" => [
        CLAUDE_READ,
        row!(Read { Path: "file_path", FirstLine: "start_line", LastLine: "end_line" }),
    ],
    "read_many_files" => [row!(Search { Path: "include" })],
    "write_file" => [CLAUDE_WRITE],
    "replace" => [row!(Edit {
        Path: "file_path", OldStr: "old_string", NewStr: "new_string", ReplaceAll: "allow_multiple"
    })],
    "grep_search" => [
        row!(Search { Query: "pattern", Path: "dir_path", Filter: "include_pattern" }),
    ],
    "list_directory" => [row!(Search { Path: "dir_path" })],

    // Copilot CLI
    "view" => [COPILOT_VIEW],
    "create" => [COPILOT_CREATE],
    "write_bash" | "write_powershell" => [row!(Type { Command: "input" })],
    "rg" => [COPILOT_GREP],

    // opencode
    "read" => [row!(Read { Path: "filePath", FirstLine: "offset", LineCount: "limit" })],
    "write" => [row!(Write { Path: "filePath", FileText: "content" })],

    // Cursor
    "Shell" => [row!(Run { Command: "command", Workdir: "working_directory" })],
    "StrReplace" => [
        CLAUDE_EDIT,
        row!(Edit {
            Path: "path", OldStr: "old_string", NewStr: "new_string", ReplaceAll: "replace_all"
        }),
    ],

    // Names that opencode, Copilot CLI, OpenHands and Gemini CLI share
    "bash" => [row!(Run { Command: "command", Workdir: "workdir", Millis: "timeout" })],
    "edit" => [
        row!(Edit {
            Path: "filePath", OldStr: "oldString", NewStr: "newString", ReplaceAll: "replaceAll"
        }),
        COPILOT_EDIT,
        CLAUDE_EDIT,
    ],
    "grep" => [row!(Search { Query: "pattern", Path: "path", Filter: "include" }), COPILOT_GREP],
    "glob" => [CLAUDE_GLOB, COPILOT_GLOB, row!(Search { Query: "pattern", Path: "dir_path" })],
}

/// Rules out most names that are not in the table with one memory load. Every tool event calls
/// this.
#[inline]
pub(super) fn may_have(name: &str) -> bool {
    /// For each length, a bit for each last letter of a name of that length.
    const ENDINGS: [u32; 32] = {
        let (mut endings, mut next) = ([0; 32], 0);
        while next < NAMES.len() {
            let name = NAMES[next].as_bytes();
            endings[name.len() % 32] |= 1 << (name[name.len() - 1] % 32);
            next += 1;
        }
        endings
    };
    let is_listed = |last: u8| ENDINGS[name.len() % 32] >> (last % 32) & 1 == 1;
    name.len() > SERVER.len() + TERMINAL.len() || name.bytes().next_back().is_some_and(is_listed)
}

/// The forms that agents give the tool `name`. Our own two names have none.
pub(super) fn rows(name: &str) -> &'static [Row<'static>] {
    // Each agent has its own way to put the name of our MCP server before a tool's.
    let is_served = |tool| {
        let server = name.strip_suffix(tool).and_then(|rest| rest.strip_suffix(['_', '-', '.']));
        let prefix = server.and_then(|it| it.trim_end_matches('_').strip_suffix(SERVER));
        prefix.is_some_and(|prefix| matches!(prefix, "" | "mcp_" | "mcp__" | "MCP:"))
    };
    match listed(name) {
        [] if is_served(TERMINAL) => const { &[OUR_TERMINAL.special()] },
        [] if is_served(FILE_EDITOR) => const { &[OUR_EDITOR.special()] },
        rows => rows,
    }
}
