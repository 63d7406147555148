//! One row of the table: what a tool does, and how its arguments map to ours.

use std::collections::HashMap;

use praisonai_plugin_api::{List, Map, Text, Value, View};

use crate::{FILE_EDITOR, TERMINAL};

/// What a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Runs a shell script, or a program given as a list of words.
    Run,
    /// Runs a PowerShell script, which a shell parser reads only roughly.
    RunPowerShell,
    /// Sends text to a program that is already running.
    Type,
    Read,
    Write,
    Edit,
    /// Reads, writes or edits, as its `Operation` says.
    Editor,
    /// Reads each of a list of paths, or all that lies under them.
    Search,
    /// Makes a list of edits to one file.
    MultiEdit,
    /// Applies a patch to any number of files.
    Patch,
    /// Applies a diff to one file.
    Diff,
    /// Runs JavaScript that calls other tools.
    JavaScript,
}

/// What an argument means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    Command,
    /// A list of scripts.
    Commands,
    Workdir,
    IsInput,
    Seconds,
    Millis,
    Operation,
    Path,
    FileText,
    OldStr,
    NewStr,
    InsertLine,
    ReplaceAll,
    ViewRange,
    FirstLine,
    LastLine,
    LineCount,
    /// What a search looks for.
    Query,
    /// A pattern for the files that a search reads.
    Filter,
    Edits,
    /// The text of a patch, a diff or a script.
    Source,
}

const ARG_COUNT: usize = Arg::Source as usize + 1;

/// The arguments of `terminal`.
pub(super) const TERMINAL_ARGS: &[(Arg, &str)] =
    &[(Arg::Command, "command"), (Arg::IsInput, "is_input"), (Arg::Seconds, "timeout")];

/// The arguments of `file_editor`.
pub(super) const EDITOR_ARGS: &[(Arg, &str)] = &[
    (Arg::Path, "path"),
    (Arg::Operation, "command"),
    (Arg::FileText, "file_text"),
    (Arg::OldStr, "old_str"),
    (Arg::NewStr, "new_str"),
    (Arg::InsertLine, "insert_line"),
    (Arg::ReplaceAll, "replace_all"),
    (Arg::ViewRange, "view_range"),
];

/// One agent's form of a tool.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row<'a> {
    pub action: Action,
    /// The argument that every call of this form has.
    key: Arg,
    /// The agent's name for each `Arg`, or nothing.
    names: [&'a str; ARG_COUNT],
    /// A special tool does something that other agents' tools don't, so a rule that names it is
    /// not about their calls.
    pub is_special: bool,
}

impl<'a> Row<'a> {
    /// The first of `args` is the one that every call has.
    pub const fn new(action: Action, args: &[(Arg, &'a str)]) -> Self {
        let mut row = Self { action, key: args[0].0, names: [""; ARG_COUNT], is_special: false };
        let mut next = 0;
        while next < args.len() {
            row.names[args[next].0 as usize] = args[next].1;
            next += 1;
        }
        row
    }

    pub const fn special(self) -> Self {
        Self { is_special: true, ..self }
    }

    /// The agent's name for an argument.
    pub fn name(&self, arg: Arg) -> Option<&'a str> {
        Some(self.names[arg as usize]).filter(|name| !name.is_empty())
    }

    /// The value of an argument, or null.
    pub fn get<'m>(&self, arg: Arg, input: &'m Map) -> &'m Value {
        self.name(arg).map_or(Value::null(), |name| &input[name])
    }

    /// Whether `input` could be a call of this form.
    pub fn fits(&self, input: &Map) -> bool {
        !self.get(self.key, input).is_null()
    }

    /// The arguments in `input` that this form has a meaning for.
    pub fn known_args(&self, input: &Map) -> impl Iterator<Item = &'a str> {
        self.names.iter().copied().filter(|name| !name.is_empty() && !input[*name].is_null())
    }

    /// The tool of ours that does the same in one call.
    pub fn our_name(&self) -> Option<&'static str> {
        match self.action {
            Action::Run | Action::RunPowerShell | Action::Type => Some(TERMINAL),
            Action::Read | Action::Write | Action::Edit | Action::Editor => Some(FILE_EDITOR),
            _ => None,
        }
    }

    fn our_args(&self) -> &'static [(Arg, &'static str)] {
        if self.our_name() == Some(TERMINAL) { TERMINAL_ARGS } else { EDITOR_ARGS }
    }

    /// The call as one of our tools. Other arguments that have our names are dropped, so that they
    /// can't be mistaken for the real ones.
    pub fn to_ours(self, theirs: &Map) -> View {
        let mut ours = theirs.clone();
        for name in self.known_args(theirs).filter(|name| Some(*name) != self.name(Arg::Workdir)) {
            ours.remove(name);
        }
        for &(arg, name) in self.our_args() {
            set(&mut ours, name, self.read(arg, theirs));
        }
        View::new(self.our_name().unwrap_or(FILE_EDITOR), ours)
    }

    /// A call of ours in this form, if this tool could make it.
    pub fn to_theirs(self, ours: &View) -> Option<Map> {
        let operation = ours.input["command"].as_str();
        let can_make = match self.action {
            Action::Type => ours.input["is_input"].as_bool() == Some(true),
            Action::Read => operation == Some("view"),
            Action::Write => operation == Some("create"),
            Action::Edit => !matches!(operation, Some("view" | "create")),
            _ => true,
        };
        if !can_make || self.is_special || self.our_name() != Some(&ours.name) {
            return None;
        }
        let mut theirs = ours.input.clone();
        for name in self.known_args(&ours.input) {
            theirs.remove(name);
        }
        for &(arg, name) in self.our_args() {
            if arg == Arg::Operation || self.name(arg).is_some() {
                theirs.remove(name);
            }
        }
        for &(arg, name) in self.our_args().iter().filter(|(_, name)| !ours.input[*name].is_null())
        {
            self.write(arg, &ours.input[name], &mut theirs);
        }
        if let (Action::Edit, Some("insert")) = (self.action, operation) {
            self.write(Arg::OldStr, &"".into(), &mut theirs);
        }
        if self.action == Action::Read && self.name(Arg::ViewRange).is_none() {
            theirs.remove("view_range");
        }
        Some(theirs)
    }

    /// `theirs` with the differences between its view and `edited` applied. A change that this tool
    /// has no argument for is left out.
    pub fn with_changes(&self, theirs: &Map, edited: &Map) -> Map {
        let mut changed = theirs.clone();
        for (name, value) in changes(&self.to_ours(theirs).input, edited) {
            match self.our_args().iter().find(|(_, ours)| name == ours) {
                Some(&(arg, _)) => self.write(arg, value, &mut changed),
                None => set(&mut changed, name, value.clone()),
            }
        }
        changed
    }

    /// The value of one of our arguments, or null.
    fn read(&self, arg: Arg, theirs: &Map) -> Value {
        let value = self.get(arg, theirs);
        match (arg, self.action) {
            (Arg::Command, _) => value.as_array().map_or_else(|| value.clone(), script_of),
            (Arg::IsInput, Action::Type) => true.into(),
            (Arg::Seconds, _) if value.is_null() => scaled(self.get(Arg::Millis, theirs), 1e-3),
            (Arg::Operation, Action::Read) => "view".into(),
            (Arg::Operation, Action::Write) => "create".into(),
            (Arg::Operation, Action::Edit | Action::MultiEdit) => "str_replace".into(),
            (Arg::ViewRange, _) if value.is_null() => {
                let [first, last, count] = [Arg::FirstLine, Arg::LastLine, Arg::LineCount]
                    .map(|arg| self.get(arg, theirs).as_i64());
                let start = first.unwrap_or(1).max(1);
                let end = last.or(count.map(|count| (start - 1).saturating_add(count)));
                first.or(end).map(|_| vec![start, end.unwrap_or(-1)]).into()
            }
            _ => value.clone(),
        }
    }

    /// Sets one of our arguments in `theirs`. Null removes it.
    fn write(&self, arg: Arg, value: &Value, theirs: &mut Map) {
        let value = match (arg, self.get(arg, theirs).as_array(), value.as_str()) {
            (Arg::Command, Some(words), Some(script)) => words_of(script, words).into(),
            _ => value.clone(),
        };
        let mut put = |arg, value| self.name(arg).map(|name| set(theirs, name, value));
        match arg {
            Arg::Seconds => put(Arg::Millis, scaled(&value, 1e3)),
            Arg::ViewRange => {
                let (first, last) = (value[0].as_u64(), value[1].as_u64());
                let span = last.zip(first).and_then(|(last, first)| last.checked_sub(first));
                put(Arg::FirstLine, first.into());
                put(Arg::LastLine, last.into());
                put(Arg::LineCount, span.map(|span| span.saturating_add(1)).into())
            }
            _ => None,
        };
        put(arg, value);
    }
}

/// The arguments that differ, each with its new value or null. Their order does not count.
pub(super) fn changes<'a>(old: &'a Map, new: &'a Map) -> Vec<(&'a Text, &'a Value)> {
    let mut old: HashMap<_, _> = old.iter().collect();
    let is_same = |old: &Value, new: &Value| {
        old == new || old.as_f64().is_some_and(|old| Some(old) == new.as_f64())
    };
    let mut changes: Vec<_> = (new.iter())
        .filter(|(name, new)| !is_same(old.remove(name).unwrap_or(Value::null()), new))
        .collect();
    let removed = old.into_iter().filter(|(_, value)| !value.is_null());
    changes.extend(removed.map(|(name, _)| (name, Value::null())));
    changes
}

/// `map` with the differences between `old` and `new` applied to it.
pub(super) fn with_differences(map: &Map, old: &Map, new: &Map) -> Map {
    let mut map = map.clone();
    changes(old, new).into_iter().for_each(|(name, value)| set(&mut map, name, value.clone()));
    map
}

pub(super) fn set(map: &mut Map, name: &str, value: Value) {
    match value {
        Value::Null => map.remove(name),
        value => map.insert(name, value),
    };
}

fn scaled(number: &Value, factor: f64) -> Value {
    match number.as_f64().map(|number| number * factor) {
        Some(scaled) if (scaled - scaled.round()).abs() < 1e-6 => (scaled.round() as i64).into(),
        scaled => scaled.map(|scaled| (scaled * 1e6).round() / 1e6).into(),
    }
}

/// The script in `["bash", "-lc", SCRIPT]`.
fn wrapped_script(words: &List) -> Option<&Value> {
    let [shell, flag, script] = &words[..] else { return None };
    let is_shell = matches!(shell.as_str()?.rsplit('/').next()?, "sh" | "bash" | "zsh" | "dash");
    (is_shell && matches!(flag.as_str()?, "-c" | "-lc")).then_some(script)
}

/// The script that does what running `words` does.
fn script_of(words: &List) -> Value {
    wrapped_script(words).cloned().unwrap_or_else(|| {
        let quoter = shlex::Quoter::new().allow_nul(true);
        let words: Vec<_> = (words.iter())
            .map(|word| word.as_str().map_or_else(|| word.to_json(), str::to_owned))
            .collect();
        quoter.join(words.iter().map(String::as_str)).ok().into()
    })
}

/// The words that run `script`, in the form of `old` where that is possible.
fn words_of(script: &str, old: &List) -> List {
    if wrapped_script(old).is_some() {
        return List::from([old[0].clone(), old[1].clone(), script.into()]);
    }
    let words = shlex::split(script).map(List::from);
    words.filter(|words| script_of(words) == script).unwrap_or_else(|| ["sh", "-c", script].into())
}
