//! What a tool call would do, as the host has read it.

use crate::{List, Map, Text, Value};

/// A tool call under one name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    /// The tool.
    pub name: Text,
    /// The arguments, as that tool takes them.
    pub input: Map,
}

impl View {
    /// A call of the tool `name`.
    pub fn new(name: impl Into<Text>, input: Map) -> Self {
        Self { name: name.into(), input }
    }
}

/// The programs that a tool call would run, and the files that it would read and write. This is
/// what the call says that it will do. It is no sandbox: a program can do more than its arguments show.
///
/// Paths are absolute, with `/` between their steps. One that starts from a folder that the host
/// doesn't know lies under `/(unknown)`, or under `/(home)` if that is the user's home.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Effects {
    /// Each program that would run, on any branch of a script.
    pub commands: Vec<Command>,
    /// The paths that it would read.
    pub reads: Vec<Text>,
    /// The paths that it would create, change or remove.
    pub writes: Vec<Text>,
    /// Those of `writes` that it would remove or replace with all that lies below them.
    pub trees: Vec<Text>,
    /// Those of `trees` that it would remove for good, as `rm -r` does.
    pub removals: Vec<Text>,
    /// Those of `reads` and `writes` that a shell would open itself, as for `>`.
    pub redirects: Vec<Text>,
    /// Those of `reads` that it would only give to a program as its settings, as `--env-file` does.
    pub settings: Vec<Text>,
    /// The folders whose files it would go through, as `grep -r` and `find -exec` do.
    pub walks: Vec<Walk>,
    /// The folder that `~` stands for.
    pub home: Text,
    /// Whether part of the call could not be read: a program, a file's name or the tool itself.
    pub is_opaque: bool,
    /// Whether it would run something that `commands` doesn't name. Such a call is opaque too.
    pub has_unknown_program: bool,
}

/// A pass over the files below a folder. Its filters are as far as they could be read, so it may
/// reach fewer files than they allow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Walk {
    /// Where it starts.
    pub folder: Text,
    /// Whether it shows what the files hold. A copy does not.
    pub prints: bool,
    /// Whether it changes or removes the files. Otherwise it reads them.
    pub writes: bool,
    /// If there are any, it takes only the files in which one of these regular expressions matches.
    pub queries: Vec<Text>,
    /// If there are any, it takes only the files that one of these wildcards matches. One with a
    /// slash is for the path from `folder`, and any other for the file's name.
    pub include: Vec<Text>,
    /// The files that it leaves out and, with a slash at their end, the folders.
    pub exclude: Vec<Text>,
    /// Whether it leaves out what starts with a dot, unless `include` names that.
    pub skips_hidden: bool,
    /// The same for what `.gitignore` names.
    pub skips_ignored: bool,
}

/// One program that a tool call would run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Command {
    program: Text,
    args: Vec<Text>,
    folder: Text,
    env: Vec<Text>,
    unknown_args: Vec<usize>,
    is_wrapper: bool,
    starts_next: bool,
}

impl Command {
    /// A run of `program` in the absolute path `folder`.
    pub fn new(program: impl Into<Text>, args: Vec<Text>, folder: impl Into<Text>) -> Self {
        Self { program: program.into(), args, folder: folder.into(), ..Self::default() }
    }

    /// The program as the call names it, such as `git` or `/usr/bin/git`.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The program without its folder or `.exe`.
    pub fn name(&self) -> &str {
        let file = self.program.rsplit(['/', '\\']).next().unwrap_or_default();
        file.strip_suffix(".exe").unwrap_or(file)
    }

    /// Its arguments, without their quotes. Wildcards are left as they are.
    pub fn args(&self) -> &[Text] {
        &self.args
    }

    /// The folder that it would run in.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// The environment variables that the call sets for it, each as `NAME=value`.
    pub fn env(&self) -> &[Text] {
        &self.env
    }

    /// The indexes, in order, of the arguments that are known only when the call runs. In those, a
    /// variable is left as `$NAME`, and another command's output as `$(...)`.
    pub fn unknown_args(&self) -> &[usize] {
        &self.unknown_args
    }

    /// Whether all that it does is to start the commands listed after it, as `timeout` and `sh -c` do.
    pub fn is_wrapper(&self) -> bool {
        self.is_wrapper
    }

    /// Whether its last arguments are the command listed next, as with `sudo` and `npx`.
    pub fn starts_next(&self) -> bool {
        self.starts_next
    }

    #[doc(hidden)]
    pub fn set_starts_next(&mut self) {
        self.starts_next = true;
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_details(self, env: Vec<Text>, unknown_args: Vec<usize>, is_wrapper: bool) -> Self {
        Self { env, unknown_args, is_wrapper, ..self }
    }
}

// The keys below are part of the ABI: add new ones, and never change one.
impl Effects {
    #[doc(hidden)]
    pub fn to_value(&self) -> Value {
        let list = |texts: &[Text]| Value::from(List::from_iter(texts));
        let commands = self.commands.iter().map(|command| {
            Map::from([
                ("program", (&command.program).into()),
                ("folder", (&command.folder).into()),
                ("args", list(&command.args)),
                ("env", list(&command.env)),
                ("unknown_args", List::from_iter(command.unknown_args.iter().copied()).into()),
                ("wrapper", command.is_wrapper.into()),
                ("starts_next", command.starts_next.into()),
            ])
        });
        let walks = self.walks.iter().map(|walk| {
            Map::from([("folder", &walk.folder)])
                .with("prints", walk.prints)
                .with("writes", walk.writes)
                .with("queries", List::from_iter(&walk.queries))
                .with("include", List::from_iter(&walk.include))
                .with("exclude", List::from_iter(&walk.exclude))
                .with("skips_hidden", walk.skips_hidden)
                .with("skips_ignored", walk.skips_ignored)
        });
        Value::from(Map::from([
            ("commands", List::from_iter(commands).into()),
            ("walks", List::from_iter(walks).into()),
            ("reads", list(&self.reads)),
            ("writes", list(&self.writes)),
            ("trees", list(&self.trees)),
            ("removals", list(&self.removals)),
            ("home", (&self.home).into()),
            ("redirects", list(&self.redirects)),
            ("settings", list(&self.settings)),
            ("opaque", self.is_opaque.into()),
            ("unknown_program", self.has_unknown_program.into()),
        ]))
    }

    #[doc(hidden)]
    pub fn from_value(value: &Value) -> Self {
        fn items(list: &Value) -> impl Iterator<Item = &Value> {
            list.as_array().into_iter().flatten()
        }
        let text = |value: &Value| value.as_text().cloned().unwrap_or_default();
        let texts = |list: &Value| items(list).map(text).collect();
        let index = |index: &Value| usize::try_from(index.as_u64()?).ok();
        let commands = items(&value["commands"]).map(|command| Command {
            program: text(&command["program"]),
            args: texts(&command["args"]),
            folder: text(&command["folder"]),
            env: texts(&command["env"]),
            unknown_args: items(&command["unknown_args"]).filter_map(index).collect(),
            is_wrapper: command["wrapper"].as_bool().unwrap_or(false),
            starts_next: command["starts_next"].as_bool().unwrap_or(false),
        });
        let walks = items(&value["walks"]).map(|walk| Walk {
            folder: text(&walk["folder"]),
            prints: walk["prints"].as_bool().unwrap_or(true),
            writes: walk["writes"].as_bool().unwrap_or(false),
            queries: texts(&walk["queries"]),
            include: texts(&walk["include"]),
            exclude: texts(&walk["exclude"]),
            skips_hidden: walk["skips_hidden"].as_bool().unwrap_or(false),
            skips_ignored: walk["skips_ignored"].as_bool().unwrap_or(false),
        });
        Self {
            commands: commands.collect(),
            walks: walks.collect(),
            reads: texts(&value["reads"]),
            writes: texts(&value["writes"]),
            trees: texts(&value["trees"]),
            removals: texts(&value["removals"]),
            home: text(&value["home"]),
            redirects: texts(&value["redirects"]),
            settings: texts(&value["settings"]),
            is_opaque: value["opaque"].as_bool().unwrap_or(true),
            has_unknown_program: value["unknown_program"].as_bool().unwrap_or(true),
        }
    }
}
