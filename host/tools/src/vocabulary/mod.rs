//! Other agents' tools as our `terminal` and `file_editor`, and back.

mod aliases;
mod effects;
mod parts;
mod row;
mod table;
#[cfg(test)]
mod tests;

use praisonai_plugin_api::{Effects, Map, View};

use self::aliases::Aliases;
use self::parts::Parts;
use crate::{Folders, TERMINAL};

/// The tools that we know by other names: those of the common agents, and the config's aliases.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vocabulary(Aliases);

/// A call in our terms.
#[derive(Clone, Debug, PartialEq)]
pub enum Translation {
    /// It is one call of `terminal` or `file_editor` under another name.
    Same(View),
    /// It stays itself, and also amounts to these calls: the files of a patch, the paths of a
    /// search, or the calls in a script.
    Parts(Vec<View>),
}

impl Vocabulary {
    /// Adds the config's `tool_aliases`. The error says which entry is wrong, and how.
    pub fn with_aliases(aliases: &Map) -> Result<Self, String> {
        Aliases::parse(aliases).map(Self)
    }

    /// The names of other agents' tools that are built in.
    pub fn built_in_names() -> &'static [&'static str] {
        table::NAMES
    }

    /// Whether `name` is another name for our tools. Our own two names are not.
    #[inline]
    pub fn knows(&self, name: &str) -> bool {
        self.0.knows(name)
    }

    /// `call` in our terms. `None` if it is in them already, or if we don't know its tool.
    #[inline]
    pub fn translate(&self, call: &View) -> Option<Translation> {
        self.may_translate(&call.name, &call.input).then(|| self.translate_known(call))?
    }

    /// Whether [`translate`](Self::translate) could have an answer. It takes a few nanoseconds.
    #[inline(always)]
    pub fn may_translate(&self, name: &str, input: &Map) -> bool {
        self.knows(name) || name == TERMINAL && input["command"].as_array().is_some()
    }

    fn translate_known(&self, call: &View) -> Option<Translation> {
        let parts = Parts::of(call, &self.0);
        let is_one_call = parts.is_one_call();
        let mut views = parts.list.into_iter().map(|part| part.view);
        match views.len() {
            0 => None,
            _ if is_one_call => views.next().map(Translation::Same),
            _ => Some(Translation::Parts(views.collect())),
        }
    }

    /// The arguments of `sent` once view number `index` of its translation has been changed to
    /// `edited`. All else stays as it was. `None` if the agent's tool can't express the change.
    pub fn write_back(&self, sent: &View, index: usize, edited: &Map) -> Option<Map> {
        let parts = Parts::of(sent, &self.0);
        let part = parts.list.get(index)?;
        if row::changes(&part.view.input, edited).is_empty() {
            return Some(sent.input.clone());
        }
        let new = View::new(&sent.name, (part.write_back)(edited)?);
        // The agent must do exactly what the plugin wrote, so the result is read again.
        let is_exact = Parts::of(&new, &self.0).list.get(index).is_some_and(|again| {
            again.view.name == part.view.name && row::changes(&again.view.input, edited).is_empty()
        });
        is_exact.then_some(new.input)
    }

    /// `terminal` or `file_editor`, if a call of the tool `name` is one call of that.
    pub fn our_name(&self, name: &str) -> Option<&'static str> {
        self.0.first_row(name)?.our_name()
    }

    /// A call of ours as the tool `name` would have it, if that tool could make it: `Bash` for any
    /// `terminal` call, and `Read` only for a `view`. Aliases and special tools, such as `Monitor`,
    /// give `None`, since a rule that names one is about that tool alone.
    pub fn view_as(&self, name: &str, ours: &View) -> Option<View> {
        Some(View::new(name, self.0.first_row(name)?.to_theirs(ours)?))
    }

    /// A call of ours as Claude Code's `Bash`, `Read`, `Write` or `Edit`.
    pub fn claude_view(ours: &View) -> Option<(&'static str, Map)> {
        let as_tool = |name| Some((name, table::rows(name).first()?.to_theirs(ours)?));
        ["Bash", "Read", "Write", "Edit"].into_iter().find_map(as_tool)
    }

    /// The arguments of `ours` once its [`view_as`](Self::view_as) has been changed to `edited`.
    pub fn write_back_as(&self, name: &str, ours: &View, edited: &Map) -> Option<Map> {
        let row = self.0.first_row(name)?;
        let (old, new) = (row.to_ours(&row.to_theirs(ours)?), row.to_ours(edited));
        Some(row::with_differences(&ours.input, &old.input, &new.input))
    }

    /// What `call`, as it was sent, would run, read and write. An unknown tool is opaque, but those
    /// of its arguments that are plainly paths still count.
    pub fn effects(&self, call: &View, folders: &Folders<'_>) -> Effects {
        effects::of(call, &Parts::of(call, &self.0), folders)
    }
}
