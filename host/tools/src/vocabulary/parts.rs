//! Splits a call into calls of our own tools. Each part can write its edits back into the original
//! call.

use std::rc::Rc;

use praisonai_plugin_api::{Effects, Map, Text, Value, View, Walk};

use super::aliases::Aliases;
use super::row::{Action, Arg, Row, set, with_differences};
use crate::patch::{self, Change};
use crate::{FILE_EDITOR, Folders, javascript, path, shell, walk};

/// Linux opens no longer path.
const MAX_PATH_BYTES: usize = 4096;
/// Each path of a search gets a copy of its query, so only this many are walked.
const MAX_WALKS: usize = 64;

/// Turns a part's edited arguments into those of the call that it came from.
type WriteBack<'a> = Rc<dyn Fn(&Map) -> Option<Map> + 'a>;

/// One of the calls that a call amounts to.
pub(super) struct Part<'a> {
    pub view: View,
    pub kind: Kind,
    /// The call's own working folder, if it has one.
    pub workdir: Option<Text>,
    /// The result is right only if it translates to the edited arguments again.
    pub write_back: WriteBack<'a>,
}

/// What a part stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A call of ours that is all of the call, unless there are others.
    Whole,
    /// The same, for a script in a language that we read only roughly.
    Approximate,
    /// A call of ours that is a piece of the call.
    Piece,
    /// The same, for a file that is moved away.
    Moved,
    /// The same, for a file that is deleted.
    Deleted,
    /// A script's call of another tool, whose own parts follow.
    Nested,
    /// A script's call of a tool that we don't know.
    Unknown,
}

/// The parts of a call. It has none if we don't know its tool.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub list: Vec<Part<'a>>,
    /// Its searches, each with its folder as the call gives it.
    pub walks: Vec<Walk>,
    /// Whether the call may do more than its parts.
    pub is_opaque: bool,
    /// Whether that may be to run a program.
    pub has_unknown_program: bool,
}

impl<'a> Parts<'a> {
    pub fn of(call: &View, aliases: &'a Aliases) -> Self {
        let mut parts = Self::default();
        for row in aliases.rows_of(call) {
            match row.action {
                Action::JavaScript => parts.javascript(row, &call.input, aliases),
                _ => parts.add(row, &call.input),
            }
        }
        // Agents have four names for the patch already. Under a fifth it must not pass unread.
        if parts.list.is_empty() && call.name == "apply_patch" {
            let row = Row::new(Action::Patch, &[(Arg::Source, "")]);
            call.input.keys().for_each(|name| parts.patch(row, name, &call.input));
        }
        parts
    }

    /// Whether the call is one call of ours under another name.
    pub fn is_one_call(&self) -> bool {
        matches!(&self.list[..], [Part { kind: Kind::Whole | Kind::Approximate, .. }])
    }

    /// Each of many parts may repeat a path, so one that is too long makes the call opaque instead.
    fn is_readable(&mut self, path: &str) -> bool {
        self.is_opaque |= path.len() > MAX_PATH_BYTES;
        path.len() <= MAX_PATH_BYTES
    }

    fn push(&mut self, view: View, kind: Kind, back: impl Fn(&Map) -> Option<Map> + 'a) {
        self.list.push(Part { view, kind, workdir: None, write_back: Rc::new(back) });
    }

    /// Adds the parts that `read` finds, whose edits then go through `back` too.
    fn nest(&mut self, read: impl FnOnce(&mut Self), back: impl Fn(&Map) -> Option<Map> + 'a) {
        let (first, outer) = (self.list.len(), Rc::new(back));
        read(self);
        for part in &mut self.list[first..] {
            let (inner, outer) = (Rc::clone(&part.write_back), Rc::clone(&outer));
            part.write_back = Rc::new(move |edited| outer(&inner(edited)?));
        }
    }

    fn add(&mut self, row: Row<'a>, input: &Map) {
        match row.action {
            Action::Search => self.search(row, input),
            Action::MultiEdit => self.edits(row, input),
            Action::Patch | Action::Diff => {
                self.patch(row, &row.name(Arg::Source).unwrap_or_default().into(), input)
            }
            _ if row.name(Arg::Commands).is_some() => self.commands(row, input),
            _ => self.single(row, input),
        }
    }

    fn single(&mut self, row: Row<'a>, input: &Map) {
        let (view, input) = (row.to_ours(input), input.clone());
        let workdir = row.get(Arg::Workdir, &input).as_text().cloned();
        let kind =
            if row.action == Action::RunPowerShell { Kind::Approximate } else { Kind::Whole };
        let sent = input.clone();
        let write_back = Rc::new(move |edited: &Map| Some(row.with_changes(&sent, edited)));
        self.list.push(Part { view: view.clone(), kind, workdir: workdir.clone(), write_back });
        if let Some(script) = view.input["command"].as_text().filter(|_| row.action == Action::Run)
            && script.contains("*** Begin Patch")
        {
            self.patches_in_script(row, &input, script, workdir.as_deref());
        }
    }

    /// Each script in a list.
    fn commands(&mut self, row: Row<'a>, input: &Map) {
        let Some(name) = row.name(Arg::Commands) else { return };
        let timeout = row.name(Arg::Millis).unwrap_or_default();
        let one = Row::new(row.action, &[(Arg::Command, name), (Arg::Millis, timeout)]);
        let scripts = items(&input[name]);
        // Several scripts don't each get a copy of all the other arguments.
        let mut shared = if scripts.len() == 1 { input.clone() } else { Map::new() };
        set(&mut shared, timeout, input[timeout].clone());
        for (index, script) in scripts.iter().enumerate() {
            let (old, sent) = (shared.clone().with(name, script), input.clone());
            let read = |parts: &mut Self| parts.single(one, &shared.clone().with(name, script));
            self.nest(read, move |new| {
                let scripts = with_item(&sent[name], index, &new[name]);
                Some(with_differences(&sent, &old, new).with(name, scripts))
            });
        }
    }

    /// A search reads its paths, and in them the files that its filter names.
    fn search(&mut self, row: Row<'a>, input: &Map) {
        let view =
            |path: &str| View::new(FILE_EDITOR, [("command", "view"), ("path", path)].into());
        let name = row.name(Arg::Path).unwrap_or_default();
        let here = [Value::from(".")];
        let paths = Some(items(&input[name])).filter(|paths| !paths.is_empty()).unwrap_or(&here);
        let filter = row.get(Arg::Filter, input).as_str().filter(|it| self.is_readable(it));
        for (index, path) in paths.iter().enumerate() {
            let Some(path) = path.as_str() else {
                self.is_opaque = true;
                continue;
            };
            self.walks.extend(printed(row, input, path, filter).filter(|_| index < MAX_WALKS));
            let sent = input.clone();
            self.push(view(path), Kind::Piece, move |edited| {
                Some(sent.clone().with(name, with_item(&sent[name], index, &edited["path"])))
            });
            if let Some(filter) = filter.filter(|it| !it.is_empty() && !it.starts_with('!')) {
                self.push(view(&joined(path, filter.trim_start_matches('/'))), Kind::Piece, |_| {
                    None
                });
            }
        }
    }

    fn edits(&mut self, row: Row<'a>, input: &Map) {
        let (Some(path), Some(list)) = (row.name(Arg::Path), row.name(Arg::Edits)) else { return };
        let none = [Value::Null];
        let edits = Some(items(&input[list])).filter(|edits| !edits.is_empty()).unwrap_or(&none);
        for (index, edit) in edits.iter().enumerate() {
            let edit = edit.as_object().cloned().unwrap_or_default();
            let (whole, sent) = (edit.clone().with(path, &input[path]), input.clone());
            self.push(row.to_ours(&whole), Kind::Piece, move |edited| {
                let mut new = row.with_changes(&whole, edited);
                let sent = sent.clone().with(path, &new[path]);
                set(&mut new, path, edit[path].clone());
                let edits = with_item(&sent[list], index, &new.into());
                Some(sent.with(list, edits))
            });
        }
    }

    /// The files of the patch in the argument `name`.
    fn patch(&mut self, row: Row<'a>, name: &Text, input: &Map) {
        let text = input[name].as_text().cloned().unwrap_or_default();
        let files = match (row.action, row.get(Arg::Operation, input).as_str()) {
            (Action::Diff, Some("create_file")) => patch::files_of_diff(&text, Change::Add),
            (Action::Diff, Some("delete_file")) => patch::files_of_diff(&text, Change::Delete),
            (Action::Diff, _) => patch::files_of_diff(&text, Change::Update),
            _ => patch::files(&text, 0..text.len()),
        };
        self.is_opaque |= files.is_empty();
        for (index, file) in files.into_iter().enumerate() {
            // The first path of a diff is an argument of its own.
            let path_name = row.name(Arg::Path).filter(|_| index == 0);
            let path = path_name.and_then(|name| input[name].as_str());
            let view = file.input(&text, path.unwrap_or(&text[file.path.clone()]));
            let (name, text, sent) = (name.clone(), text.clone(), input.clone());
            self.push(View::new(FILE_EDITOR, view), kind_of(&file), move |edited| {
                let (mut sent, path) = (sent.clone(), edited["path"].as_str()?);
                let new = file.rewrite(&text, path_name.is_none().then_some(path), edited)?;
                path_name.map(|name| sent.insert(name, path));
                Some(if text == new { sent } else { sent.with(&name, new) })
            });
        }
    }

    /// The files of `apply_patch <<EOF` or `apply_patch PATCH` in a shell script.
    fn patches_in_script(&mut self, row: Row<'a>, input: &Map, script: &Text, dir: Option<&str>) {
        let (unknown, mut effects) = (Folders::default(), Effects::default());
        let start = path::absolute(".", &unknown);
        let working = path::absolute(dir.unwrap_or("."), &unknown);
        shell::read_script(script, &Folders { working: &working, ..unknown }, &mut effects);
        let is_patcher = |program: &str| {
            matches!(program.rsplit('/').next(), Some("apply_patch" | "applypatch"))
        };
        let runs: Vec<_> =
            effects.commands.iter().filter(|run| is_patcher(run.program())).collect();
        let Some(last) = runs.last() else { return };
        let spans = patch::find_in(script);
        self.is_opaque |= spans.len() != runs.len();
        for (index, span) in spans.into_iter().enumerate() {
            let run = runs.get(index).unwrap_or(last);
            let folder = match run.folder().strip_prefix(&*start) {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    rest.trim_start_matches('/')
                }
                _ => run.folder(),
            };
            if !self.is_readable(folder) {
                continue;
            }
            // In an argument, the shell's quotes stand between the script and the patch.
            let argument = run.args().iter().find(|arg| arg.contains("*** Begin Patch"));
            let (text, span) = match argument.filter(|arg| !arg.contains(&script[span.clone()])) {
                Some(argument) => (argument, 0..argument.len()),
                None => (script, span),
            };
            for file in patch::files(text, span) {
                let view = file.input(text, &joined(folder, &text[file.path.clone()]));
                let (text, script, sent) = (text.clone(), script.clone(), input.clone());
                self.push(View::new(FILE_EDITOR, view), kind_of(&file), move |edited| {
                    with_patch(row, &sent, &script, &text, &file.rewrite(&text, None, edited)?)
                });
            }
        }
    }

    fn javascript(&mut self, row: Row<'a>, input: &Map, aliases: &'a Aliases) {
        let name = row.name(Arg::Source).unwrap_or_default();
        let source = input[name].as_text().cloned().unwrap_or_default();
        let script = javascript::read(&source);
        self.has_unknown_program |= script.is_opaque || source.is_empty();
        for call in script.calls {
            let (view, source, sent) = (call.view.clone(), source.clone(), input.clone());
            let read = |parts: &mut Self| {
                let mut inner = Self::default();
                let rows = aliases.rows_of(&view).into_iter();
                rows.filter(|row| row.action != Action::JavaScript)
                    .for_each(|row| inner.add(row, &view.input));
                let kind = if inner.list.is_empty() { Kind::Unknown } else { Kind::Nested };
                parts.push(view, kind, |edited| Some(edited.clone()));
                parts.is_opaque |= inner.is_opaque;
                parts.list.extend(inner.list);
                parts.walks.extend(inner.walks);
            };
            self.nest(read, move |new| Some(sent.clone().with(name, call.rewrite(&source, new)?)));
        }
    }
}

/// `sent` with `new` in place of `old`, which is its script or one of its words.
fn with_patch(row: Row<'_>, sent: &Map, script: &str, old: &str, new: &str) -> Option<Map> {
    let name = row.name(Arg::Command)?;
    if old != script {
        let index = sent[name].as_array()?.iter().position(|word| *word == old)?;
        return Some(sent.clone().with(name, with_item(&sent[name], index, &new.into())));
    }
    // The new text must stay text, however the patch is quoted.
    let syntax =
        |text: &str| text.matches(['$', '`', '\\', '\'', '"', '(', ')']).collect::<String>();
    let ours = row.to_ours(sent).input.with("command", new);
    (syntax(old) == syntax(new)).then(|| row.with_changes(sent, &ours))
}

/// What a search of `path` prints, unless that is only names. Agents search with ripgrep, and in
/// hidden files too.
fn printed(row: Row<'_>, input: &Map, path: &str, filter: Option<&str>) -> Option<Walk> {
    let mut walk = Walk::default();
    (walk.folder, walk.prints) = (path.into(), true);
    walk.skips_ignored = input["no_ignore"].as_bool() != Some(true);
    // Gemini CLI's `read_many_files` takes wildcards, and prints all of each file.
    if row.name(Arg::Path) == Some("include") {
        if path.contains('*') {
            walk.folder = ".".into();
            walk::add_filter(&mut walk, path);
        }
        return Some(walk);
    }
    // Only a search of contents takes a filter. Claude Code's and Copilot's list names by default.
    let usual_mode =
        if row.name(Arg::Filter)? == "glob" { "files_with_matches" } else { "content" };
    (input["output_mode"].as_str().unwrap_or(usual_mode) == "content").then_some(())?;
    let flags = if input["multiline"].as_bool() == Some(true) { "(?is)" } else { "(?i)" };
    walk.queries
        .extend(row.get(Arg::Query, input).as_str().map(|it| format!("{flags}{it}").into()));
    for filter in filter.into_iter().flat_map(str::split_whitespace) {
        let is_list = !filter.contains('{');
        filter.split(|c| is_list && c == ',').for_each(|it| walk::add_filter(&mut walk, it));
    }
    Some(walk)
}

fn kind_of(file: &patch::File) -> Kind {
    match file.change {
        Change::Move => Kind::Moved,
        Change::Delete => Kind::Deleted,
        Change::Add | Change::Update => Kind::Piece,
    }
}

fn joined(folder: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    match folder {
        _ if is_absolute => path.to_owned(),
        "" | "." => path.to_owned(),
        _ => format!("{}/{path}", folder.trim_end_matches('/')),
    }
}

/// The items of a list, or a single value as one item.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(list) => list,
        one => std::slice::from_ref(one),
    }
}

/// `value` with one of its [`items`] replaced.
fn with_item(value: &Value, index: usize, item: &Value) -> Value {
    let mut value = value.clone();
    match value.as_array_mut().and_then(|list| list.as_mut_slice().get_mut(index)) {
        Some(old) => *old = item.clone(),
        None => value = item.clone(),
    }
    value
}
