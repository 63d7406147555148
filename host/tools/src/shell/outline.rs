//! Tells a caller that inserts values into a script where they would be data and where they would
//! be code.

use praisonai_plugin_api::Effects;

use super::parse::{Quoting, parse};
use super::reader::{Input, Reader};
use super::state::{Arg, State};
use crate::path::{Folders, UNKNOWN};

/// How a script is quoted, and which of its words are code.
#[derive(Debug)]
pub struct Outline {
    quoting: Vec<(usize, Quoting)>,
    programs: Vec<String>,
    evaluates: bool,
    is_parsed: bool,
}

impl Outline {
    /// Reads `script`.
    pub fn new(script: &str) -> Self {
        let (node, notes) = parse(script, 0);
        let mut effects = Effects::default();
        let mut reader = Reader::new(&Folders::default(), &mut effects);
        let state = State::new(UNKNOWN.to_owned());
        reader.script(&Arg::known(script), state.clone(), &Input::Unknown);
        reader.uncalled_functions(&state);
        let is_unread = node.is_none() || !reader.spend(0);
        let Reader { programs, evaluates, .. } = reader;
        // `ssh` gives its arguments to a shell on the other side.
        let has_ssh = effects.commands.iter().any(|command| command.name() == "ssh");
        let evaluates = evaluates || has_ssh || notes.has_arithmetic || is_unread;
        Self { quoting: notes.quoting, programs, evaluates, is_parsed: node.is_some() }
    }

    /// Whether it parses. If not, its quoting is known only up to the fault.
    pub fn is_parsed(&self) -> bool {
        self.is_parsed
    }

    /// The quoting at a byte's offset.
    pub fn quoting(&self, offset: usize) -> Quoting {
        let before = self.quoting.partition_point(|(start, _)| *start <= offset);
        self.quoting[..before].last().map_or(Quoting::Bare, |(_, quoting)| *quoting)
    }

    /// Whether it may read some of its data as code, as `eval`, `sh -c` and arithmetic do.
    pub fn evaluates(&self) -> bool {
        self.evaluates
    }

    /// The words that name a program or a script file, with unknown variables as they are written.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        self.programs.iter().map(String::as_str)
    }
}
