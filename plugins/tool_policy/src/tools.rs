//! Matches a rule that names tools, under whichever names the rule and the call use.

use std::rc::Rc;
use std::sync::OnceLock;

use praisonai_host_tools::pattern::{CommandPattern, File, Match, Names, PathPattern};
use praisonai_host_tools::{FILE_EDITOR, TERMINAL, Vocabulary};
use praisonai_plugin_api::{Map, View};

use crate::argument::Argument;
use crate::call::Call;

/// How much of a view an `allow` rule covers.
pub(crate) enum Cover<'a> {
    All,
    /// The commands of its script that match.
    Commands(&'a CommandPattern),
}

pub(crate) struct Tools {
    names: Names,
    lowercase_names: Names,
    /// Those of its names that are other agents' for a tool of ours.
    aliases: Vec<&'static str>,
    pub args: Vec<Argument>,
    /// Whether one of those is a path.
    has_path: bool,
    /// The index of the argument that a file must match to be read, and to be written.
    file_args: OnceLock<[Option<usize>; 2]>,
}

impl Tools {
    pub fn new(written: &str, args: &[(String, String)]) -> Self {
        let names = Names::new(written);
        let alias = |name| Vocabulary::built_in_names().iter().copied().find(|it| *it == name);
        let args = Vec::from_iter(args.iter().map(|(name, pattern)| Argument::new(name, pattern)));
        Self {
            aliases: names.literals().filter_map(alias).collect(),
            names,
            lowercase_names: Names::new(&written.to_lowercase()),
            has_path: args.iter().any(|arg| arg.path.is_some()),
            args,
            file_args: OnceLock::new(),
        }
    }

    /// Calls `find` with the arguments of `view`, translated for each of the rule's tools that
    /// could make that call. Returns its first result.
    #[inline]
    fn find_in<T>(
        &self,
        view: &View,
        is_named: bool,
        input_as: impl Fn(&'static str) -> Option<Rc<Map>>,
        mut find: impl FnMut(&Map) -> Option<T>,
    ) -> Option<T> {
        let is_ours = || view.name == TERMINAL || view.name == FILE_EDITOR;
        let own = if is_named { find(&view.input) } else { None };
        let mut aliases = self.aliases.iter().filter(|_| is_ours());
        own.or_else(|| aliases.find_map(|name| find(&*input_as(name)?)))
    }

    /// For `ask` and `deny`.
    pub fn may_match(&self, call: &Call) -> Match {
        let arguments = |input: &Map| {
            let found = self.args.iter().map(|arg| match input.get(&arg.name) {
                Some(value) if call.is_script(&arg.name, value) => {
                    arg.command.may_match(&call.script)
                }
                Some(value) if arg.may_match(value, call) => Match::Yes,
                _ => Match::No,
            });
            found.min().unwrap_or(Match::Yes)
        };
        let mut found = if self.has_path { self.may_match_files(call) } else { Match::No };
        for (view, name) in call.views.iter().zip(&call.lowercase_names) {
            let input_as = |name| call.input_as(name, view);
            self.find_in(view, self.lowercase_names.matches(name), input_as, |input| {
                found = found.max(arguments(input));
                (found == Match::Yes).then_some(())
            });
        }
        // A script of tool calls may make a call that is not among its parts.
        if call.effects.has_unknown_program && self.is_about_commands() {
            found.max(Match::Unknown)
        } else {
            found
        }
    }

    fn is_about_commands(&self) -> bool {
        let is_shell = |name| Vocabulary::default().our_name(name) == Some(TERMINAL);
        self.args.iter().any(|arg| arg.name == "command" || arg.name == "cmd")
            && (self.names.matches(TERMINAL) || self.names.literals().any(is_shell))
    }

    /// A rule about a file tool's path holds for the shell, and for tools that we don't know, too.
    fn may_match_files(&self, call: &Call) -> Match {
        // The views tell a file tool's new file from its edit, which the effects can't.
        if !call.writes.is_empty() && call.has_tool(FILE_EDITOR) && !call.has_tool(TERMINAL) {
            return Match::No;
        }
        let [read, written] = self.file_args().map(|index| index.map(|index| &self.args[index]));
        let has = |arg: Option<&Argument>, files: &[File]| {
            arg.is_some_and(|arg| files.iter().any(|it| arg.may_match_file(it, call)))
        };
        let [read_path, written_path] = [read, written].map(|arg| arg?.path.as_ref());
        if has(read, &call.reads)
            || has(written, &call.writes)
            || written_path.is_some_and(|it| call.written(it).next().is_some())
        {
            Match::Yes
        } else if read_path.or(written_path).is_some_and(|it| call.mentions(it)) {
            Match::Unknown
        } else {
            Match::No
        }
    }

    /// The files that the rule is about reading, and those that it is about writing.
    pub fn paths(&self) -> [Option<&PathPattern>; 2] {
        if !self.has_path {
            return [None; 2];
        }
        self.file_args().map(|index| self.args[index?].path.as_ref())
    }

    /// Tries the rule on a call that reads a file, and on calls that write one.
    fn file_args(&self) -> [Option<usize>; 2] {
        const FILE: &str = "/file";
        let path_arg = |operation: &str| {
            let view = View::new(FILE_EDITOR, Map::from([("command", operation), ("path", FILE)]));
            let input_as = |name| Some(Vocabulary::default().view_as(name, &view)?.input.into());
            self.find_in(&view, self.lowercase_names.matches(FILE_EDITOR), input_as, |input| {
                let fits = |arg: &Argument| {
                    input[&arg.name]
                        .as_str()
                        .is_some_and(|it| it == FILE || arg.text.may_match_whole(it))
                };
                self.args
                    .iter()
                    .position(|arg| input[&arg.name] == FILE)
                    .filter(|_| self.args.iter().all(fits))
            })
        };
        *self.file_args.get_or_init(|| {
            [path_arg("view"), path_arg("create").or_else(|| path_arg("str_replace"))]
        })
    }

    /// Whether it is about all that can be done to a file, and not one operation such as an edit.
    pub fn covers_removal(&self) -> bool {
        self.names.matches(FILE_EDITOR) && self.args.iter().all(|arg| arg.name != "command")
    }

    /// For `allow`.
    pub fn covers(&self, view: &View, call: &Call) -> Option<Cover<'_>> {
        let input_as = |name| call.input_as(name, view);
        self.find_in(view, self.names.matches(&view.name), input_as, |input| {
            self.args.iter().try_fold(Cover::All, |cover, arg| match input.get(&arg.name)? {
                value if call.is_script(&arg.name, value) => Some(Cover::Commands(&arg.command)),
                value => arg.covers(value, call).then_some(cover),
            })
        })
    }
}
