//! The source of a new plugin, as one file or as a crate.

use std::path::{Path, PathBuf};
use std::{fs, io};

use praisonai_plugin_api::manifest::DEFAULT_CORE;
use toml_edit::{Array, value};

use praisonai_host_base::name;
use praisonai_host_core::config;
use praisonai_host_loader::sdk;

const PRELUDE: &str = "use praisonai_plugin_api::prelude::*;\n";

/// A single-file plugin with one tool. An empty description gets a default, and an empty author
/// is left out.
pub fn get_plugin_template(name: &str, description: &str, author: &str) -> Result<String, BadName> {
    Ok(Template::new(name)?.description(description).author(author).single_file())
}

/// A new plugin, with a tool that greets.
#[derive(Clone, Debug)]
#[must_use]
pub struct Template {
    name: String,
    description: String,
    author: String,
    has_hook: bool,
    host: Option<PathBuf>,
}

/// A name that no plugin can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadName(String);

impl Template {
    /// A plugin called `name`, which starts with a letter or digit and may also have spaces, `-`
    /// and `_`.
    pub fn new(name: &str) -> Result<Self, BadName> {
        let name = name.trim();
        name::check(name).map_err(BadName)?;
        let is_plain = name::key(name).chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !(is_plain && name.starts_with(char::is_alphanumeric)) {
            return Err(BadName(format!(
                "{name:?} can't name a new plugin; use ASCII letters and digits, \
                 with spaces, `-` or `_` between them"
            )));
        }
        if config::is_reserved(name) {
            return Err(BadName(format!("{name:?} is a key of the config; choose another name")));
        }
        let description = "Greets people".into();
        Ok(Self {
            name: name.into(),
            description,
            author: String::new(),
            has_hook: false,
            host: None,
        })
    }

    /// Says what the plugin does, unless `description` is blank.
    pub fn description(self, description: &str) -> Self {
        let description = one_line(description);
        if description.is_empty() { self } else { Self { description, ..self } }
    }

    /// Says who wrote it.
    pub fn author(self, author: &str) -> Self {
        Self { author: one_line(author), ..self }
    }

    /// Whether it also has a `before_tool` guard.
    pub fn with_hook(self, has_hook: bool) -> Self {
        Self { has_hook, ..self }
    }

    /// Names the `praisonai` program in which a crate's tests run, for when it is not on `PATH`.
    pub fn tested_in(self, host: Option<PathBuf>) -> Self {
        Self { host, ..self }
    }

    /// The name of its folder, or of its file without `.rs`.
    pub fn file_stem(&self) -> String {
        name::key(&self.name)
    }

    /// The name of its tool. It holds the plugin's name, so that two new plugins don't conflict.
    pub fn tool_name(&self) -> String {
        // Model providers take tool names of up to 64 characters.
        let stem = self.file_stem();
        let words: Vec<_> = stem.split('_').filter(|word| !word.is_empty()).collect();
        format!("greet_{:.58}", words.join("_"))
    }

    /// The text of a `.rs` plugin, with its tests.
    pub fn single_file(&self) -> String {
        let fields = [
            ("Plugin Name", &*self.name),
            ("Description", &self.description),
            ("Version", "1.0.0"),
            ("Author", &self.author),
            ("Core", DEFAULT_CORE),
        ];
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let header: String = fields.map(|(key, value)| format!("//! {key}: {value}\n")).collect();
        [&header, PRELUDE, &self.items(), &self.tests()].join("\n")
    }

    /// Writes a crate with a test into `dir`, and its own copy of the SDK into `dir/sdk`. Files of
    /// the same names are replaced, and others are left alone.
    pub fn write_crate(&self, dir: &Path) -> io::Result<()> {
        let export = format!("export_plugin!(name = {:?});\n", self.name);
        fs::create_dir_all(dir.join("src"))?;
        sdk::write(&dir.join("sdk"))?;
        self.host.iter().try_for_each(|host| sdk::note_program(&dir.join("sdk"), host))?;
        fs::write(dir.join("Cargo.toml"), self.cargo_manifest())?;
        fs::write(dir.join("Cargo.lock"), sdk::LOCK)?;
        fs::write(dir.join(".gitignore"), "/target\n/sdk/.program\n")?;
        fs::write(
            dir.join("src/lib.rs"),
            [PRELUDE, &export, &self.items(), &self.tests()].join("\n"),
        )
    }

    fn items(&self) -> String {
        let tool = include_str!("tool.rs.in").replace("TOOL_NAME", &self.tool_name());
        if self.has_hook { [&tool, include_str!("hook.rs.in")].join("\n") } else { tool }
    }

    fn tests(&self) -> String {
        let of_the_hook = if self.has_hook { include_str!("hook_test.rs.in") } else { "" };
        let tests = include_str!("test.rs.in").replace("HOOK_TEST", of_the_hook);
        tests.replace("TOOL_NAME", &self.tool_name())
    }

    fn cargo_manifest(&self) -> String {
        // With the prefix, a name such as `3d`, `match` or `serde` is still a crate's name.
        let package = self.tool_name().replacen("greet", "plugin", 1);
        let mut manifest = sdk::plugin_manifest(&package, "sdk");
        manifest["package"]["description"] = value(&self.description);
        if !self.author.is_empty() {
            manifest["package"]["authors"] = value(Array::from_iter([&self.author]));
        }
        format!("{manifest}\n{}", include_str!("crate.toml"))
    }
}

/// Text that stays within its comment. The compiler also refuses codes that reorder a line.
fn one_line(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = text.split(|c: char| c.is_whitespace() || c.is_control() || reorders(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
