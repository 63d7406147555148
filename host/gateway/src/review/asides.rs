//! Shows editors and guards the text that lies beside an answer's own.

use std::collections::{BTreeMap, HashSet};

use praisonai_host::payload::{AfterLlm, BeforeLlm};
use praisonai_plugin_api::{Map, Text, Value};

use super::{Aside, Guarded, Review};
use crate::parts::is_opaque;
use crate::refusal::Refusal;

/// The most asides that may be streaming at once.
const MAX_ASIDES: usize = 1024;

impl Review {
    /// Feeds a piece of the aside called `name`, and returns what may be sent now.
    pub fn aside_piece(&mut self, choice: u64, name: &str, text: &Text) -> Result<Text, Refusal> {
        let position = self.open_aside(choice, name)?;
        let aside = &mut self.asides[position];
        let passed = aside.stream.piece(text)?;
        if self.guarded < Guarded::Whole {
            return Ok(passed);
        }
        aside.held.push_str(&passed);
        Ok(Text::new())
    }

    /// Feeds the last piece of an aside, or all of it. Returns what is yet to be sent, and whether
    /// any of it was edited.
    pub fn aside(&mut self, choice: u64, name: &str, last: &Text) -> Result<(Text, bool), Refusal> {
        let position = self.open_aside(choice, name)?;
        let Aside { mut stream, held, .. } = self.asides.remove(position);
        let unsent = Text::from(held + &stream.last(last)?);
        if self.guarded < Guarded::Whole || unsent.is_empty() {
            return Ok((unsent, stream.was_edited()));
        }
        let passed = self.judge_whole(choice, unsent.clone())?;
        let edited = stream.was_edited() || passed != unsent;
        Ok((passed, edited))
    }

    /// Opens an aside that its provider signs, so that an edit makes it useless to the model.
    pub fn open_signed(&mut self, choice: u64, name: &str) -> Result<(), Refusal> {
        let position = self.open_aside(choice, name)?;
        self.asides[position].stream.mark_signed();
        Ok(())
    }

    /// The names of a choice's asides that have not had their last piece.
    pub fn open_asides(&self, choice: u64) -> Vec<Text> {
        let of_choice = self.asides.iter().filter(|aside| aside.choice == choice);
        of_choice.map(|aside| aside.name.clone()).collect()
    }

    /// Whether an attachment, whole or in the fragments in which it streamed, may be sent. We can't
    /// edit what we don't understand, so one whose text a plugin would change is left out.
    pub fn keeps(&mut self, choice: u64, key: &str, fragments: &[Value]) -> Result<bool, Refusal> {
        if self.guarded < Guarded::Pieces {
            return Ok(true);
        }
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for fragment in fragments {
            visit_texts(key, fragment, &mut |key, text| by_key.entry(key).or_default().push(text));
        }
        let mut lines = Vec::new();
        for texts in by_key.values() {
            lines.push(texts.join("\n"));
            if fragments.len() > 1 && texts.len() > 1 {
                // They may be pieces of one text, cut in the middle of a word.
                lines.push(texts.concat());
            }
        }
        Ok(lines.is_empty() || !self.aside(choice, "", &lines.join("\n").into())?.1)
    }

    /// Judges each field but the `known` ones as an attachment, and takes out those that fail.
    pub fn check_fields(
        &mut self,
        choice: u64,
        map: &mut Map,
        known: &[&str],
    ) -> Result<(), Refusal> {
        let mut failed = HashSet::new();
        for (key, value) in self.attachments(map, known) {
            if !self.keeps(choice, key, std::slice::from_ref(value))? {
                failed.insert(key.clone());
            }
        }
        if !failed.is_empty() {
            *map = map.iter().filter(|(key, _)| !failed.contains(*key)).collect();
        }
        Ok(())
    }

    /// Takes out the fields, but for the `known` ones, that must wait to be judged as attachments.
    pub fn detach(&self, map: &mut Map, known: &[&str]) -> Map {
        let detached: Map = self.attachments(map, known).collect();
        if !detached.is_empty() {
            *map = map.iter().filter(|(key, value)| !has_text(map, known, key, value)).collect();
        }
        detached
    }

    fn attachments<'a>(
        &self,
        map: &'a Map,
        known: &'a [&'a str],
    ) -> impl Iterator<Item = (&'a Text, &'a Value)> + use<'a> {
        let is_guarded = self.guarded >= Guarded::Pieces;
        map.iter().filter(move |(key, value)| is_guarded && has_text(map, known, key, value))
    }

    fn open_aside(&mut self, choice: u64, name: &str) -> Result<usize, Refusal> {
        let is_it = |aside: &Aside| aside.choice == choice && aside.name == name;
        if let Some(position) = self.asides.iter().position(is_it) {
            return Ok(position);
        }
        Refusal::check_room(self.asides.len(), MAX_ASIDES, "texts at once")?;
        let stream = self.caller.snapshot.text_stream(&self.caller.scope);
        self.asides.push(Aside { choice, name: name.into(), stream, held: String::new() });
        Ok(self.asides.len() - 1)
    }

    /// Fires the hooks of a whole answer as replays, since the request is counted with its text.
    fn judge_whole(&self, choice: u64, response: Text) -> Result<Text, Refusal> {
        let BeforeLlm { model, request_id, messages, params, tools, .. } = self.request.clone();
        let request = AfterLlm { model, request_id, messages, params, tools, ..Default::default() };
        let mut aside = AfterLlm { response, choice, finish_reason: "aside".into(), ..request };
        let replay = self.caller.scope.replay();
        self.caller.snapshot.emit(&replay, &mut aside)?;
        self.sending(&replay, aside.response)
    }
}

/// Visits each string that is neither a label nor encoded data, with the key that it lies under.
fn visit_texts<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a str)) {
    match value {
        Value::String(text) if !text.is_empty() => visit(key, text),
        Value::Array(list) => list.iter().for_each(|item| visit_texts(key, item, visit)),
        Value::Object(map) => {
            let readable = map.iter().filter(|(inner, _)| !is_opaque(key, map, inner));
            readable.for_each(|(key, value)| visit_texts(key, value, visit));
        }
        _ => {}
    }
}

/// Whether a field that is not among the `known` ones has text in it.
fn has_text(map: &Map, known: &[&str], key: &str, value: &Value) -> bool {
    let mut has_text = false;
    let is_label = || value.as_text().is_some() && is_opaque("", map, key);
    if !known.contains(&key) && !is_label() {
        visit_texts(key, value, &mut |_, _| has_text = true);
    }
    has_text
}
