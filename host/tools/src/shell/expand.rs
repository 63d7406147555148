//! Expands words as a shell does, as far as their values are known.

use std::collections::HashSet;

use super::reader::{Input, Reader, STEP};
use super::state::{Arg, State};
use super::syntax::{Items, Part, Variable, Word};
use crate::braces;

/// The words that one word has become so far.
#[derive(Default)]
struct Fields {
    done: Vec<Arg>,
    open: Option<Arg>,
    /// Whether unquoted values are split at blanks, as they are everywhere but in an assignment.
    splits: bool,
}

impl Fields {
    fn push(&mut self, arg: &Arg) {
        self.open.get_or_insert_default().push(arg);
    }

    fn push_bare(&mut self, mut arg: Arg) {
        let has_class = arg.text.split_once('[').is_some_and(|(_, rest)| rest.contains(']'));
        arg.is_glob |= self.splits && (arg.text.contains(['*', '?']) || has_class);
        self.push(&arg);
    }

    fn push_value(&mut self, value: &Arg, is_quoted: bool) {
        if is_quoted || !self.splits {
            return self.push(value);
        }
        for (index, piece) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.end();
            }
            if !piece.is_empty() {
                self.push_bare(value.with_text(piece));
            }
        }
    }

    fn end(&mut self) {
        self.done.extend(self.open.take());
    }
}

/// One character of bare text, or any other part of a word.
#[derive(Clone)]
enum Item<'a> {
    Bare(char),
    Part(&'a Part),
}

impl From<char> for Item<'_> {
    fn from(c: char) -> Self {
        Self::Bare(c)
    }
}

impl Reader<'_> {
    /// The arguments that `words` become.
    pub fn expand(&mut self, words: &[Word], state: &mut State) -> Vec<Arg> {
        let mut fields = Fields { splits: true, ..Fields::default() };
        for word in words {
            let has_braces =
                word.0.iter().any(|it| matches!(it, Part::Bare(text) if text.contains('{')));
            let alternatives = if has_braces { self.expand_braces(word) } else { None };
            for word in alternatives.as_deref().unwrap_or(std::slice::from_ref(word)) {
                self.parts(word, state, &mut fields);
                if has_braces && alternatives.is_none() {
                    fields.push(&Arg::output());
                }
                fields.end();
            }
        }
        fields.done
    }

    /// The one text that `word` becomes in an assignment or a here-document.
    pub fn expand_whole(&mut self, word: &Word, state: &mut State) -> Arg {
        let mut fields = Fields::default();
        self.parts(word, state, &mut fields);
        fields.end();
        Arg::joined(&fields.done)
    }

    fn expand_braces(&mut self, word: &Word) -> Option<Vec<Word>> {
        let mut items = Vec::new();
        for part in &word.0 {
            match part {
                Part::Bare(text) => items.extend(text.chars().map(Item::Bare)),
                part => items.push(Item::Part(part)),
            }
        }
        let length = items.len();
        self.spend(length * 8).then_some(())?;
        let plain = |item: &Item| if let Item::Bare(c) = item { Some(*c) } else { None };
        let Some(alternatives) = braces::expand(items, plain) else {
            self.spend(8192 * STEP);
            return None;
        };
        self.spend(alternatives.len() * length);
        let words = alternatives.into_iter().map(|items| {
            let mut word = Word::default();
            for item in items {
                self.spend(8 + if let Item::Part(part) = item { part.size() } else { 0 })
                    .then_some(())?;
                match item {
                    Item::Bare(c) => word.push_text(c.encode_utf8(&mut [0; 4]), false),
                    Item::Part(part) => word.0.push(part.clone()),
                }
            }
            Some(word)
        });
        words.collect()
    }

    fn parts(&mut self, word: &Word, state: &mut State, fields: &mut Fields) {
        for (index, part) in word.0.iter().enumerate() {
            if !self.spend(part.size() + STEP / 2) {
                return;
            }
            match part {
                Part::Bare(text) if index == 0 => {
                    let rest = self.tilde(text, state, fields);
                    fields.push_bare(Arg::known(rest));
                }
                Part::Bare(text) => fields.push_bare(Arg::known(text)),
                Part::Quoted(text) => fields.push(&Arg::known(text)),
                Part::Variable(variable) => self.variable(variable, state, fields),
                Part::Output(script, is_quoted) => {
                    let output =
                        self.output_of(script, state, &Input::Unknown).unwrap_or_else(Arg::output);
                    self.push_value(
                        &output.with_text(output.text.trim_end_matches('\n')),
                        *is_quoted,
                        state,
                        fields,
                    );
                }
                Part::Process(script) => {
                    let output = self.output_of(script, state, &Input::Unknown);
                    // One whose text is known gets a name of its own, in case that is run.
                    let number = 63 + output.as_ref().map_or(0, |_| self.written.len() + 1);
                    self.note_written(format!("/dev/fd/{number}"), output);
                    fields.push(&Arg::known(format!("/dev/fd/{number}")));
                }
                Part::Array(items) => {
                    let items = self.nested(|it| it.expand(items, state)).unwrap_or_default();
                    let items = Arg::joined(&items);
                    fields.push(&items.with_text(format!("({})", items.text)));
                }
                Part::Computed(written, inside) => {
                    self.nested(|it| it.expand_whole(inside, state));
                    forget_assigned(written, state);
                    fields.push(&Arg::unknown(written));
                }
            }
        }
    }

    /// Expands the `~` at the start of a word or of a `name=value`, and gives the rest of `text`.
    fn tilde<'t>(&self, text: &'t str, state: &State, fields: &mut Fields) -> &'t str {
        let name = super::syntax::name_length(text);
        let start = if name > 0 && text[name..].starts_with('=') { name + 1 } else { 0 };
        let Some(rest) = text[start..].strip_prefix('~') else { return text };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let folder = match user {
            "" => self.value("HOME", state).map_or_else(Arg::output, |it| Arg::joined(&it)),
            "+" => Arg::clone(&state.folder),
            "root" => Arg::known("/root"),
            // Anyone's home is guarded as the user's own is.
            _ if user.starts_with(char::is_alphabetic) => Arg::unknown(crate::path::UNKNOWN_HOME),
            _ => return text,
        };
        fields.push(&Arg::known(&text[..start]));
        fields.push(&folder);
        rest
    }

    /// The items of a variable, if they are known.
    pub fn value(&self, name: &str, state: &State) -> Option<std::rc::Rc<[Arg]>> {
        match name {
            "HOME" if !state.variables.contains_key(name) => Some([Arg::known(&self.home)].into()),
            "PWD" => Some([Arg::clone(&state.folder)].into()),
            "OLDPWD" => Some([Arg::clone(state.previous_folder.as_ref()?)].into()),
            _ => state.get(name),
        }
    }

    fn variable(&mut self, variable: &Variable, state: &mut State, fields: &mut Fields) {
        let Variable { name, items, fallback, written, is_quoted } = variable;
        let all = self.value(name, state);
        let listed = |all: &[Arg]| all.get(usize::from(name == "@")..).unwrap_or_default().to_vec();
        let values = all.map(|all| match items {
            // An argument that is not known may be several, or none.
            Items::One(index) if all.iter().take(*index).any(|it| it.is_unknown) => {
                vec![Arg::unknown(written)]
            }
            Items::One(index) => vec![all.get(*index).cloned().unwrap_or_default()],
            Items::Joined => vec![Arg::joined(&listed(&all))],
            Items::All => listed(&all),
        });
        let is_empty = values.as_ref().map(|values| values.iter().all(|it| it.text.is_empty()));
        let fallback = fallback.as_ref().filter(|_| is_empty != Some(false));
        let fallback = fallback.and_then(|word| self.nested(|it| it.expand_whole(word, state)));
        let values = match (values, fallback) {
            (Some(_), Some(fallback)) => vec![fallback],
            (Some(values), None) => values,
            // The fallback stays in the text, with its own variables replaced.
            (None, Some(fallback)) if name != "@" => {
                return fields.push(&Arg::unknown(format!("${{{name}:-{}}}", fallback.text)));
            }
            (None, _) => return fields.push(&Arg::unknown(written)),
        };
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                fields.end();
            }
            self.push_value(value, *is_quoted, state, fields);
        }
    }

    fn push_value(&mut self, value: &Arg, is_quoted: bool, state: &State, fields: &mut Fields) {
        let splits = fields.splits && !is_quoted;
        if !self.spend(value.text.len() * if splits { 8 } else { 1 } + STEP / 2) {
            return;
        }
        if splits && state.variables.contains_key("IFS") {
            return fields.push(&Arg::output());
        }
        fields.push_value(value, is_quoted);
    }
}

/// Arithmetic and `${name:=value}` may assign to any variable that they name.
pub fn forget_assigned(written: &str, state: &mut State) {
    if ["=", "++", "--"].iter().any(|operator| written.contains(operator)) {
        let names: HashSet<_> = written.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        state.forget(|name, _| names.contains(name));
    }
}
