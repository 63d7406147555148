//! What a call of `file_editor` would do, for an application that asks its user about it.

use std::path::{Path, PathBuf};

use praisonai_plugin_api::Map;

use crate::editor::{Edited, inserted, replaced};
use crate::path::WorkspacePath;

/// A file before and after an edit.
#[derive(Debug)]
#[non_exhaustive]
pub struct Change {
    /// Its path from the working directory, with links followed.
    pub path: PathBuf,
    /// Its text now, unless it is new.
    pub before: Option<String>,
    /// Its text afterwards.
    pub after: String,
}

/// Where `path` leads once links are followed, from the working directory, if that is inside it.
pub fn path_within(working_dir: &Path, path: &str) -> Option<PathBuf> {
    Some(WorkspacePath::find(working_dir, path).ok()?.path().into())
}

/// The change that `file_editor` would make with these arguments, if it would make one.
pub fn preview(working_dir: &Path, arguments: &Map) -> Option<Change> {
    let text = |key: &str| arguments[key].as_str();
    let place = WorkspacePath::find(working_dir, text("path")?).ok()?;
    let (path, before) = (place.path().into(), place.read().ok());
    let after = match (text("command")?, &before) {
        ("create", None) => text("file_text")?.to_owned(),
        ("str_replace", Some(before)) => {
            let all = arguments["replace_all"].as_bool().unwrap_or_default();
            let Edited { text, .. } =
                replaced(before, text("old_str")?, text("new_str").unwrap_or_default(), all)
                    .ok()?;
            text
        }
        ("insert", Some(before)) => {
            let line = arguments["insert_line"].as_u64()?.try_into().ok()?;
            inserted(before, line, text("new_str")?).ok()?.text
        }
        _ => return None,
    };
    Some(Change { path, before, after })
}
