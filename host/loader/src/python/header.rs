//! The `Key: value` lines in the docstring that opens a `.py` plugin.

use praisonai_host_base::name;
use praisonai_plugin_api::manifest::{HookInfo, Manifest, Role};

/// PraisonAI's other names for three of its events.
const ALIASES: [(&str, &str); 3] = [
    ("before_message", "message_received"),
    ("after_message", "message_sending"),
    ("tool_result_persist", "after_tool"),
];

pub(super) struct Header {
    pub(super) manifest: Manifest,
    pub(super) dependencies: Vec<String>,
}

impl Header {
    /// `None` unless the file opens with a docstring that has a `Plugin Name`. As in PraisonAI, the
    /// last of two lines with one key counts, and any other line is prose.
    pub(super) fn parse(source: &str) -> Option<Self> {
        let lines = docstring(source)?.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
        let fields: Vec<_> = lines.map(|(key, value)| (name::key(key), value.trim())).collect();
        let get = |keys: &[&str]| {
            let found = fields.iter().rev().find(|(key, _)| keys.contains(&key.as_str()));
            found.map(|(_, value)| *value).filter(|value| !value.is_empty())
        };
        let items = |keys| {
            let items = get(keys).unwrap_or_default().split(',').map(str::trim);
            items.filter(|item| !item.is_empty())
        };

        let mut manifest = Manifest::new(get(&["plugin_name"])?);
        manifest.version = get(&["version"]).unwrap_or(&manifest.version).into();
        manifest.description = get(&["description"]).unwrap_or_default().into();
        manifest.author = get(&["author"]).unwrap_or_default().into();
        manifest.hooks = items(&["hooks"]).map(hook).collect();
        let dependencies = items(&["dependencies", "deps"]).map(String::from).collect();
        Some(Self { manifest, dependencies })
    }
}

fn hook(written: &str) -> HookInfo {
    let written = name::key(written);
    let alias = ALIASES.iter().find(|(alias, _)| *alias == written);
    HookInfo::new(alias.map_or(&*written, |(_, event)| event), Role::Unknown)
}

/// The text between the triple quotes that follow any comments and blank lines.
fn docstring(source: &str) -> Option<&str> {
    let mut rest = source.trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once(['\n', '\r'])?.1.trim_start();
    }
    let rest = rest.strip_prefix(['r', 'R', 'u', 'U']).unwrap_or(rest);
    ["\"\"\"", "'''"]
        .iter()
        .find_map(|quotes| Some(rest.strip_prefix(quotes)?.split_once(quotes)?.0))
}
