//! Reads `monitors.json`.

use std::path::Path;

use serde_json::Value;

use super::error::Warning;
use super::folder::{self, Folder};
use super::json::{self, Object};

pub(super) const FILE: &str = "monitors/monitors.json";

/// The most monitors in one bundle.
const MAX_MONITORS: usize = 32;

/// A command that runs beside a conversation, and whose lines the model reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Monitor {
    /// Its name within the bundle.
    pub name: String,
    /// Its shell code.
    pub command: String,
    /// What it watches.
    pub description: String,
    /// The skill whose first call starts it. Without one, it starts with the conversation.
    pub skill: Option<String>,
}

impl Monitor {
    fn new(value: &Value) -> Result<Self, String> {
        let fields = value.as_object().ok_or("it must be an object")?;
        let required = |key| json::text(fields, key).ok_or_else(|| format!("it has no `{key}`"));
        let skill = match json::text(fields, "when").as_deref() {
            None | Some("always") => None,
            Some(when) => Some(
                when.strip_prefix("on-skill-invoke:")
                    .ok_or("its `when` must be `always` or `on-skill-invoke:SKILL`")?
                    .to_owned(),
            ),
        };
        let description = json::text(fields, "description").unwrap_or_default();
        Ok(Self { name: required("name")?, command: required("command")?, description, skill })
    }
}

pub(super) fn read(folder: &Folder, manifest: &Object) -> Vec<Monitor> {
    let declared = manifest.get("experimental").and_then(|it| it.get("monitors"));
    let (file, list) = match declared.or(manifest.get("monitors")) {
        Some(Value::String(path)) => (path.as_str(), read_file(folder, path, true)),
        Some(Value::Null) | None => (FILE, read_file(folder, FILE, false)),
        Some(list) => ("plugin.json", Ok(list.clone())),
    };
    let list = folder.or_warn(list.map_err(Warning::of_whole_file));
    let list = list.as_ref().map(|list| list.get("monitors").unwrap_or(list));
    let mut monitors = Vec::<Monitor>::new();
    for item in json::items(list) {
        let cause = match Monitor::new(item) {
            Ok(_) if monitors.len() == MAX_MONITORS => format!("there are over {MAX_MONITORS}"),
            Ok(new) if monitors.iter().any(|it| it.name == new.name) => {
                format!("another is also named '{}'", new.name)
            }
            Ok(new) => {
                monitors.push(new);
                continue;
            }
            Err(cause) => cause,
        };
        folder.warn(Warning::new(file, format!("a monitor is skipped: {cause}")));
    }
    monitors
}

fn read_file(folder: &Folder, written: &str, is_declared: bool) -> Result<Value, Warning> {
    let fault = |cause: &str| Warning::new(written, cause);
    match folder.find(folder::inside(written).ok_or_else(|| fault("it leaves the bundle"))?)? {
        Some(entry) => json::parse_value(Path::new(written), &folder.read(&entry)?),
        None if is_declared => Err(fault("the manifest names it, but it does not exist")),
        None if folder.has("monitors") => {
            folder.warn(fault("there is no such file, so nothing in that folder runs"));
            Ok(Value::Null)
        }
        None => Ok(Value::Null),
    }
}
