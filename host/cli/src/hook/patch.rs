//! Codex changes files with one `apply_patch` call. A guard of `file_editor` judges each file in it.

use praisonai_host::api::Map;

/// The `file_editor` calls that come nearest to what `patch` does.
pub fn file_edits(patch: &str) -> Vec<Map> {
    let mut files: Vec<(bool, &str, String, String)> = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|rest| rest.split_once(": "));
        match (header, files.last_mut()) {
            (Some((kind @ ("Add File" | "Update File" | "Delete File" | "Move to"), path)), _) => {
                files.push((kind == "Add File", path.trim(), String::new(), String::new()));
            }
            (_, Some((.., old, new))) => {
                old.extend(line.strip_prefix(['-', ' ']).into_iter().flat_map(|it| [it, "\n"]));
                new.extend(line.strip_prefix(['+', ' ']).into_iter().flat_map(|it| [it, "\n"]));
            }
            (_, None) => {}
        }
    }
    let edit = |(is_new, path, old, new): (bool, &str, String, String)| match is_new {
        true => Map::from([("command", "create"), ("path", path), ("file_text", &new)]),
        false => Map::from([
            ("command", "str_replace"),
            ("path", path),
            ("old_str", &old),
            ("new_str", &new),
        ]),
    };
    files.into_iter().map(edit).collect()
}
