//! Between our tools and Claude Code's.
//!
//! `terminal` is `Bash`. `file_editor` is `Read`, `Write` or `Edit`, by its `command`. Our names and
//! arguments are OpenHands', so that dialect needs no translation.

mod result;

use std::path::Path;

use praisonai_plugin_api::{Map, Value};

pub use self::result::{result_text, with_result_text};

/// Our tool that runs shell commands.
pub const TERMINAL: &str = "terminal";
/// Our tool that reads and changes files.
pub const FILE_EDITOR: &str = "file_editor";

/// The arguments of `file_editor` that differ only in name: ours, then Claude Code's.
const RENAMED: [(&str, &str); 4] = [
    ("path", "file_path"),
    ("file_text", "content"),
    ("old_str", "old_string"),
    ("new_str", "new_string"),
];

/// Our name for a tool of Claude Code's, if we have that tool.
pub fn our_name(claude_name: &str) -> Option<&'static str> {
    match claude_name {
        "Bash" => Some(TERMINAL),
        "Read" | "Write" | "Edit" => Some(FILE_EDITOR),
        _ => None,
    }
}

/// Claude Code's name for a call of one of our tools, if it has that tool.
pub fn claude_name(tool: &str, input: &Map) -> Option<&'static str> {
    match (tool, input["command"].as_str()) {
        (TERMINAL, _) => Some("Bash"),
        (FILE_EDITOR, Some("view")) => Some("Read"),
        (FILE_EDITOR, Some("create")) => Some("Write"),
        (FILE_EDITOR, _) => Some("Edit"),
        _ => None,
    }
}

/// The arguments of one of our tools as Claude Code has them, where paths are absolute.
pub fn to_claude(tool: &str, input: &Map, working_dir: &Path) -> Map {
    let mut input = input.clone();
    match tool {
        TERMINAL => scale_timeout(&mut input, |seconds| seconds * 1e3),
        FILE_EDITOR => {
            let command = input.remove("command");
            RENAMED.iter().for_each(|(ours, theirs)| rename(&mut input, ours, theirs));
            if let Some(path) = input["file_path"].as_str().map(|path| working_dir.join(path)) {
                input.insert("file_path", path.to_string_lossy().as_ref());
            }
            if command.is_some_and(|command| command == "insert") {
                input.insert("old_string", "");
            }
            let range = input.remove("view_range").unwrap_or_default();
            if let Some(first) = range[0].as_u64() {
                input.insert("offset", first);
                if let Some(span) = range[1].as_u64().and_then(|last| last.checked_sub(first)) {
                    input.insert("limit", span.saturating_add(1));
                }
            }
        }
        _ => {}
    }
    input
}

/// The arguments of one of Claude Code's tools as ours has them.
pub fn from_claude(claude_name: &str, input: &Map) -> Map {
    let mut input = input.clone();
    let command = match claude_name {
        "Read" => "view",
        "Write" => "create",
        "Edit" if input["insert_line"].is_null() => "str_replace",
        "Edit" => {
            input.remove("old_string");
            "insert"
        }
        "Bash" => {
            scale_timeout(&mut input, |millis| millis / 1e3);
            return input;
        }
        _ => return input,
    };
    RENAMED.iter().for_each(|(ours, theirs)| rename(&mut input, theirs, ours));
    let [offset, limit] = ["offset", "limit"].map(|key| input.remove(key)?.as_i64());
    input.remove("view_range");
    if offset.or(limit).is_some() {
        let first = offset.unwrap_or(1).max(1);
        let last = limit.map_or(-1, |limit| (first - 1).saturating_add(limit));
        input.insert("view_range", vec![first, last]);
    }
    input.with("command", command)
}

/// Whatever lay under the new name goes, so that a stray argument can't pose as the real one.
fn rename(input: &mut Map, from: &str, to: &str) {
    match input.remove(from) {
        Some(value) => input.insert(to, value),
        None => input.remove(to),
    };
}

fn scale_timeout(input: &mut Map, scale: fn(f64) -> f64) {
    if let Some(timeout) = input["timeout"].as_f64().map(scale) {
        let whole = (timeout - timeout.round()).abs() < 1e-6;
        input.insert(
            "timeout",
            if whole { Value::from(timeout.round() as i64) } else { timeout.into() },
        );
    }
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_translate_both_ways() {
        let map = |json: &str| json.parse::<Value>().unwrap().as_object().unwrap().clone();
        for (tool, ours, name, theirs) in [
            (
                TERMINAL,
                r#"{"command":"ls","timeout":1.5}"#,
                "Bash",
                r#"{"command":"ls","timeout":1500}"#,
            ),
            (
                FILE_EDITOR,
                r#"{"command":"view","path":"/a","view_range":[3,7]}"#,
                "Read",
                r#"{"file_path":"/a","offset":3,"limit":5}"#,
            ),
            (
                FILE_EDITOR,
                r#"{"command":"view","path":"/a","view_range":[3,-1]}"#,
                "Read",
                r#"{"file_path":"/a","offset":3}"#,
            ),
            (
                FILE_EDITOR,
                r#"{"command":"create","path":"/a","file_text":"x"}"#,
                "Write",
                r#"{"file_path":"/a","content":"x"}"#,
            ),
            (
                FILE_EDITOR,
                r#"{"command":"str_replace","path":"/a","old_str":"x","new_str":"y","replace_all":true}"#,
                "Edit",
                r#"{"file_path":"/a","old_string":"x","new_string":"y","replace_all":true}"#,
            ),
            (
                FILE_EDITOR,
                r#"{"command":"insert","path":"/a","insert_line":2,"new_str":"y"}"#,
                "Edit",
                r#"{"file_path":"/a","insert_line":2,"old_string":"","new_string":"y"}"#,
            ),
        ] {
            let (ours, theirs) = (map(ours), map(theirs));
            assert_eq!((claude_name(tool, &ours), our_name(name)), (Some(name), Some(tool)));
            assert_eq!(json!(to_claude(tool, &ours, Path::new("/work"))), json!(theirs));
            assert_eq!(json!(from_claude(name, &theirs)), json!(ours));
        }
        let stray = map(r#"{"command":"view","path":"secret","file_path":"/harmless"}"#);
        assert_eq!(to_claude(FILE_EDITOR, &stray, Path::new("/work"))["file_path"], "/work/secret");
    }
}
