//! The patches of `apply_patch`, read as one `file_editor` call for each file.

use std::ops::Range;

use praisonai_plugin_api::Map;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// What a patch does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Add,
    Update,
    Delete,
    /// Takes it away, to the file that follows.
    Move,
}

/// One file in a patch. Ranges are bytes of the patch.
#[derive(Clone, Debug)]
pub(crate) struct File {
    pub change: Change,
    pub path: Range<usize>,
    lines: Vec<Line>,
}

#[derive(Clone, Debug)]
struct Line {
    kind: LineKind,
    /// Where the line starts, with its mark.
    start: usize,
    text: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LineKind {
    Added,
    Removed,
    Context,
    /// The line of the file that `@@` names, to say where a hunk is.
    Anchor,
}

/// The patches that lie in a shell script.
pub(crate) fn find_in(script: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = script[from..].find(BEGIN).map(|at| from + at) {
        let end = script[start..].find(&format!("\n{END}"));
        from = end.map_or(script.len(), |at| start + at + 1 + END.len());
        found.push(start..from);
    }
    found
}

/// The files of the patch that lies at `span` of `text`.
pub(crate) fn files(text: &str, span: Range<usize>) -> Vec<File> {
    read(text, span, None)
}

/// The files of a diff, which is a patch without its first header. The first has no `path`.
pub(crate) fn files_of_diff(diff: &str, change: Change) -> Vec<File> {
    read(diff, 0..diff.len(), Some(File { change, path: 0..0, lines: Vec::new() }))
}

fn read(text: &str, span: Range<usize>, first: Option<File>) -> Vec<File> {
    let mut files = Vec::from_iter(first);
    let mut open = files.len().checked_sub(1);
    let mut next = span.start;
    for whole in text[span].split_inclusive('\n') {
        let (start, line) = (next, whole.trim_end_matches(['\r', '\n']));
        let end = start + line.len();
        next += whole.len();
        if let Some((verb, path)) = header(line) {
            let path_end = start + line.trim_end().len();
            let change = match verb {
                "Add File" => Change::Add,
                "Delete File" => Change::Delete,
                _ => Change::Update,
            };
            files.push(File { change, path: path_end - path.len()..path_end, lines: Vec::new() });
            // Some agents take an indented header in a hunk as context, so it counts as both.
            let is_in_hunk = open.is_some_and(|open| files[open].change != Change::Add);
            if !(is_in_hunk && line.starts_with(' ')) {
                if let (Some(source), "Move to") = (open, verb) {
                    files[source].change = Change::Move;
                }
                open = Some(files.len() - 1);
                continue;
            }
        }
        let (kind, mark) = match line.as_bytes() {
            [b'+', ..] => (LineKind::Added, 1),
            [b'-', ..] => (LineKind::Removed, 1),
            [b' ', ..] => (LineKind::Context, 1),
            [] => (LineKind::Context, 0),
            [b'@', b'@', b' ', _, ..] => (LineKind::Anchor, 3),
            _ if line.trim_end() == END => {
                open = None;
                continue;
            }
            _ => continue,
        };
        if let Some(open) = open {
            files[open].lines.push(Line { kind, start, text: start + mark..end });
        }
    }
    // The hunks after `Move to` are about the old file as much as the new one.
    for index in 1..files.len() {
        if files[index - 1].change == Change::Move && files[index - 1].lines.is_empty() {
            files[index - 1].lines = files[index].lines.clone();
        }
    }
    files
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, path) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    matches!(verb, "Add File" | "Update File" | "Delete File" | "Move to")
        .then(|| (verb, path.trim_start()))
}

impl File {
    /// The arguments of the `file_editor` call that comes nearest.
    pub fn input(&self, patch: &str, path: &str) -> Map {
        let without = |left_out| -> String {
            let lines = self.lines.iter().filter(|line| line.kind != left_out);
            lines.flat_map(|line| [&patch[line.text.clone()], "\n"]).collect()
        };
        let (old, new) = (without(LineKind::Added), without(LineKind::Removed));
        match self.change {
            Change::Add => Map::from([("command", "create"), ("path", path), ("file_text", &new)]),
            _ => Map::from([
                ("command", "str_replace"),
                ("path", path),
                ("old_str", &old),
                ("new_str", &new),
            ]),
        }
    }

    /// `patch` with this file's text as in `edited`, and its path as `path` if that is given. Every
    /// other byte stays. `None` if lines were added to a hunk, or removed from one.
    pub fn rewrite(&self, patch: &str, path: Option<&str>, edited: &Map) -> Option<String> {
        let mut splices = Vec::from_iter(path.map(|path| (self.path.clone(), path.to_owned())));
        let lines_of = |name| Some(edited[name].as_str()?.split_terminator('\n'));
        if self.change == Change::Add {
            let new: Vec<_> = lines_of("file_text")?.collect();
            if new.len() != self.lines.len() {
                let span = self.lines.first()?.start..self.lines.last()?.text.end;
                splices.push((span, format!("+{}", new.join("\n+"))));
            } else {
                let lines = self.lines.iter().zip(new);
                splices.extend(lines.map(|(line, new)| (line.text.clone(), new.to_owned())));
            }
            return Some(splice(patch, splices));
        }
        let (mut old, mut new) = (lines_of("old_str")?, lines_of("new_str")?);
        for line in &self.lines {
            let (old, new) = match line.kind {
                LineKind::Added => new.next().map(|new| (new, new))?,
                LineKind::Removed => old.next().map(|old| (old, old))?,
                LineKind::Context | LineKind::Anchor => (old.next()?, new.next()?),
            };
            splices.push(match line.kind {
                _ if old == new => (line.text.clone(), new.to_owned()),
                LineKind::Context => (line.start..line.text.end, format!("-{old}\n+{new}")),
                _ => return None,
            });
        }
        (old.next().is_none() && new.next().is_none()).then(|| splice(patch, splices))
    }
}

/// `text` with each of the ranges, which don't overlap, replaced.
pub(crate) fn splice(text: &str, mut splices: Vec<(Range<usize>, String)>) -> String {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut spliced, mut done) = (String::with_capacity(text.len()), 0);
    for (range, new) in splices {
        spliced.extend([&text[done..range.start], &new]);
        done = range.end;
    }
    spliced + &text[done..]
}
