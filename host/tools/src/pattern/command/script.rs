//! A call's commands, in the forms that patterns are compared with.

use std::cell::OnceCell;
use std::collections::HashSet;

use praisonai_plugin_api::{Command, Effects};

use super::runners::inner_commands;
use super::spelling::Spelling;
use crate::pattern::anchors::Anchors;
use crate::pattern::bigrams::Bigrams;
use crate::pattern::text::LooseText;

/// The commands of one call, ready for any number of patterns.
pub struct Script<'a> {
    pub(super) effects: &'a Effects,
    pub(super) text: &'a str,
    pub(super) anchors: &'a Anchors,
    /// The commands that `effects.commands` may start, such as those after `ssh` or `docker exec`.
    pub(super) guessed: Vec<Command>,
    pub(super) has_unknown_program: bool,
    /// One for each command, and then for each guessed one.
    pub(super) prepared: Vec<Prepared>,
    /// The bigrams of all its programs' names. An unknown program may have any.
    pub(super) name_bigrams: Bigrams,
    /// Whether it has a redirection or a here-document.
    pub(super) is_redirected: bool,
    pub(super) loose: OnceCell<LooseText>,
    /// The commands after expansion, one to a line.
    pub(super) lines: OnceCell<LooseText>,
    pub(super) files: OnceCell<HashSet<&'a str>>,
}

/// One command in the forms that patterns are compared with. Most are computed on first use.
pub(super) struct Prepared {
    /// Its program's name in lower case.
    pub name: String,
    pub name_bigrams: Bigrams,
    bigrams: OnceCell<Bigrams>,
    spelling: OnceCell<Box<Spelling>>,
}

impl Prepared {
    fn new(command: &Command) -> Self {
        let (name, (bigrams, spelling)) = (command.name().to_lowercase(), Default::default());
        Self { name_bigrams: Bigrams::of(&name), name, bigrams, spelling }
    }

    /// The bigrams of all its words. An unknown word may have any.
    pub fn bigrams(&self, command: &Command) -> &Bigrams {
        self.bigrams.get_or_init(|| match command.unknown_args() {
            [] => command.args().iter().fold(self.name_bigrams, |all, arg| all | Bigrams::of(arg)),
            _ => Bigrams::ALL,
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
        let prepared = Vec::from_iter(effects.commands.iter().chain(&guessed).map(Prepared::new));
        let unknown = if has_unknown_program { Bigrams::ALL } else { Bigrams::default() };
        let (loose, lines, files) = Default::default();
        Self {
            effects,
            text,
            anchors,
            name_bigrams: prepared.iter().fold(unknown, |all, form| all | form.name_bigrams),
            is_redirected: !effects.redirects.is_empty() || text.contains("<<"),
            prepared,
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
