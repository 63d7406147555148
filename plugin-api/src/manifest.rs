//! What a plugin says about itself, readable without running it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Map, Value};

/// The version of the plugin system, which a plugin's core range must include.
pub const CORE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The core range of a plugin that states none: this SDK's major version.
pub const DEFAULT_CORE: &str = concat!("^", env!("CARGO_PKG_VERSION_MAJOR"));

/// The query by which a plugin reports mistakes in its options that don't stop it from starting.
/// It takes no arguments, and returns a list of sentences.
pub const OPTION_WARNINGS: &str = "option_warnings";

/// The link section that holds a library's manifest, in ELF and PE.
pub const SECTION: &str = ".praison";

/// The same section in Mach-O, where it lies in the `__DATA` segment.
pub const MACH_O_SECTION: &str = "__praison";

/// The newest version of the section's format that this SDK reads. A library has version 2 if it
/// uses a service of core 1.1 or has additive options, which an older host would ignore.
const FORMAT: u32 = 2;

/// A plugin's identity, its relations to others, and what it provides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Manifest {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// What it does.
    pub description: String,
    /// Who wrote it.
    pub author: String,
    /// The core versions that it works with, as a semver range.
    pub core: String,
    /// Plugins that must load first, each as `name` or `name range`, such as `metrics >=1.2`.
    pub requires: Vec<String>,
    /// Plugins that can't be loaded beside it.
    pub conflicts: Vec<String>,
    /// What it changes. Two plugins that name the same thing get a warning.
    pub modifies: Vec<String>,
    /// The options whose lists add up across config files. Any other list is replaced by a stronger
    /// file's. An item is an option's name, or a path with dots, as in `rules.deny`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub additive_options: Vec<String>,
    /// The list options that a longer list can only make stricter. Users may add to these, and to no
    /// others, when an administrator has enabled the plugin. An item is an option's name, and may
    /// go on with a condition on the administrator's options, as in `ask unless default: deny`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restrictive_options: Vec<String>,
    /// Its hooks.
    pub hooks: Vec<HookInfo>,
    /// Its tools.
    pub tools: Vec<ToolInfo>,
    /// The questions that it answers for plugins that require it.
    pub queries: Vec<String>,
}

/// One hook of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookInfo {
    /// The event that it handles.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// Within a role, lower runs first.
    #[serde(default)]
    pub priority: i32,
    /// The tools or phases that it is limited to: names joined by `|`, in which `*` is any text.
    #[serde(default)]
    pub matcher: Option<String>,
    /// Whether it sees a tool call under only one of the call's names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub once: bool,
}

/// One tool of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name that a model calls it by.
    pub name: String,
    /// What it does, for the model.
    #[serde(default)]
    pub description: String,
    /// Whether each call needs approval.
    #[serde(default)]
    pub needs_approval: bool,
}

/// What a hook may do, which its return type says. Roles run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Returns an `Outcome`: may change the event, answer it, ask the user or deny.
    Editor,
    /// Returns a `Verdict` on the final value.
    Guard,
    /// Returns nothing, and can't stop the action.
    Observer,
    /// A role from a later SDK.
    #[serde(other)]
    Unknown,
}

/// A group of duties. A plugin implements a protocol by having its hooks or tools, so there is
/// nothing to declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// Has a name, a version and a lifecycle. Every plugin does.
    Base,
    /// Provides a tool.
    Tool,
    /// Has a hook.
    Hook,
    /// Has `before_agent` or `after_agent`.
    Agent,
    /// Has `before_llm`, `after_llm` or `llm_chunk`.
    Llm,
}

/// One line of the manifest section, and the label of one export of a started plugin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Record {
    /// The header, from `export_plugin!`.
    Plugin(Box<Manifest>),
    /// A hook.
    Hook(HookInfo),
    /// A tool.
    Tool(ToolInfo),
    /// A query.
    Query {
        /// Its name.
        name: String,
    },
    /// A kind from a later SDK.
    #[serde(other)]
    Unknown,
}

/// Why a manifest section can't be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ManifestError(String);

impl Manifest {
    /// A manifest with a name, version 1.0.0 and the default core range.
    pub fn new(name: impl Into<String>) -> Self {
        let (version, core) = ("1.0.0".to_owned(), DEFAULT_CORE.to_owned());
        Self { name: name.into(), version, core, ..Self::default() }
    }

    /// Reads the contents of a library's manifest section: one JSON record to a line, in any
    /// order, with NUL padding anywhere between them.
    pub fn from_section(section: &[u8]) -> Result<Self, ManifestError> {
        #[derive(Deserialize)]
        struct Line {
            #[serde(default)]
            format: u32,
            #[serde(flatten)]
            record: Record,
        }

        let (mut headers, mut items) = (Vec::new(), Vec::new());
        for line in section.split(|byte| matches!(byte, b'\n' | 0)).filter(|line| !line.is_empty())
        {
            let Line { format, record } = serde_json::from_slice(line)
                .map_err(|error| ManifestError(format!("its manifest is damaged: {error}")))?;
            if format > FORMAT {
                return Err(ManifestError(format!(
                    "its manifest has format {format}, and this host reads up to {FORMAT}; update the host"
                )));
            }
            match record {
                Record::Plugin(header) => headers.push(*header),
                item => items.push(item),
            }
        }
        match headers.as_mut_slice() {
            [header] => Ok(std::mem::take(header).with_records(items)),
            [] => Err(ManifestError("it has no plugin header; add `export_plugin!();`".into())),
            [one, other, ..] => Err(ManifestError(format!(
                "it holds the plugins '{}' and '{}', and a library holds one; \
                 query another plugin instead of depending on its crate",
                one.name, other.name
            ))),
        }
    }

    /// This manifest with hooks, tools and queries added, and sorted, since the linker's order
    /// varies between builds.
    #[must_use]
    pub fn with_records(mut self, records: impl IntoIterator<Item = Record>) -> Self {
        for record in records {
            match record {
                Record::Hook(hook) => self.hooks.push(hook),
                Record::Tool(tool) => self.tools.push(tool),
                Record::Query { name } => self.queries.push(name),
                Record::Plugin(_) | Record::Unknown => {}
            }
        }
        self.hooks.sort();
        self.tools.sort();
        self.queries.sort();
        self
    }

    /// Whether the plugin implements `protocol`.
    pub fn implements(&self, protocol: Protocol) -> bool {
        let has = |names: &[&str]| self.hooks.iter().any(|hook| names.contains(&&*hook.name));
        match protocol {
            Protocol::Base => true,
            Protocol::Tool => !self.tools.is_empty(),
            Protocol::Hook => !self.hooks.is_empty(),
            Protocol::Agent => has(&["before_agent", "after_agent"]),
            Protocol::Llm => has(&["before_llm", "after_llm", "llm_chunk"]),
        }
    }

    /// The protocols that the plugin implements.
    pub fn protocols(&self) -> Vec<Protocol> {
        let all = [Protocol::Base, Protocol::Tool, Protocol::Hook, Protocol::Agent, Protocol::Llm];
        all.into_iter().filter(|protocol| self.implements(*protocol)).collect()
    }
}

impl HookInfo {
    /// A hook with priority 0 and no matcher.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, priority: 0, matcher: None, once: false }
    }
}

impl ToolInfo {
    /// A tool that needs no approval.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { name: name.into(), description: description.into(), needs_approval: false }
    }
}

impl Role {
    /// The role's name in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Editor => "editor",
            Self::Guard => "guard",
            Self::Observer => "observer",
            Self::Unknown => "unknown",
        }
    }

    /// Whether a hook in this role can stop an action.
    pub const fn can_deny(self) -> bool {
        matches!(self, Self::Editor | Self::Guard)
    }
}

impl Record {
    /// The record as it labels an export.
    pub fn to_map(&self) -> Map {
        match Value::encode(self) {
            Ok(Value::Object(map)) => map,
            _ => unreachable!("a record is a JSON object"),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ManifestError {}
