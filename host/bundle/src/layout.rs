//! Finds a bundle's manifest, and from it the places of the components.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{BundleError, Warning};
use super::folder::{self, Entry, Folder};
use super::json::{self, Object};
use super::listing::{LISTING_FILE, Listing};
use super::manifest::{self, BundleManifest, Layout};

const MANIFESTS: [(Layout, &str); 4] = [
    (Layout::AgentPlugins, "plugin.json"),
    (Layout::OpenHands, ".plugin/plugin.json"),
    (Layout::ClaudeCode, ".claude-plugin/plugin.json"),
    (Layout::Codex, ".codex-plugin/plugin.json"),
];

/// Other tools have a `plugin.json` too, some with a `$schema` of their own.
const AGENT_PLUGINS_SCHEMA: &str = "agent-plugins.org";

/// One place to look for components.
#[derive(Debug)]
pub(super) enum Source {
    /// The usual place, which need not exist.
    Default(PathBuf),
    /// A path in the manifest.
    Declared(PathBuf),
    /// Anything else in the manifest `file`.
    Inline { file: PathBuf, value: Value },
}

/// Where each kind of component is.
#[derive(Debug)]
pub(super) struct Sources {
    pub skills: Vec<Source>,
    pub commands: Vec<Source>,
    pub agents: Vec<Source>,
    pub output_styles: Vec<Source>,
    pub hooks: Vec<Source>,
    pub mcp_servers: Vec<Source>,
}

pub(super) fn is_bundle(folder: &Folder) -> bool {
    let exists = |path: &&str| !matches!(folder.find(path), Ok(None));
    // In a folder of plugins, one of the plugins may itself be called `skills` or `agents`.
    let holds_components = |name: &&str| match folder.find(name) {
        Ok(Some(dir)) if dir.is_dir => {
            let marks = [".plugin", ".claude-plugin", ".codex-plugin", "praisonai-plugin.toml"];
            marks.iter().all(|mark| matches!(folder.child(&dir, mark), Ok(None)))
        }
        found => found.is_err(),
    };
    MANIFESTS[1..].iter().any(|(_, path)| exists(path))
        || ["SKILL.md", "skill.md", ".mcp.json", ".lsp.json", "hooks/hooks.json", LISTING_FILE]
            .iter()
            .any(exists)
        || exists(&crate::monitors::FILE)
        || ["skills", "commands", "agents"].iter().any(holds_components)
        || !matches!(find_manifest(folder), Ok(None))
}

pub(super) fn read(folder: &Folder) -> Result<(BundleManifest, Sources), BundleError> {
    let read = || {
        let (layout, file, mut fields) =
            find_manifest(folder)?.unwrap_or((Layout::Bare, LISTING_FILE.into(), Object::new()));
        let listing = Listing::read(folder)?;
        let only_listed_skills = listing.as_ref().is_some_and(Listing::has_only_listed_skills);
        if let Some(listing) = listing {
            listing.apply(&file, &mut fields)?;
        }
        let name = match layout {
            Layout::Bare if fields.is_empty() => folder.root_entry().name,
            _ => manifest::name(&fields).map_err(|cause| Warning::new(&file, cause))?,
        };
        let sources = Sources::new(layout, &file, &fields, only_listed_skills)?;
        Ok((BundleManifest::new(layout, name, &fields), sources))
    };
    read().map_err(|fault| folder.fatal(fault))
}

fn find_manifest(folder: &Folder) -> Result<Option<(Layout, PathBuf, Object)>, Warning> {
    for (layout, path) in MANIFESTS {
        let Some(entry) = folder.or_warn(folder.find(path)).flatten() else { continue };
        let text = folder.read(&entry);
        let in_root = layout == Layout::AgentPlugins;
        if in_root && !text.as_ref().is_ok_and(|text| text.contains(AGENT_PLUGINS_SCHEMA)) {
            continue;
        }
        let fields = json::parse(&entry.path, &text?)?;
        if !in_root || fields.contains_key("$schema") {
            return Ok(Some((layout, entry.path, fields)));
        }
    }
    Ok(None)
}

impl Sources {
    fn new(
        layout: Layout,
        file: &Path,
        fields: &Object,
        only_listed_skills: bool,
    ) -> Result<Self, Warning> {
        let (vendor, mcp_file) = match layout {
            Layout::AgentPlugins => ("dev.openhands", "mcp.json"),
            _ => ("", ".mcp.json"),
        };
        let sources = |field: &str, default: PathBuf, replaces: bool| {
            let declared = fields.get(field).filter(|value| !value.is_null());
            let default = (declared.is_none() || !replaces).then_some(Source::Default(default));
            let declared =
                json::items(declared).iter().map(|value| Source::new(file, field, value));
            default.into_iter().map(Ok).chain(declared).collect::<Result<Vec<_>, _>>()
        };
        let vendor = Path::new(vendor);
        Ok(Self {
            skills: sources("skills", "skills".into(), only_listed_skills)?,
            commands: sources("commands", vendor.join("commands"), true)?,
            agents: sources("agents", vendor.join("agents"), true)?,
            output_styles: sources("outputStyles", "output-styles".into(), true)?,
            hooks: sources("hooks", vendor.join("hooks/hooks.json"), layout == Layout::Codex)?,
            mcp_servers: sources("mcpServers", mcp_file.into(), false)?,
        })
    }
}

impl Source {
    fn new(file: &Path, field: &str, value: &Value) -> Result<Self, Warning> {
        let Value::String(written) = value else {
            return Ok(Self::Inline { file: file.to_owned(), value: value.clone() });
        };
        let placeholders = ["${CLAUDE_PLUGIN_ROOT}", "${PLUGIN_ROOT}"];
        let from_root = placeholders.iter().find_map(|root| written.strip_prefix(root));
        let path = from_root.map_or(written.as_str(), |rest| rest.trim_start_matches(['/', '\\']));
        folder::inside(path).map(Self::Declared).ok_or_else(|| {
            let cause =
                format!("the `{field}` path '{written}' leaves the bundle; move its files in");
            Warning::new(file, cause)
        })
    }

    /// The file or folder meant, or `None` if the usual place is not used.
    pub fn entry(&self, folder: &Folder) -> Result<Option<Entry>, Warning> {
        match self {
            Self::Default(path) => folder.find(path),
            Self::Declared(path) => match folder.find(path)? {
                None => Err(Warning::new(path, "the manifest names it, but it does not exist")),
                found => Ok(found),
            },
            Self::Inline { file, .. } => {
                Err(Warning::new(file, "a component that is not given as a path is skipped"))
            }
        }
    }
}

/// The JSON objects of `sources`, each with its file. A folder stands for the file of
/// `usual_name` in it, and a file that is named twice is read once.
pub(super) fn objects(
    folder: &Folder,
    sources: &[Source],
    usual_name: &str,
    parse: fn(&Path, &str) -> Result<Object, Warning>,
) -> Vec<Result<(PathBuf, Object), Warning>> {
    let mut seen = std::collections::HashSet::new();
    let mut read = |source: &Source| {
        if let Source::Inline { file, value: Value::Object(object) } = source {
            return Ok(Some((file.clone(), object.clone())));
        }
        let Some(mut entry) = source.entry(folder)? else { return Ok(None) };
        if entry.is_dir {
            entry = folder.child(&entry, usual_name)?.unwrap_or(entry);
        }
        if !seen.insert(entry.path.clone()) {
            return Ok(None);
        }
        let object = parse(&entry.path, &folder.read(&entry)?)?;
        Ok(Some((entry.path, object)))
    };
    sources.iter().filter_map(|source| read(source).transpose()).collect()
}
