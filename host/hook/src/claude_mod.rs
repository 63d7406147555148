//! A mod for Claude Code, which sends us the events that its hooks fire too late or can't answer.
//!
//! Claude Code loads it from a folder that a variable in the user's settings names.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::setup::Setup;

const SOURCE: &str = include_str!("claude_mod.ts");
/// The text in the source that stands for our command line.
const PLACEHOLDER: &str = r#"["praisonai", "hook", "--agent", "claude-code"]"#;
const MANIFEST: &str =
    r#"{"name": "praisonai", "version": "1.0.0", "description": "Completes praisonai's hooks"}"#;
const SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

/// Our mod for Claude Code, in our own folder.
#[derive(Clone, Debug)]
pub struct ClaudeMod {
    folder: PathBuf,
    /// The folder as the settings name it.
    entry: String,
}

impl ClaudeMod {
    /// The variable that lists the folders from which Claude Code loads plugins.
    pub const VARIABLE: &str = "CLAUDE_CODE_PLUGIN_DIRS";

    /// The one in `user_dir`, for a user whose home is `home`.
    pub fn new(user_dir: &Path, home: &Path) -> Self {
        let folder = user_dir.join("claude-code");
        let entry = folder.strip_prefix(home).map_or(folder.clone(), |it| Path::new("~").join(it));
        Self { entry: entry.display().to_string(), folder }
    }

    /// The value of [`VARIABLE`](Self::VARIABLE) that adds it to the folders `listed` now.
    pub fn added_to(&self, listed: &str) -> String {
        match listed {
            "" => self.entry.clone(),
            _ if listed.split(SEPARATOR).any(|it| it == self.entry) => listed.to_owned(),
            _ => format!("{listed}{SEPARATOR}{}", self.entry),
        }
    }

    /// Writes its files, unless they are up to date.
    pub fn write(&self, setup: &Setup) -> Result<()> {
        let words = serde_json::to_string(&setup.words("claude-code"))?;
        let files = [
            (".claude-plugin", "plugin.json", MANIFEST),
            ("hooks", "hooks.json", r#"{"modules": ["./register.ts"]}"#),
            ("hooks", "register.ts", &SOURCE.replacen(PLACEHOLDER, &words, 1)),
        ];
        files.into_iter().try_for_each(|(folder, name, text)| {
            let folder = self.folder.join(folder);
            let path = folder.join(name);
            if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                return Ok(());
            }
            let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
            written.with_context(|| format!("can't write {}", path.display()))
        })
    }

    /// Removes its files, if they are there.
    pub fn remove(&self) -> Result<()> {
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("can't remove {}", self.folder.display())),
        }
    }
}
