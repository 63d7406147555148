//! The `//! Key: value` lines that open a `.rs` plugin.

use std::collections::BTreeMap;

use praisonai_plugin_api::manifest::{HookInfo, Manifest, Role};
use semver::VersionReq;

use praisonai_host_base::name;

const KEYS: [&str; 12] = [
    "Plugin Name",
    "Description",
    "Version",
    "Author",
    "Core",
    "Hooks",
    "Dependencies",
    "Requires",
    "Conflicts",
    "Modifies",
    "Additive Options",
    "Restrictive Options",
];

/// In `Dependencies`, the Python product's name stands for the core.
const CORE_PACKAGE: &str = "praisonaiagents";

#[derive(Debug)]
pub(crate) struct Header {
    pub(crate) manifest: Manifest,
    pub(crate) dependencies: Vec<Dependency>,
    pub(super) warnings: Vec<String>,
}

/// A crate, written `name`, `name@range` or `name@range+feature+feature`.
#[derive(Debug, PartialEq)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) range: Option<String>,
    pub(crate) features: Vec<String>,
}

/// The values of each key, with their line numbers.
struct Fields<'a>(BTreeMap<&'static str, Vec<(usize, &'a str)>>);

impl Header {
    pub(super) fn parse(source: &str) -> Result<Self, String> {
        // To the compiler it ends no line, so a comment would swallow the field or hook after it.
        if let Some(index) = source.lines().position(|line| line.contains('\r')) {
            return Err(format!("line {} has a bare CR; save it with LF or CRLF", index + 1));
        }
        let (fields, warnings) = Fields::read(source);
        let name = fields.one("Plugin Name")?;
        let name = name.ok_or("it has no header; start the file with `//! Plugin Name: NAME`")?;
        name::check(name)?;

        let mut dependencies = Vec::new();
        let mut core = Vec::from_iter(fields.one("Core")?.map(String::from));
        for (line, item) in fields.items("Dependencies") {
            match Dependency::parse(&item).map_err(|cause| format!("line {line}: {cause}"))? {
                Dependency { name, range, .. } if name::same(&name, CORE_PACKAGE) => {
                    core.extend(range);
                }
                dependency => dependencies.push(dependency),
            }
        }

        let mut manifest = Manifest::new(name);
        if !core.is_empty() {
            manifest.core = core.join(", ");
        }
        if let Some(version) = fields.one("Version")? {
            manifest.version = version.into();
        }
        manifest.description = fields.one("Description")?.unwrap_or_default().into();
        manifest.author = fields.one("Author")?.unwrap_or_default().into();
        let list = |key| fields.items(key).into_iter().map(|(_, item)| item);
        manifest.requires = list("Requires").collect();
        manifest.conflicts = list("Conflicts").collect();
        manifest.modifies = list("Modifies").collect();
        manifest.additive_options = list("Additive Options").collect();
        manifest.restrictive_options = list("Restrictive Options").collect();
        let hook = |name: String| HookInfo::new(name::key(&name), Role::Unknown);
        manifest.hooks = list("Hooks").map(hook).collect();
        Ok(Self { manifest, dependencies, warnings })
    }
}

impl<'a> Fields<'a> {
    /// Lines that are not ours are prose, and get a warning only if they look like a slip.
    fn read(source: &'a str) -> (Self, Vec<String>) {
        let (mut fields, mut warnings) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let precedes_code = |line: &&str| {
            line.is_empty() || ["//", "#!"].iter().any(|start| line.starts_with(start))
        };
        for (number, line) in (1..).zip(source.lines().map(str::trim).take_while(precedes_code)) {
            let field = line.strip_prefix("//!").and_then(|text| text.split_once(':'));
            let Some((key, value)) = field.map(|(key, value)| (key.trim(), value.trim())) else {
                continue;
            };
            let spelled = if name::same(key, "Deps") { "Dependencies" } else { key };
            match KEYS.iter().find(|known| name::same(known, spelled)) {
                Some(_) if value.is_empty() => {}
                Some(known) => fields.entry(*known).or_default().push((number, value)),
                None => warnings.extend(name::nearest(key, KEYS).map(|known| {
                    format!("line {number}: '{key}' is not a header key. Did you mean '{known}'?")
                })),
            }
        }
        (Self(fields), warnings)
    }

    fn one(&self, key: &str) -> Result<Option<&'a str>, String> {
        let Some([(first, value), rest @ ..]) = self.0.get(key).map(Vec::as_slice) else {
            return Ok(None);
        };
        match rest.iter().find(|(_, other)| other != value) {
            Some((second, _)) => {
                Err(format!("lines {first} and {second} both set '{key}'; remove one of them"))
            }
            None => Ok(Some(value)),
        }
    }

    /// The items between commas. A comma within a range, as in `a >=1, <2`, starts no item.
    fn items(&self, key: &str) -> Vec<(usize, String)> {
        let mut items = Vec::<(usize, String)>::new();
        for (line, value) in self.0.get(key).into_iter().flatten() {
            for piece in value.split(',').map(str::trim).filter(|piece| !piece.is_empty()) {
                match items.last_mut() {
                    Some((_, item)) if piece.starts_with(['<', '>', '=', '^', '~']) => {
                        item.extend([", ", piece]);
                    }
                    _ => items.push((*line, piece.into())),
                }
            }
        }
        items
    }
}

impl Dependency {
    fn parse(item: &str) -> Result<Self, String> {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        let mut parts = item.split('+').map(str::trim);
        let head = parts.next().unwrap_or_default();
        let (name, range) = head.split_at(head.find(|c| !in_name(c)).unwrap_or(head.len()));
        let range = range.trim().trim_start_matches('@').trim().replace("==", "=");
        let range = Some(range).filter(|range| !range.is_empty());
        let features: Vec<_> = parts.map(String::from).collect();

        let is_name = |name: &str| !name.is_empty() && name.chars().all(in_name);
        let is_range = range.as_deref().is_none_or(|range| VersionReq::parse(range).is_ok());
        if !(is_name(name) && is_range && features.iter().all(|feature| is_name(feature))) {
            return Err(format!(
                "{item:?} is not a dependency; write `regex@1`, or `uuid@1+v4` for a feature"
            ));
        }
        Ok(Self { name: name.into(), range, features })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_within_a_range_starts_no_item() {
        let header = Header::parse(
            "//! Plugin Name: x\n//! Requires: a >=1, <2, b\n\
             //! Deps: praisonaiagents>=1.0,<2, uuid@1+v4, regex",
        )
        .unwrap();
        assert_eq!(header.manifest.requires, ["a >=1, <2", "b"]);
        assert_eq!(header.manifest.core, ">=1.0, <2");
        let uuid = Dependency {
            name: "uuid".into(),
            range: Some("1".into()),
            features: vec!["v4".into()],
        };
        let regex = Dependency { name: "regex".into(), range: None, features: vec![] };
        assert_eq!(header.dependencies, [uuid, regex]);
    }

    #[test]
    fn a_bad_header_names_its_cause() {
        for (source, cause) in [
            ("fn f() {}\n//! Plugin Name: late", "it has no header"),
            ("//! Plugin Name: a\n//! plugin name: b", "lines 1 and 2 both set 'Plugin Name'"),
            ("//! Plugin Name: a\rfn f() {}", "bare CR"),
            ("//! Plugin Name: a\r\n//! Author: b\r//! Core: >=9\n", "line 2 has a bare CR"),
            ("//! Plugin Name: ../up", "can't be a plugin's name"),
            ("//! Plugin Name: a\n//! Dependencies: x = { path = \"/\" }", "line 2: \"x = {"),
        ] {
            let error = Header::parse(source).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_slip_in_a_key_gets_a_warning_and_prose_gets_none() {
        let header = Header::parse("//! Plugin Name: a\n//! Require: b\n//! Note: c").unwrap();
        let warning = "line 2: 'Require' is not a header key. Did you mean 'Requires'?";
        assert_eq!(header.warnings, [warning]);
    }
}
