//! Reads `marketplace.json`, a catalogue of bundles and where to get them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::{BundleError, Warning};
use super::folder::{self, Folder};
use super::json::{self, Object};
use super::listing::Listing;
use super::manifest::Layout;
use super::manifest::{self, Author, BundleManifest};
use praisonai_host_base::name;

/// Where a catalogue may be, from its repository's root. Only the first found is read.
const PLACES: [&str; 3] = [
    ".plugin/marketplace.json",
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
];

/// A catalogue of bundles.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Marketplace {
    /// Its name, which is safe as a file name.
    pub name: String,
    /// Who keeps it.
    pub owner: Option<Author>,
    /// What it is for.
    pub description: Option<String>,
    /// Its bundles, as listed.
    pub entries: Vec<MarketplaceEntry>,
    /// The entries that were skipped, and why.
    pub warnings: Vec<Warning>,
}

/// One bundle in a catalogue.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MarketplaceEntry {
    /// Its name, and whatever else the catalogue says of it.
    pub manifest: BundleManifest,
    /// Where to get it.
    pub source: EntrySource,
    /// Whether the entry adds to the bundle's own manifest, rather than standing alone.
    pub strict: bool,
    /// The minisign public key that its archive must be signed with.
    pub key: Option<String>,
    fields: Object,
}

/// Where a listed bundle comes from. No path here climbs out of its repository, though a symlink
/// on it may; no address or revision starts with `-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntrySource {
    /// A folder of the marketplace's own repository; empty for its root.
    Path(PathBuf),
    /// A git repository: the kinds `github`, `url` and `git-subdir`.
    Git {
        /// Its address.
        url: String,
        /// The bundle's folder in it; empty for its root.
        path: PathBuf,
        /// A branch or tag.
        reference: Option<String>,
        /// A commit, which wins over `reference`.
        sha: Option<String>,
    },
    /// An npm package.
    Npm {
        /// Its name.
        package: String,
        /// A version or range.
        version: Option<String>,
        /// The registry that has it.
        registry: Option<String>,
    },
    /// An archive: a zip file, or a `.tar.gz` of `plugins pack`.
    Archive {
        /// Its address.
        url: String,
        /// Its digest.
        sha256: Option<String>,
    },
    /// A shell command that makes the folder.
    Command(String),
}

impl Marketplace {
    /// Reads the catalogue of the repository in `dir`. A bad entry costs only itself.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self, BundleError> {
        let folder = Folder::open(dir.as_ref())?;
        let Some(found) = PLACES.iter().find_map(|place| folder.find(place).transpose()) else {
            return Err(BundleError::new(
                dir.as_ref(),
                format!("it has none of {}", PLACES.join(", ")),
            ));
        };
        let read = found.and_then(|file| {
            Self::new(&file.path, &json::parse(&file.path, &folder.read(&file)?)?)
        });
        read.map_err(|fault| folder.fatal(fault))
    }

    /// The entry of this name, compared as plugin names are.
    pub fn entry(&self, name: &str) -> Option<&MarketplaceEntry> {
        self.entries.iter().find(|entry| name::same(&entry.manifest.name, name))
    }

    fn new(file: &Path, fields: &Object) -> Result<Self, Warning> {
        let Some(Value::Array(listed)) = fields.get("plugins") else {
            return Err(Warning::new(file, "it has no `plugins` list"));
        };
        let metadata = |key| json::text(fields.get("metadata")?.as_object()?, key);
        let mut marketplace = Self {
            name: manifest::name(fields).map_err(|cause| Warning::new(file, cause))?,
            owner: fields.get("owner").and_then(Author::new),
            description: json::text(fields, "description").or_else(|| metadata("description")),
            entries: Vec::new(),
            warnings: Vec::new(),
        };
        let (plugin_root, mut names) = (metadata("pluginRoot"), HashSet::new());
        for (index, value) in listed.iter().enumerate() {
            let cause = match MarketplaceEntry::new(value, plugin_root.as_deref()) {
                Ok(entry) if names.insert(name::key(&entry.manifest.name)) => {
                    marketplace.entries.push(entry);
                    continue;
                }
                Ok(_) => "an earlier entry has its name".to_owned(),
                Err(cause) => cause,
            };
            let label = value["name"]
                .as_str()
                .map_or_else(|| (index + 1).to_string(), |name| format!("'{name}'"));
            marketplace
                .warnings
                .push(Warning::new(file, format!("entry {label} is skipped: {cause}")));
        }
        Ok(marketplace)
    }
}

impl MarketplaceEntry {
    /// The text to save as [`LISTING_FILE`](super::LISTING_FILE) in the root of the installed
    /// copy, so that loading it takes in what this entry adds.
    pub fn listing(&self) -> String {
        let shares_root = self.source == EntrySource::Path(PathBuf::new());
        let listing = Listing::new(self.strict, shares_root, self.fields.clone());
        serde_json::to_string_pretty(&listing).expect("its keys are strings")
    }

    fn new(value: &Value, plugin_root: Option<&str>) -> Result<Self, String> {
        let all = value.as_object().ok_or("it must be an object")?;
        let fields = json::others(all, &["source", "strict"]);
        Ok(Self {
            manifest: BundleManifest::new(Layout::Bare, manifest::name(all)?, &fields),
            source: match (&value["source"], plugin_root) {
                (Value::String(path), Some(root)) if !path.starts_with(['.', '/']) => {
                    EntrySource::Path(relative(&format!("{root}/{path}"))?)
                }
                (Value::String(path), _) => EntrySource::Path(relative(path)?),
                (Value::Object(source), _) => EntrySource::new(source)?,
                _ => return Err("it has no `source`".to_owned()),
            },
            strict: value["strict"] != false,
            key: value["source"]["key"].as_str().map(String::from),
            fields,
        })
    }
}

impl EntrySource {
    fn new(fields: &Object) -> Result<Self, String> {
        let optional = |key| match json::text(fields, key) {
            Some(text) if text.starts_with('-') => {
                Err(format!("its source's `{key}` starts with `-`"))
            }
            text => Ok(text),
        };
        let required = |key| optional(key)?.ok_or_else(|| format!("its source has no `{key}`"));
        let git = |address: String, path: Option<String>| {
            let is_shorthand = address.split('/').count() == 2
                && !address.contains(':')
                && !address.starts_with(['.', '/']);
            let url = if is_shorthand {
                format!("https://github.com/{}.git", address.trim_end_matches(".git"))
            } else {
                address
            };
            let path = relative(&path.unwrap_or_default())?;
            Ok::<_, String>(Self::Git {
                url,
                path,
                reference: optional("ref")?,
                sha: optional("sha")?,
            })
        };
        Ok(match required("source")?.trim().to_lowercase().as_str() {
            "local" => Self::Path(relative(&required("path")?)?),
            "github" => git(required("repo")?, optional("path")?)?,
            "url" => git(required("url")?, optional("path")?)?,
            "git-subdir" => git(required("url")?, Some(required("path")?))?,
            "npm" => Self::Npm {
                package: required("package")?,
                version: optional("version")?,
                registry: optional("registry")?,
            },
            "archive" => Self::Archive { url: required("url")?, sha256: optional("sha256")? },
            "command" => Self::Command(required("command")?),
            kind => return Err(format!("its source's kind '{kind}' is unknown")),
        })
    }
}

fn relative(path: &str) -> Result<PathBuf, String> {
    folder::inside(path).ok_or_else(|| format!("its path '{path}' leaves the repository"))
}
