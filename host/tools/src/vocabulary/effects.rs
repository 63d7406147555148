//! What the parts of a call run, read and write.

use praisonai_plugin_api::{Effects, Map, Text, Value, View};

use super::parts::{Kind, Part, Parts};
use crate::repeats::drop_repeats;
use crate::{Folders, TERMINAL, braces, path, shell};

/// The last words of the arguments that plainly hold paths, as in `file_path` or `outputDir`.
const PATH_WORDS: [&str; 10] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "dir",
    "directory",
    "folder",
    "source",
    "destination",
];

/// The words that say that a tool only reads, as in `read_text_file`.
const READING_WORDS: [&str; 9] =
    ["read", "get", "list", "ls", "view", "search", "find", "grep", "stat"];

/// The words that say that it writes all the same, as in `search_and_replace`.
const WRITING_WORDS: [&str; 8] =
    ["write", "edit", "replace", "create", "update", "delete", "remove", "move"];

pub(super) fn of(call: &View, parts: &Parts<'_>, folders: &Folders<'_>) -> Effects {
    let mut effects = Effects::default();
    effects.home = path::absolute("~", folders).into();
    (effects.is_opaque, effects.has_unknown_program) = (parts.is_opaque, parts.has_unknown_program);
    if parts.list.is_empty() {
        unknown(call, folders, &mut effects);
    }
    // The edits of one `MultiEdit` share a path, which may be long.
    let target = |part: &Part<'_>| {
        let path = part.view.input["path"].as_str().filter(|_| part.kind == Kind::Piece);
        path.map(|path| (path.as_ptr(), part.view.input["command"].clone()))
    };
    let mut last = None;
    for part in &parts.list {
        let before = std::mem::replace(&mut last, target(part));
        match part.kind {
            _ if before.is_some() && before == last => {}
            Kind::Nested => {}
            Kind::Unknown => unknown(&part.view, folders, &mut effects),
            _ if part.view.name == TERMINAL => terminal(part, folders, &mut effects),
            _ => file_editor(part, folders, &mut effects),
        }
    }
    for mut walk in parts.walks.iter().cloned() {
        walk.folder = path::absolute(walk.folder.trim(), folders).into();
        effects.walks.push(walk);
    }
    drop_repeats(&mut effects);
    effects.is_opaque |= effects.has_unknown_program;
    effects
}

fn terminal(part: &Part<'_>, folders: &Folders<'_>, effects: &mut Effects) {
    let Some(script) = part.view.input["command"].as_str() else {
        effects.has_unknown_program = true;
        return;
    };
    // What is typed goes to a program that we don't know, which may well be a shell.
    if part.view.input["is_input"].as_bool() == Some(true) {
        if script.chars().all(char::is_control) {
            return;
        }
        effects.is_opaque = true;
    }
    effects.has_unknown_program |= part.kind == Kind::Approximate;
    let moved = part.workdir.as_ref().map(|workdir| path::absolute(workdir, folders));
    let working = moved.as_deref().unwrap_or(folders.working);
    shell::read_script(script, &Folders { working, ..*folders }, effects);
}

fn file_editor(part: &Part<'_>, folders: &Folders<'_>, effects: &mut Effects) {
    let Some(path) = part.view.input["path"].as_str() else {
        effects.is_opaque = true;
        return;
    };
    let (reads, writes) = match part.view.input["command"].as_str() {
        Some("view") => (true, false),
        Some("create" | "str_replace" | "insert" | "undo_edit") => (part.kind == Kind::Moved, true),
        _ => (true, true),
    };
    // Claude Code trims a path before it uses it.
    let mut paths = vec![path.to_owned()];
    paths.extend(Some(path.trim()).filter(|trimmed| *trimmed != path).map(str::to_owned));
    if part.kind == Kind::Piece && !writes && path.contains(['{', '*', ' ', ',']) {
        let filters = braces::expand(path.chars().collect(), |c| Some(*c));
        effects.is_opaque |= filters.is_none();
        for filter in filters.into_iter().flatten().map(String::from_iter) {
            // A search takes several filters in one text, and its `*.env` matches `.env` too.
            for piece in
                filter.split([' ', ',']).filter(|it| !it.is_empty() && !it.starts_with('!'))
            {
                let piece = piece.replace("**/", "");
                paths.extend([format!("/{piece}").replace("/*.", "/.")[1..].to_owned(), piece]);
            }
        }
    }
    for path in paths.iter().map(|path| Text::from(path::absolute(path, folders))) {
        effects.reads.extend(reads.then(|| path.clone()));
        effects
            .trees
            .extend(matches!(part.kind, Kind::Moved | Kind::Deleted).then(|| path.clone()));
        effects.writes.extend(writes.then_some(path));
    }
}

/// A tool that we don't know may read and write each path that it is given.
fn unknown(call: &View, folders: &Folders<'_>, effects: &mut Effects) {
    effects.is_opaque = true;
    // The name of an MCP server says nothing about its tool.
    let name = words(call.name.rsplit("__").next().unwrap_or_default());
    let says = |known: &[&str]| name.iter().any(|word| known.contains(&word.as_str()));
    let only_reads = says(&READING_WORDS) && !says(&WRITING_WORDS);
    for path in paths(&call.input) {
        let path = Text::from(path::absolute(path, folders));
        effects.writes.extend((!only_reads).then(|| path.clone()));
        effects.reads.push(path);
    }
    let mut values: Vec<_> = call.input.values().collect();
    while let Some(value) = values.pop() {
        values.extend(value.as_array().into_iter().flatten());
        values.extend(value.as_object().into_iter().flat_map(Map::values));
        let path = value.as_str().filter(|text| looks_like_path(text));
        effects.reads.extend(path.map(|path| path::absolute(path, folders).into()));
    }
}

/// Whether text is a path by its form, whatever its argument is called.
fn looks_like_path(text: &str) -> bool {
    let has_start = ["/", "~/", "./", "../", "file://"].iter().any(|it| text.starts_with(it));
    (has_start || text.get(1..3) == Some(":\\")) && !text.contains(char::is_whitespace)
}

fn paths(input: &Map) -> impl Iterator<Item = &str> {
    let is_path = |name: &str| words(name).last().is_some_and(|last| PATH_WORDS.contains(&&**last));
    let values = input
        .iter()
        .filter(move |(name, _)| is_path(name))
        .flat_map(|(_, value)| super::parts::items(value));
    let is_plain = |path: &&str| !path.is_empty() && !path.contains('\n') && !path.contains("://");
    values.filter_map(Value::as_str).filter(is_plain)
}

/// The words of `snake_case` or `camelCase`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
