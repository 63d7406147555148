//! The config step, tested on real folders through its public functions.

mod bad_input;
mod editing;
mod properties;
mod reading;
mod trusting;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::places::real;
use super::*;

const USER: &str = "home/.praisonai/config.yaml";
const USER_TOML: &str = "home/.praisonai/config.toml";
const RECORDS: &str = "home/.praisonai/trust.json";
const PROJECT: &str = "home/app/.praisonai/config.yaml";

const HERE: Switch = Switch { global: false, built_in: false, allow_conversation: false };
const GLOBAL: Switch = Switch { global: true, ..HERE };
const GRANT: Switch = Switch { allow_conversation: true, ..HERE };

/// A user in `home`, who works in `home/app`.
struct World {
    root: TempDir,
    environment: Environment,
}

impl World {
    fn new(files: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = real(root.path()).join("home");
        let world = Self { environment: Environment::new(&home, &home), root }.cd("home/app");
        files.iter().for_each(|(path, text)| world.write(path, text));
        world
    }

    fn cd(mut self, dir: &str) -> Self {
        let dir = self.path(dir);
        fs::create_dir_all(&dir).unwrap();
        self.environment = self.environment.with_working_dir(dir);
        self
    }

    fn var(mut self, name: &str, value: &str) -> Self {
        self.environment = self.environment.with_var(name, value);
        self
    }

    fn trusted(self) -> Self {
        trust(&self.environment).unwrap();
        self
    }

    fn path(&self, path: &str) -> PathBuf {
        real(self.root.path()).join(path)
    }

    fn new_path(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.new_path(path), bytes).unwrap();
    }

    #[cfg(unix)]
    fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.new_path(path)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn config(&self) -> Config {
        Config::load(&self.environment).unwrap()
    }

    fn error(&self) -> ConfigError {
        Config::load(&self.environment).unwrap_err()
    }

    fn enable(&self, name: &str, how: Switch) -> Result<Edit, EditError> {
        enable(&self.environment, name, how)
    }

    fn disable(&self, name: &str) -> Result<Edit, EditError> {
        disable(&self.environment, name, HERE)
    }

    #[track_caller]
    fn assert_dirs(&self, expected: &[(&str, Origin)]) {
        let dir = |&(path, origin)| PluginDir { path: self.path(path), origin };
        assert_eq!(self.config().plugin_dirs(), expected.iter().map(dir).collect::<Vec<_>>());
    }
}

#[track_caller]
fn assert_says(message: impl ToString, words: &str) {
    let message = message.to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

/// `text` in each encoding that an editor saves.
fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}
