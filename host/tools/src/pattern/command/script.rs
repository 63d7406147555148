//! A call's commands, in the forms that patterns are compared with.

use std::cell::OnceCell;
use std::collections::HashSet;

use praisonai_plugin_api::{Command, Effects};

use super::runners::inner_commands;
use super::spelling::Spelling;
use crate::pattern::anchors::Anchors;
use crate::pattern::pairs::Pairs;
use crate::pattern::text::LooseText;

/// The commands of one call, ready for any number of patterns.
pub struct Script<'a> {
    pub(super) effects: &'a Effects,
    pub(super) text: &'a str,
    pub(super) anchors: &'a Anchors,
    /// The commands that those of the effects may start.
    pub(super) guessed: Vec<Command>,
    pub(super) has_unknown_program: bool,
    /// One for each command, and then for each guessed one.
    pub(super) runs: Vec<Run>,
    /// Those of the names of all its programs, of which an unknown one may have any.
    pub(super) name_pairs: Pairs,
    /// Whether it has a redirection or a here-document.
    pub(super) is_redirected: bool,
    pub(super) loose: OnceCell<LooseText>,
    /// The commands after expansion, one to a line.
    pub(super) lines: OnceCell<LooseText>,
    pub(super) files: OnceCell<HashSet<&'a str>>,
}

/// What has been worked out about one command.
pub(super) struct Run {
    /// Its program's name in lower case.
    pub name: String,
    pub name_pairs: Pairs,
    pairs: OnceCell<Pairs>,
    spelling: OnceCell<Box<Spelling>>,
}

impl Run {
    fn new(command: &Command) -> Self {
        let (name, (pairs, spelling)) = (command.name().to_lowercase(), Default::default());
        Self { name_pairs: Pairs::of(&name), name, pairs, spelling }
    }

    /// Those of all its words. A word that is not known may be any.
    pub fn pairs(&self, command: &Command) -> &Pairs {
        self.pairs.get_or_init(|| match command.unknown_args() {
            [] => command.args().iter().fold(self.name_pairs, |all, arg| all | Pairs::of(arg)),
            _ => Pairs::ALL,
        })
    }

    pub fn spelling(&self, command: &Command) -> &Spelling {
        self.spelling.get_or_init(|| Spelling::new(&self.name, command).into())
    }
}

impl<'a> Script<'a> {
    /// `effects` are those of the shell script `text`.
    pub fn new(text: &'a str, effects: &'a Effects, anchors: &'a Anchors) -> Self {
        let (guessed, is_cut) = inner_commands(&effects.commands);
        let has_unknown_program = effects.has_unknown_program || is_cut;
        let runs = Vec::from_iter(effects.commands.iter().chain(&guessed).map(Run::new));
        let unknown = if has_unknown_program { Pairs::ALL } else { Pairs::default() };
        let (loose, lines, files) = Default::default();
        Self {
            effects,
            text,
            anchors,
            name_pairs: runs.iter().fold(unknown, |all, run| all | run.name_pairs),
            is_redirected: !effects.redirects.is_empty() || text.contains("<<"),
            runs,
            guessed,
            has_unknown_program,
            loose,
            lines,
            files,
        }
    }

    pub(super) fn loose(&self) -> &LooseText {
        self.loose.get_or_init(|| LooseText::new(self.text))
    }

    pub(super) fn files(&self) -> &HashSet<&'a str> {
        let Effects { reads, writes, .. } = self.effects;
        self.files.get_or_init(|| reads.iter().chain(writes).map(|it| &**it).collect())
    }
}
