//! The tools of a request as the provider is shown them. Names that it would refuse are changed on
//! the way out and changed back on the way in, so hooks and tools see only their own.

use std::collections::{HashMap, HashSet};

use praisonai_plugin_api::Value;
use rig_core::completion::ToolDefinition;
use rig_core::message::{ToolFunction, ToolName};

use super::api::Api;
use super::convert::{malformed, plain};
use super::target::Target;
use super::{ModelError, schema};

/// The longest name of a tool at OpenAI, and of an argument at Anthropic.
const MAX_NAME: usize = 64;

#[derive(Default)]
pub(super) struct Offer {
    tools: Renames,
    /// By the tool's own name.
    arguments: HashMap<String, Renames>,
}

impl Offer {
    /// A tool whose schema can't be repaired is left out, with a warning.
    pub(super) fn of(
        tools: &[Value],
        target: &Target,
    ) -> Result<(Self, Vec<ToolDefinition>), ModelError> {
        let names = tools.iter().filter_map(|tool| tool["name"].as_str());
        let mut offer = Self { tools: Renames::new(names, tool_name), ..Self::default() };
        let (mut definitions, mut seen) = (Vec::new(), HashSet::new());
        for tool in tools {
            let name = tool["name"].as_str().unwrap_or_default();
            let mut parameters = match schema::for_providers(plain(&tool["parameters"])?) {
                Ok(_) if !seen.insert(name) => continue,
                Ok(parameters) => parameters,
                Err(cause) => {
                    target.warn(format!("is not offered the tool '{name}': its schema {cause}"));
                    continue;
                }
            };
            if target.api == Api::Anthropic || target.is_claude() {
                offer.arguments.insert(name.into(), rename_arguments(&mut parameters));
            }
            schema::remove_dangling(&mut parameters);
            let description = tool["description"].as_str().unwrap_or_default();
            definitions.push(ToolDefinition::new(offer.sent_name(name)?, description, parameters));
        }
        Ok((offer, definitions))
    }

    /// An earlier call, as the model made it.
    pub(super) fn sent_call(
        &self,
        name: &str,
        arguments: &str,
    ) -> Result<ToolFunction, ModelError> {
        let mut function = ToolFunction::parse(self.sent_name(name)?, arguments);
        if let Some(renames) = self.arguments.get(name) {
            function.arguments = renamed(function.arguments, &renames.sent);
        }
        Ok(function)
    }

    /// The tool that the model has called, and the JSON of its arguments, under their own names.
    pub(super) fn own_call<'a>(&'a self, function: &'a ToolFunction) -> (&'a str, String) {
        let sent = function.name.as_str();
        let name = self.tools.own.get(sent).map_or(sent, String::as_str);
        let arguments = function.invalid_arguments.clone().unwrap_or_else(|| {
            let arguments = match self.arguments.get(name) {
                Some(renames) => renamed(function.arguments.clone(), &renames.own),
                None => function.arguments.clone(),
            };
            serde_json::Value::from(arguments).to_string()
        });
        (name, arguments)
    }

    /// The history may name a tool that is no longer offered.
    fn sent_name(&self, name: &str) -> Result<ToolName, ModelError> {
        let sent = self.tools.sent.get(name).cloned().unwrap_or_else(|| tool_name(name));
        let sent = ToolName::new(sent).ok().filter(|_| !name.is_empty());
        sent.ok_or_else(|| malformed("a tool with no name"))
    }
}

/// The names that had to change, in both directions.
#[derive(Default)]
struct Renames {
    sent: HashMap<String, String>,
    own: HashMap<String, String>,
}

impl Renames {
    fn new<'a>(names: impl Iterator<Item = &'a str> + Clone, fit: fn(&str) -> String) -> Self {
        let mut taken: HashSet<String> = names.clone().map(Into::into).collect();
        let (mut renames, mut clashes) = (Self::default(), 1);
        for name in names {
            let fitted = fit(name);
            if fitted == name || renames.sent.contains_key(name) {
                continue;
            }
            let mut sent = fitted.clone();
            while !taken.insert(sent.clone()) {
                clashes += 1;
                let suffix = format!("_{clashes}");
                sent = format!("{}{suffix}", &fitted[..fitted.len().min(MAX_NAME - suffix.len())]);
            }
            renames.own.insert(sent.clone(), name.into());
            renames.sent.insert(name.into(), sent);
        }
        renames
    }
}

/// OpenAI and Anthropic take letters, digits, `_` and `-`. Gemini takes no digit or `-` at the start.
fn tool_name(name: &str) -> String {
    let is_bad_start = name.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    fitted(&format!("{}{name}", if is_bad_start { "_" } else { "" }), "_-")
}

fn fitted(name: &str, punctuation: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    let chars = name.chars().take(MAX_NAME).map(|c| if is_allowed(c) { c } else { '_' });
    if name.is_empty() { "_".into() } else { chars.collect() }
}

/// Anthropic refuses an argument with a name such as `filter[id]` or `$top`.
fn rename_arguments(schema: &mut serde_json::Value) -> Renames {
    let Some(properties) = schema["properties"].as_object_mut() else { return Renames::default() };
    let names: Vec<_> = properties.keys().map(String::as_str).collect();
    let renames = Renames::new(names.iter().copied(), |name| fitted(name, "_-."));
    for name in renames.sent.keys() {
        if let Some(keywords) = properties[name].as_object_mut() {
            keywords.entry("title").or_insert_with(|| name.as_str().into());
        }
    }
    *properties = renamed(std::mem::take(properties), &renames.sent);
    for name in schema.get_mut("required").and_then(|it| it.as_array_mut()).into_iter().flatten() {
        if let Some(sent) = name.as_str().and_then(|name| renames.sent.get(name)) {
            *name = sent.as_str().into();
        }
    }
    renames
}

type Object = serde_json::Map<String, serde_json::Value>;

fn renamed(object: Object, names: &HashMap<String, String>) -> Object {
    object
        .into_iter()
        .map(|(key, value)| (names.get(&key).cloned().unwrap_or(key), value))
        .collect()
}
