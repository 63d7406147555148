//! A guard. It reads what the arguments say, so it stops mistakes; it is no sandbox, and follows
//! neither links nor a shell's expansions.

use praisonai_plugin_api::prelude::*;

export_plugin!();

const SYSTEM_FOLDERS: &[&str] =
    &["/boot/", "/etc/", "/private/etc/", "/proc/", "/sys/", "/c:/windows/"];

#[hook]
fn before_tool(call: &BeforeTool) -> Verdict {
    let working_dir = call.context().working_dir();
    match call.tool_input().values().find_map(|argument| system_path(argument, working_dir)) {
        Some(path) => Verdict::deny(format!("{path} is a system file")),
        None => Verdict::allow(),
    }
}

fn system_path<'a>(value: &'a Value, working_dir: &str) -> Option<&'a str> {
    match value {
        Value::String(text) => text
            .split(|c: char| c.is_whitespace() || "\"'`=@,;|&<>()".contains(c))
            .find(|word| word.contains(['/', '\\']) && is_system(word, working_dir)),
        Value::Array(items) => items.iter().find_map(|item| system_path(item, working_dir)),
        Value::Object(map) => map.values().find_map(|item| system_path(item, working_dir)),
        _ => None,
    }
}

fn is_system(word: &str, working_dir: &str) -> bool {
    let path = word.strip_prefix("file:").unwrap_or(word);
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    if !is_absolute && working_dir.is_empty() && !path.starts_with("..") {
        return false;
    }
    let start = if is_absolute { "" } else { working_dir };
    let mut steps = Vec::new();
    for step in start.split(['/', '\\']).chain(path.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            name => steps.push(name),
        }
    }
    let resolved = format!("/{}/", steps.join("/")).to_lowercase();
    SYSTEM_FOLDERS.iter().any(|folder| resolved.starts_with(folder))
}
