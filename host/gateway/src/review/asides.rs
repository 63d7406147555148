//! Shows editors and guards the text that lies beside an answer's own.

use std::collections::BTreeMap;

use praisonai_host::dispatch::TextStream;
use praisonai_host::payload::{AfterLlm, BeforeLlm};
use praisonai_plugin_api::{Map, Text, Value};

use super::{Guarded, Review};
use crate::refusal::Refusal;

/// The most asides that may be streaming at once.
const MAX_ASIDES: usize = 1024;

/// An aside that is streaming.
pub(super) struct Aside {
    choice: u64,
    name: Text,
    stream: TextStream,
    /// What has passed `llm_chunk` and waits for the hooks of the whole answer.
    held: String,
}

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

    /// Treats each field but the `known` ones as an attachment. Returns whether any was left out.
    pub fn sift(&mut self, choice: u64, map: &mut Map, known: &[&str]) -> Result<bool, Refusal> {
        let before = map.clone();
        for (key, value) in before.iter().filter(|(key, _)| !known.contains(&key.as_str())) {
            if !self.keeps(choice, key, std::slice::from_ref(value))? {
                map.remove(key);
            }
        }
        Ok(map.len() < before.len())
    }

    /// Takes out the fields, but for the `known` ones, that must wait to be judged as attachments.
    pub fn detach(&self, map: &mut Map, known: &[&str]) -> Map {
        let mut detached = Map::new();
        for (key, value) in map.iter().filter(|_| self.guarded >= Guarded::Pieces) {
            let mut has_text = false;
            if !known.contains(&key.as_str()) {
                visit_texts(key, value, &mut |_, _| has_text = true);
            }
            if has_text {
                detached.insert(key, value);
            }
        }
        detached.keys().for_each(|key| drop(map.remove(key)));
        detached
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
        let replay = self.caller.replay();
        self.caller.snapshot.emit(&replay, &mut aside)?;
        self.caller.sending(&replay, aside.response)
    }
}

/// Visits each string that is neither a label nor encoded data, with the key that it lies under.
fn visit_texts<'a>(key: &'a str, value: &'a Value, visit: &mut impl FnMut(&'a str, &'a str)) {
    match value {
        Value::String(text) if !text.is_empty() && !is_opaque(key) => visit(key, text),
        Value::Array(list) => list.iter().for_each(|item| visit_texts(key, item, visit)),
        Value::Object(map) => {
            let encodings = ["base64", "redacted_thinking", "reasoning.encrypted"];
            let is_encoded = key == "audio" || encodings.iter().any(|it| map["type"] == *it);
            let readable = map.iter().filter(|(key, _)| !(is_encoded && *key == "data"));
            readable.for_each(|(key, value)| visit_texts(key, value, visit));
        }
        _ => {}
    }
}

fn is_opaque(key: &str) -> bool {
    matches!(key, "type" | "id" | "role")
        || key.starts_with("encrypted_")
        || ["_id", "signature", "finish_reason"].iter().any(|end| key.ends_with(end))
}
