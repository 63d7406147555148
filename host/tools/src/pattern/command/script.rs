//! A call's commands, in the forms that patterns are compared with.

use std::cell::OnceCell;
use std::collections::HashSet;

use praisonai_plugin_api::{Command, Effects};

use super::runners::inner_commands;
use super::spelling::Spelling;
use crate::pattern::anchors::Anchors;
use crate::pattern::text::LooseText;

/// The commands of one call, ready for any number of patterns.
pub struct Script<'a> {
    pub(super) effects: &'a Effects,
    pub(super) text: &'a str,
    pub(super) anchors: &'a Anchors,
    /// The commands that those of the effects may start.
    pub(super) guessed: Vec<Command>,
    pub(super) has_unknown_program: bool,
    /// For each command and then each guessed one, its program's name in lower case.
    pub(super) spellings: Vec<(String, OnceCell<Spelling>)>,
    pub(super) loose: OnceCell<LooseText>,
    /// The commands after expansion, one to a line.
    pub(super) lines: OnceCell<LooseText>,
    pub(super) files: OnceCell<HashSet<&'a str>>,
}

impl<'a> Script<'a> {
    /// `effects` are those of the shell script `text`.
    pub fn new(text: &'a str, effects: &'a Effects, anchors: &'a Anchors) -> Self {
        let (guessed, is_cut) = inner_commands(&effects.commands);
        let has_unknown_program = effects.has_unknown_program || is_cut;
        let spellings = effects
            .commands
            .iter()
            .chain(&guessed)
            .map(|it| (it.name().to_lowercase(), OnceCell::new()));
        let (loose, lines, files) = Default::default();
        Self {
            effects,
            text,
            anchors,
            spellings: spellings.collect(),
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
