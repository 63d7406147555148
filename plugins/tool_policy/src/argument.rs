//! A pattern for one argument of a tool. Nothing says whether that is a command, a path or prose,
//! so it is read in the way that is safe for all three.

use praisonai_host_tools::path;
use praisonai_host_tools::pattern::{CommandPattern, File, LooseText, PathPattern, TextPattern};
use praisonai_plugin_api::Value;

use crate::call::Call;

pub(crate) struct Argument {
    pub name: String,
    pub text: TextPattern,
    /// For an argument that turns out to be a shell script.
    pub command: CommandPattern,
    /// For an argument whose name says that it is a path.
    pub path: Option<PathPattern>,
}

impl Argument {
    pub fn new(name: &str, pattern: &str) -> Self {
        let endings =
            ["path", "paths", "Path", "file", "files", "filename", "dir", "directory", "folder"];
        let is_path = endings.iter().any(|ending| name.ends_with(ending));
        Self {
            name: name.to_owned(),
            text: TextPattern::new(pattern),
            command: CommandPattern::new(pattern),
            path: is_path.then(|| PathPattern::new([pattern])),
        }
    }

    /// For `ask` and `deny`: whether any part of `value` may match.
    pub fn may_match(&self, value: &Value, call: &Call) -> bool {
        let matches_text = |text: &str| self.text.may_match(&LooseText::new(text));
        match value {
            Value::String(text) => {
                let given = call.given(text);
                self.text.may_match(&given.loose)
                    || given.file.as_ref().is_some_and(|file| self.may_match_file(file, call))
            }
            Value::Array(items) => {
                let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                items.iter().any(|item| self.may_match(item, call))
                    || matches_text(&words.join(" "))
            }
            Value::Object(map) => map.values().any(|item| self.may_match(item, call)),
            other => matches_text(&other.to_json()),
        }
    }

    /// Whether `file` may match as in `.gitignore`, or as text in which `*` takes slashes too.
    pub fn may_match_file(&self, file: &File, call: &Call) -> bool {
        let matches_text = |path: &str| self.text.may_match_whole(path);
        let Some(pattern) = &self.path else {
            return self.text.as_str().contains('/')
                && spellings(file.path(), call).any(matches_text);
        };
        pattern.may_match(file, call.anchors)
            || self.text.passes_prefilter(file)
                && file.paths().flat_map(|it| spellings(it, call)).any(matches_text)
    }

    /// For `allow`: whether all of `value` matches.
    pub fn covers(&self, value: &Value, call: &Call) -> bool {
        match (value, &self.path) {
            (Value::String(text), Some(pattern)) if self.text.as_str() != "**" => {
                let file = call.file(text);
                // A bare name is that one file, and not every file of that name.
                let is_glob = self.text.as_str().contains(['/', '*', '{']);
                let covers_text = |path| spellings(path, call).any(|it| self.text.covers(it));
                is_glob && pattern.covers(&file, call.anchors) || file.paths().all(covers_text)
            }
            (Value::String(text), _) => self.text.covers(text),
            (Value::Array(items), _) => {
                !items.is_empty() && items.iter().all(|item| self.covers(item, call))
            }
            (other, _) => self.text.covers(&other.to_json()),
        }
    }
}

/// An absolute path, and the same from the project if it lies there.
fn spellings<'a>(path: &'a str, call: &'a Call) -> impl Iterator<Item = &'a str> {
    let relative = call.anchors.project().paths().filter_map(|project| path::inside(path, project));
    relative.chain([path])
}
