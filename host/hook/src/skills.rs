//! Claude Code runs the inline shell of a skill or command, and fires no tool event for it. It tells
//! a hook only the name, so we look the file up where it does.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use praisonai_host::api::{Map, Value, View};
use praisonai_host_bundle::inline_scripts;

use crate::mentions;

/// The commands and reads in each skill or command that `name` may stand for.
pub fn calls(name: &str, arguments: &str, session_dir: &Path) -> Vec<View> {
    let name = name.trim().trim_start_matches('/');
    let mut calls = Vec::new();
    for root in roots(name, session_dir) {
        for (file, body) in documents(&root, name) {
            let folder = file.parent().unwrap_or(&root).to_string_lossy();
            let body = with_arguments(&body, arguments)
                .replace("${CLAUDE_SKILL_DIR}", &folder)
                .replace("${CLAUDE_PLUGIN_ROOT}", &root.to_string_lossy())
                .replace("${CLAUDE_PROJECT_DIR}", &session_dir.to_string_lossy());
            let run = |script: &str| View::new("Bash", Map::from([("command", script)]));
            calls.extend(inline_scripts(&body).map(run).chain(mentions::reads(&body)));
        }
    }
    calls
}

/// The folders that hold `skills` and `commands`.
fn roots(name: &str, session_dir: &Path) -> BTreeSet<PathBuf> {
    let working_dir = env::current_dir().unwrap_or_default();
    let owner = name.split_once(':').map(|(owner, _)| owner);
    // The owner of `a:b` is a plugin, or a folder of the project.
    let nested = session_dir.join(owner.unwrap_or_default());
    let projects = nested.ancestors().chain(working_dir.ancestors());
    let mut roots: BTreeSet<_> =
        projects.chain([Path::new("/etc/claude-code")]).map(|dir| dir.join(".claude")).collect();
    let user_dir = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    if let Some(user_dir) = user_dir.or_else(|| Some(env::home_dir()?.join(".claude"))) {
        let installed =
            fs::read(user_dir.join("plugins/installed_plugins.json")).unwrap_or_default();
        let installed = Value::from_slice(&installed).unwrap_or_default();
        let plugins = installed["plugins"].as_object().into_iter().flat_map(Map::iter);
        let installs = plugins
            .filter(|(id, _)| owner.is_none() || id.split('@').next() == owner)
            .flat_map(|(_, installs)| installs.as_array().into_iter().flatten());
        roots.extend(
            installs.filter_map(|install| install["installPath"].as_str()).map(PathBuf::from),
        );
        roots.insert(user_dir);
    }
    roots
}

/// The files under `root` that have this name, each with its text.
fn documents(root: &Path, name: &str) -> Vec<(PathBuf, String)> {
    let read = |file: PathBuf| {
        let bytes = file.is_file().then(|| fs::read(&file).ok())??;
        Some((file, String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
    };
    let last = name.rsplit(':').next().unwrap_or(name);
    // A skill has the name of its folder, or the one in its frontmatter.
    let is_named = |(file, text): &(PathBuf, String)| {
        let declared = text.lines().find_map(|line| line.strip_prefix("name:"));
        file.parent().is_some_and(|folder| folder.ends_with(last))
            || declared.is_some_and(|name| name.trim().trim_matches(['"', '\'']) == last)
    };
    let folders = fs::read_dir(root.join("skills")).into_iter().flatten().flatten();
    let skills = folders.filter_map(|folder| read(folder.path().join("SKILL.md"))).filter(is_named);
    let names = [Some(name), name.split_once(':').map(|(_, rest)| rest)].into_iter().flatten();
    let commands = names.map(|name| root.join("commands").join(name.replace(':', "/") + ".md"));
    skills.chain(commands.filter_map(read)).collect()
}

/// Claude Code puts the arguments into the text before it runs any of it.
fn with_arguments(body: &str, arguments: &str) -> String {
    let words = shlex::split(arguments)
        .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let mut pieces = body.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len());
        let indexed = piece.strip_prefix("ARGUMENTS[").and_then(|rest| rest.split_once(']'));
        let (index, rest) = indexed.unwrap_or(piece.split_at(digits));
        let word = index.parse().ok().and_then(|index: usize| words.get(index));
        filled.extend(match (word, piece.strip_prefix("ARGUMENTS")) {
            (Some(word), _) => [word, rest],
            (None, Some(rest)) if indexed.is_none() => [arguments, rest],
            (None, _) => ["$", piece],
        });
    }
    filled
}
