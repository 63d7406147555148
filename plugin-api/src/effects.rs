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
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Effects {
    /// Each program that would run.
    pub commands: Vec<Command>,
    /// The absolute paths that it would read.
    pub reads: Vec<Text>,
    /// The absolute paths that it would create, change or remove.
    pub writes: Vec<Text>,
    /// Whether part of the call could not be read.
    pub is_opaque: bool,
}

/// One program that a tool call would run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Command {
    program: Text,
    args: Vec<Text>,
    folder: Text,
}

impl Command {
    /// A run of `program` in the absolute path `folder`.
    pub fn new(program: impl Into<Text>, args: Vec<Text>, folder: impl Into<Text>) -> Self {
        Self { program: program.into(), args, folder: folder.into() }
    }

    /// The program.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// Its arguments, without their quotes.
    pub fn args(&self) -> &[Text] {
        &self.args
    }

    /// The folder that it would run in.
    pub fn folder(&self) -> &str {
        &self.folder
    }
}

// The keys below are part of the ABI: add new ones, and never change one.
impl Effects {
    #[doc(hidden)]
    pub fn to_value(&self) -> Value {
        let commands = self.commands.iter().map(|command| {
            Map::from([("program", &command.program), ("folder", &command.folder)])
                .with("args", List::from_iter(&command.args))
        });
        let effects = Map::from([("commands", List::from_iter(commands))])
            .with("reads", List::from_iter(&self.reads))
            .with("writes", List::from_iter(&self.writes));
        effects.with("opaque", self.is_opaque).into()
    }

    #[doc(hidden)]
    pub fn from_value(value: &Value) -> Self {
        let text = |value: &Value| value.as_text().cloned().unwrap_or_default();
        let texts = |list: &Value| list.as_array().into_iter().flatten().map(text).collect();
        let commands = value["commands"].as_array().into_iter().flatten().map(|command| {
            Command::new(
                text(&command["program"]),
                texts(&command["args"]),
                text(&command["folder"]),
            )
        });
        Self {
            commands: commands.collect(),
            reads: texts(&value["reads"]),
            writes: texts(&value["writes"]),
            is_opaque: value["opaque"].as_bool().unwrap_or(true),
        }
    }
}
