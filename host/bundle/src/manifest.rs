//! The fields of `plugin.json`.

use std::fmt;

use serde_json::Value;

use super::json::{self, Object};

/// Where a bundle's manifest is. Of several, the first in this order is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// `plugin.json` in the root, with the Agent Plugins `$schema`.
    AgentPlugins,
    /// `.plugin/plugin.json`.
    OpenHands,
    /// `.claude-plugin/plugin.json`.
    ClaudeCode,
    /// `.codex-plugin/plugin.json`.
    Codex,
    /// There is no manifest.
    Bare,
}

/// What a bundle says about itself.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BundleManifest {
    /// Which manifest was read.
    pub layout: Layout,
    /// Its name, which is safe as a file name.
    pub name: String,
    /// Its version, as written.
    pub version: Option<String>,
    /// What it does.
    pub description: Option<String>,
    /// Who wrote it.
    pub author: Option<Author>,
    /// Its web page.
    pub homepage: Option<String>,
    /// Where its source is.
    pub repository: Option<String>,
    /// Its licence.
    pub license: Option<String>,
    /// Words to find it by.
    pub keywords: Vec<String>,
    /// The plugins that it needs.
    pub dependencies: Vec<Dependency>,
    /// Every other field, as written: component paths, `userConfig` and those we don't know.
    pub extra: serde_json::Map<String, Value>,
}

/// The author of a bundle, or the owner of a marketplace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Author {
    /// Their name.
    pub name: String,
    /// Their email address.
    pub email: Option<String>,
    /// Their web page.
    pub url: Option<String>,
}

/// A plugin that a bundle needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// Its name.
    pub name: String,
    /// The versions that will do, as an npm range.
    pub version: Option<String>,
    /// The marketplace that lists it.
    pub marketplace: Option<String>,
}

const TYPED_FIELDS: [&str; 9] = [
    "name",
    "version",
    "description",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
    "dependencies",
];

impl BundleManifest {
    pub(super) fn new(layout: Layout, name: String, fields: &Object) -> Self {
        let text = |key| json::text(fields, key);
        let repository_url = || json::text(fields.get("repository")?.as_object()?, "url");
        let dependencies = json::items(fields.get("dependencies"));
        Self {
            layout,
            name,
            version: text("version"),
            description: text("description"),
            author: json::items(fields.get("author")).first().and_then(Author::new),
            homepage: text("homepage"),
            repository: text("repository").or_else(repository_url),
            license: text("license"),
            keywords: json::texts(fields, "keywords").unwrap_or_default(),
            dependencies: dependencies.iter().filter_map(Dependency::new).collect(),
            extra: json::others(fields, &TYPED_FIELDS),
        }
    }
}

/// The `name` of a manifest, a marketplace or an entry. Folders get named after it.
pub(super) fn name(fields: &Object) -> Result<String, String> {
    let name = json::text(fields, "name").ok_or("it has no `name`; add one")?;
    let name = name.trim();
    if matches!(name, "." | "..") || name.contains(|c: char| c.is_control() || "/\\:".contains(c)) {
        return Err(format!("the `name` {name:?} is not allowed; use letters, digits and `-`"));
    }
    Ok(name.to_owned())
}

impl Author {
    pub(super) fn new(value: &Value) -> Option<Self> {
        if let Value::Object(fields) = value {
            let text = |key| json::text(fields, key);
            return Some(Self { name: text("name")?, email: text("email"), url: text("url") });
        }
        let text = value.as_str()?;
        let with_email =
            text.split_once('<').and_then(|(name, rest)| Some((name, rest.split_once('>')?.0)));
        let (name, email) = with_email.map_or((text, None), |(name, email)| (name, Some(email)));
        Some(Self { name: name.trim().to_owned(), email: email.map(str::to_owned), url: None })
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.email {
            Some(email) => write!(f, "{} <{email}>", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl Dependency {
    fn new(value: &Value) -> Option<Self> {
        if let Value::Object(fields) = value {
            let text = |key| json::text(fields, key);
            let (version, marketplace) = (text("version"), text("marketplace"));
            return Some(Self { name: text("name")?, version, marketplace });
        }
        let mut parts = value.as_str()?.splitn(3, '@').map(str::to_owned);
        let name = parts.next().filter(|name| !name.is_empty())?;
        Some(Self { name, marketplace: parts.next(), version: parts.next() })
    }

    /// As a plugin's `requires` has it. Cargo's ranges, unlike npm's, put commas between bounds
    /// and read a bare version as `^`.
    pub(super) fn requirement(&self) -> String {
        let Some(range) = &self.version else { return self.name.clone() };
        let is_version = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        let words: Vec<_> = range.split([' ', ',']).filter(|word| !word.is_empty()).collect();
        let range = match words[..] {
            [low, "-", high] => format!(">={low}, <={high}"),
            [exact] if is_version(exact) && !exact.contains(['x', 'X', '*']) => format!("={exact}"),
            _ => {
                let bounds = words.chunk_by(|sign, _| sign.chars().all(|c| "<>=~^".contains(c)));
                bounds.map(<[_]>::concat).collect::<Vec<_>>().join(", ")
            }
        };
        format!("{} {range}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn npm_ranges_become_cargo_ranges() {
        for (npm, cargo) in [
            ("~2.1.0", "~2.1.0"),
            ("1.2.0", "=1.2.0"),
            ("1.x", "1.x"),
            (">= 1.0 <2", ">=1.0, <2"),
            ("1.0 - 2.3", ">=1.0, <=2.3"),
        ] {
            let dependency = Dependency::new(&json!({"name": "a", "version": npm})).unwrap();
            assert_eq!(dependency.requirement(), format!("a {cargo}"));
            semver::VersionReq::parse(cargo).unwrap();
        }
        assert_eq!(Dependency::new(&json!("a@market")).unwrap().requirement(), "a");
    }
}
