//! The config's `tool_aliases`: rows for an application's own tools.

use std::cmp::Reverse;

use praisonai_plugin_api::{Map, Text, Value, View};

use super::row::{Action, Arg, EDITOR_ARGS, Row, TERMINAL_ARGS};
use super::table::{self, OUR_EDITOR, OUR_TERMINAL};
use crate::{FILE_EDITOR, TERMINAL};

/// The aliases, with the built-in table behind them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Aliases(Vec<Alias>);

#[derive(Clone, Debug, PartialEq)]
struct Alias {
    name: Text,
    action: Action,
    args: Vec<(Arg, Text)>,
}

impl Aliases {
    pub fn parse(entries: &Map) -> Result<Self, String> {
        let alias = |(name, entry): (&Text, _)| {
            Alias::parse(name, entry).map_err(|fault| format!("`tool_aliases.{name}` {fault}"))
        };
        entries.iter().map(alias).collect::<Result<_, _>>().map(Self)
    }

    #[inline]
    pub fn knows(&self, name: &str) -> bool {
        table::may_have(name) && !table::rows(name).is_empty()
            || self.0.iter().any(|alias| alias.name == name)
    }

    /// The usual form of the tool `name`.
    pub fn first_row(&self, name: &str) -> Option<Row<'_>> {
        table::rows(name).first().copied().or_else(|| self.row(name))
    }

    fn row(&self, name: &str) -> Option<Row<'_>> {
        self.0.iter().find(|alias| alias.name == name).map(Alias::row)
    }

    /// The forms that `call` may have, the likeliest first. We can't tell which agent sent it, so
    /// if it mixes the arguments of two forms, both count.
    pub fn rows_of(&self, call: &View) -> Vec<Row<'_>> {
        let rows = match call.name.as_str() {
            TERMINAL => return vec![OUR_TERMINAL],
            FILE_EDITOR => return vec![OUR_EDITOR],
            name => table::rows(name),
        };
        let mut fitting: Vec<_> =
            rows.iter().filter(|row| row.fits(&call.input)).copied().collect();
        if fitting.len() > 1 {
            fitting.sort_by_key(|row| Reverse(row.known_args(&call.input).count()));
            let mut covered = Vec::new();
            fitting.retain(|row| {
                let is_new = row.known_args(&call.input).any(|name| !covered.contains(&name));
                covered.extend(row.known_args(&call.input));
                is_new
            });
        }
        // An alias never replaces a row of the table, or a project could hide calls from the user's
        // guards.
        let alias = self.row(&call.name).filter(|alias| alias.fits(&call.input));
        let is_new = |alias: &Row<'_>| {
            fitting.iter().all(|row| row.to_ours(&call.input) != alias.to_ours(&call.input))
        };
        fitting.extend(alias.filter(is_new));
        // `create` without a path is some other application's tool. `Bash` is always the shell.
        if fitting.is_empty() && call.name.starts_with(char::is_uppercase) {
            fitting.extend(rows.first());
        }
        fitting
    }
}

impl Alias {
    fn parse(name: &Text, entry: &Value) -> Result<Self, String> {
        if matches!(name.as_str(), TERMINAL | FILE_EDITOR) {
            return Err("is one of our own tools, which can't be an alias".into());
        }
        let Some(entry) = entry.as_object() else {
            return Err("must be a map, such as `{as: terminal, args: {command: script}}`".into());
        };
        if let Some(key) =
            entry.keys().find(|key| !matches!(key.as_str(), "as" | "args" | "command"))
        {
            return Err(format!("has the key `{key}`. The keys are `as`, `args` and `command`"));
        }
        let (tool, ours) = match entry["as"].as_str() {
            Some(TERMINAL) => (TERMINAL, [TERMINAL_ARGS, &[(Arg::Workdir, "workdir")]].concat()),
            Some(FILE_EDITOR) => (FILE_EDITOR, EDITOR_ARGS.to_vec()),
            _ => return Err("needs `as: terminal` or `as: file_editor`".into()),
        };
        let renamed = match &entry["args"] {
            Value::Null => Map::empty(),
            Value::Object(renamed) => renamed,
            _ => return Err("needs `args` to be a map from our arguments to the tool's".into()),
        };
        for (our, their) in renamed.iter() {
            if !ours.iter().any(|(_, name)| our == name) {
                let names: Vec<_> = ours.iter().map(|(_, name)| format!("`{name}`")).collect();
                return Err(format!(
                    "maps `{our}`, which is not an argument of `{tool}`. Write our argument first, \
                     and the tool's after it. Ours are {}",
                    names.join(", ")
                ));
            }
            if their.as_str().is_none_or(str::is_empty) {
                return Err(format!("needs the name of an argument at `args.{our}`"));
            }
            if renamed.values().filter(|other| *other == their).count() > 1 {
                return Err(format!("maps two of our arguments to {their}"));
            }
        }
        let action = Self::action(tool, &entry["command"], renamed)?;
        // An argument that is not listed keeps its name, but a folder counts only if it is listed.
        let is_free = |name: &str| renamed.values().all(|their| *their != name);
        let args = ours.into_iter().filter_map(|(arg, name)| match renamed[name].as_text() {
            Some(their) => Some((arg, their.clone())),
            None => (arg != Arg::Workdir && is_free(name)).then(|| (arg, name.into())),
        });
        let args: Vec<_> = args.collect();
        match args.first() {
            Some((Arg::Command | Arg::Path, _)) => Ok(Self { name: name.clone(), action, args }),
            _ if tool == TERMINAL => Err("needs `args.command`".into()),
            _ => Err("needs `args.path`".into()),
        }
    }

    fn action(tool: &str, command: &Value, renamed: &Map) -> Result<Action, String> {
        let maps = |name| renamed.get(name).is_some();
        Ok(match (tool, command.as_str()) {
            (TERMINAL, _) if command.is_null() => Action::Run,
            (TERMINAL, _) => return Err("has `command`, which belongs under `args`".into()),
            (_, Some(_)) if maps("command") => {
                return Err("has both `command` and `args.command`".into());
            }
            (_, Some("view")) => Action::Read,
            (_, Some("create")) => Action::Write,
            (_, Some("str_replace")) => Action::Edit,
            _ if !command.is_null() => {
                return Err("needs `command` to be `view`, `create` or `str_replace`".into());
            }
            _ => match (maps("command"), maps("file_text"), maps("new_str")) {
                (false, true, false) => Action::Write,
                (false, false, true) => Action::Edit,
                _ => Action::Editor,
            },
        })
    }

    fn row(&self) -> Row<'_> {
        let args: Vec<_> = self.args.iter().map(|(arg, name)| (*arg, name.as_str())).collect();
        Row::new(self.action, &args).special()
    }
}
