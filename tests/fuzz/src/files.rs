//! Parsers that read from a folder. Nothing that they find is run or fetched.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use praisonai_host::api::Map;
use praisonai_host::config::{Environment, Origin};
use praisonai_host::install::Source;
use praisonai_host_bundle::{Bundle, Folders, Piece, ToolRule, Variables};
use praisonai_host_core::discover;
use serde_json::json;
use tempfile::TempDir;

static ROOT: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

fn environment() -> Environment {
    Environment::new(ROOT.path().join("home"), ROOT.path().join("project"))
}

fn write(file: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = ROOT.path().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

/// The text before the first NUL, and the text after it.
fn halves(bytes: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(bytes);
    let (first, second) = text.split_once('\0').unwrap_or((&text, ""));
    (first.into(), second.into())
}

/// A revision is never an option of git, and a subfolder never leaves its repository.
pub fn source(bytes: &[u8]) {
    let source = Source::parse(&String::from_utf8_lossy(bytes), &environment());
    let _ = source.as_ref().map(Source::to_string);
    if let Ok(Source::Git { revision, subfolder, .. }) = source {
        assert!(!revision.unwrap_or_default().starts_with('-'));
        let subfolder = subfolder.unwrap_or_default();
        assert!(!subfolder.starts_with('/') && subfolder.split('/').all(|part| part != ".."));
    }
}

pub fn library(bytes: &[u8]) {
    assert_eq!(discover::path(&write("p.so", bytes), Origin::User, &environment()).len(), 1);
}

pub fn header(bytes: &[u8]) {
    let path = write("p.rs", [b"//! Plugin Name: p\n//! ", bytes].concat());
    assert_eq!(discover::path(&path, Origin::User, &environment()).len(), 1);
}

/// Frontmatter and expansion. What the user types never becomes part of a script.
pub fn command(bytes: &[u8]) {
    // The fuzzer can't copy this into the file, since it is added to the arguments afterwards.
    const TYPED: &str = "\u{f0001}\u{f0002}\u{f0003}";
    let (text, arguments) = halves(bytes);
    write("commanding/commands/c.md", &text);
    let bundle = Bundle::load(ROOT.path().join("commanding")).unwrap();
    let variables = Variables::new(Path::new("/root"), Path::new("/data"), Path::new("/project"));
    for command in bundle.commands() {
        let pieces = command.expand(&format!("{TYPED}{arguments}"), &variables);
        for piece in pieces.into_iter().flatten() {
            if let Piece::Shell(shell) = piece {
                assert!(!shell.script.contains(TYPED) || text.contains(TYPED));
            }
        }
    }
}

/// A handler's `matcher`, `if` and command.
pub fn matcher(bytes: &[u8]) {
    let (pattern, subject) = halves(bytes);
    let group = json!({"matcher": pattern, "hooks": [{"type": "command", "command": subject}]});
    write("matching/hooks/hooks.json", json!({"hooks": {"PreToolUse": [group]}}).to_string());
    for handler in Bundle::load(ROOT.path().join("matching")).unwrap().hooks() {
        handler.matcher.matches(&subject);
    }
    let folders =
        Folders { working: Path::new("/w"), project: Path::new("/p"), home: Path::new("/h") };
    let input = Map::from([("command", &*subject), ("file_path", &*subject)]);
    for tool in ["Bash", "Read"] {
        ToolRule::new(&format!("{tool}({pattern})")).covers(tool, &input, folders);
    }
}
