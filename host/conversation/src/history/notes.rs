//! What must be known of a conversation that its client does not send back.
//!
//! Notes outlive a reload. If one is forgotten, the model loses a little context, and no guard
//! is any weaker.

use std::sync::Arc;

use praisonai_plugin_api::{Text, Value};

use super::agents::is_injected;
use crate::cache::Cache;
use crate::json::{fields, items, text, weight};
use crate::turn::Turn;
use crate::{calls, parts};

/// A call's id that is shorter may come again in another conversation.
pub(super) const UNIQUE_ID_BYTES: usize = 20;

/// By owner and topic.
pub type NoteCache = Cache<(Text, Topic), Note>;

/// What a note is about.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic {
    /// That the owner has turns or refusals at all. Most have none, and then none is looked up.
    Any,
    /// The turn in which the client got this call first.
    Call(Text),
    /// The turn with this place and this reply.
    Reply(u64),
    /// The refusal of this text, at this place.
    Refused(u64),
    /// The answer or the conversation that the upstream stores under this id.
    Stored(Text),
    /// That the upstream needs this workaround.
    Workaround(Text),
}

/// What is known of a topic.
#[derive(Clone)]
pub enum Note {
    /// Only that the topic holds.
    Flag,
    /// The model's own version of a turn.
    Turn(Arc<Turn>),
    /// The notice for a refused text, and the place at the end of the refused request.
    Refusal(Text, Place),
    /// An answer that the upstream stores.
    Stored(Arc<Stored>),
}

/// An answer that a later request refers to by its id, in place of sending it back.
pub struct Stored {
    /// Its calls.
    pub turn: Turn,
    /// If the upstream does not know the id: the id to give it instead, which may be null, and the
    /// messages that came since.
    pub instead: Option<(Value, Vec<Value>)>,
}

/// A place in a conversation, as hashes of what comes before it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    /// Of the texts of the user and the tools. A refusal goes by this, so that it is found even if
    /// the system prompt changes with each request.
    texts: u64,
    /// Of everything. A turn goes by this, so that it never gets into another conversation.
    all: u64,
}

/// The notes of one owner, which no other can read.
pub struct Notes {
    /// The notes of all owners.
    pub cache: Arc<NoteCache>,
    /// Whose these are.
    pub owner: Text,
}

impl Notes {
    /// Whether there are any turns or refusals.
    pub fn has_any(&self) -> bool {
        self.get(Topic::Any).is_some()
    }

    /// The place after `messages`, which follow `start`. Agents rewrite what they inject, and so
    /// that does not count.
    pub fn place_after(&self, start: Place, messages: &[Value]) -> Place {
        let (cache, mut place) = (&self.cache, start);
        for message in messages {
            let is_reply = message["role"] == "assistant";
            for text in parts::own_texts(message).filter(|text| !is_injected(text)) {
                let hash = cache.hash(text);
                place.all = cache.hash((place.all, hash));
                if !is_reply && message["role"] != "system" {
                    place.texts = cache.hash((place.texts, hash));
                }
            }
            // Clients drop a reply's reasoning as it ages, and move `cache_control` about.
            let is_attachment = |it: &&Value| it.get("text").is_none() || parts::is_lifted(it);
            let attachments =
                items(&message["content"]).iter().filter(|it| !is_reply && is_attachment(it));
            let attachments = attachments.flat_map(|it| fields(it).iter());
            let attachments = attachments.filter(|(key, _)| *key != "cache_control").map(|it| it.1);
            let calls = items(&message["tool_calls"]).iter().map(|call| &call["function"]);
            place.all = attachments.chain(calls).fold(place.all, |all, it| cache.hash((all, it)));
        }
        place
    }

    /// The turn that the client has as `replies` at `place`, with these calls in them.
    pub fn turn(&self, place: Place, replies: &[Value], calls: &[&Value]) -> Option<Turn> {
        let texts = replies.iter().flat_map(parts::own_texts).map(Text::as_str);
        let by_id = calls.first().and_then(|call| self.get(Topic::Call(text(&call["id"]).clone())));
        match by_id.or_else(|| self.get(self.reply(place, texts, calls)))? {
            Note::Turn(turn) => turn.with_ids_of(calls),
            _ => None,
        }
    }

    /// `shown` is all the text that the client got in that turn.
    pub fn keep_turn(&self, place: Place, shown: &str, turn: Turn) {
        let (bytes, turn) = (turn.weight(), Arc::new(turn));
        let calls: Vec<_> = turn.sent().collect();
        if let Some(id) = calls.first().and_then(|call| unique_id(call)) {
            self.put(Topic::Call(id.clone()), Note::Turn(turn.clone()), bytes);
        }
        self.put(self.reply(place, [shown], &calls), Note::Turn(turn.clone()), bytes);
        self.put(Topic::Any, Note::Flag, 0);
    }

    /// Forgets the turn that was at `place`, now that the same reply has come there with no other.
    pub fn forget_turn(&self, place: Place, shown: &str, calls: &[&Value]) {
        self.cache.remove(&(self.owner.clone(), self.reply(place, [shown], calls)));
    }

    /// The notice that stands for `text`, if a request that ended with it at `place` was refused.
    pub fn refusal(&self, place: Place, text: &str) -> Option<(Text, Place)> {
        match self.get(self.refused(place, text))? {
            Note::Refusal(notice, end) => Some((notice, end)),
            _ => None,
        }
    }

    /// Notes that a request which ended at `end` was refused for `text` at `place`.
    pub fn keep_refusal(&self, place: Place, text: &str, notice: &Text, end: Place) {
        self.put(self.refused(place, text), Note::Refusal(notice.clone(), end), 0);
        self.put(Topic::Any, Note::Flag, 0);
    }

    /// Forgets that, as the text is being tried again.
    pub fn forget_refusal(&self, place: Place, text: &str) {
        self.cache.remove(&(self.owner.clone(), self.refused(place, text)));
    }

    /// The answer that the upstream stores under `id`.
    pub fn stored(&self, id: &Text) -> Option<Arc<Stored>> {
        match self.get(Topic::Stored(id.clone()))? {
            Note::Stored(stored) => Some(stored),
            _ => None,
        }
    }

    /// Notes that the upstream stores an answer under `id`.
    pub fn keep_stored(&self, id: Text, stored: Stored) {
        let since = stored.instead.iter().flat_map(|(_, messages)| messages).map(weight);
        let bytes = id.len() + stored.turn.weight() + since.sum::<usize>();
        self.put(Topic::Stored(id), Note::Stored(stored.into()), bytes);
    }

    /// Whether the upstream is known to need this workaround.
    pub fn needs_workaround(&self, id: &Text) -> bool {
        self.get(Topic::Workaround(id.clone())).is_some()
    }

    /// Notes that it does.
    pub fn keep_workaround(&self, id: &Text) {
        self.put(Topic::Workaround(id.clone()), Note::Flag, id.len());
    }

    /// Clients join and trim a reply's texts as they like, so white space does not count.
    fn reply<'a>(
        &self,
        place: Place,
        texts: impl IntoIterator<Item = &'a str>,
        calls: &[&Value],
    ) -> Topic {
        let words: String = texts.into_iter().flat_map(str::split_whitespace).collect();
        let calls = calls.iter().map(|call| {
            (
                calls::name(call),
                self.hash_unordered(&calls::arguments(call).unwrap_or_default().into()),
            )
        });
        Topic::Reply(self.cache.hash((place.all, words, Vec::from_iter(calls))))
    }

    /// Clients write a call's arguments back in any order.
    fn hash_unordered(&self, value: &Value) -> u64 {
        let hash = |value| self.hash_unordered(value);
        match value {
            Value::Object(map) => map
                .iter()
                .map(|(key, it)| self.cache.hash((key, hash(it))))
                .fold(0, u64::wrapping_add),
            Value::Array(list) => list.iter().fold(1, |all, it| self.cache.hash((all, hash(it)))),
            other => self.cache.hash(other),
        }
    }

    fn refused(&self, place: Place, text: &str) -> Topic {
        Topic::Refused(self.cache.hash((place.texts, text.trim())))
    }

    fn get(&self, topic: Topic) -> Option<Note> {
        self.cache.get(&(self.owner.clone(), topic))
    }

    fn put(&self, topic: Topic, note: Note, bytes: usize) {
        self.cache.put((self.owner.clone(), topic), note, bytes + self.owner.len());
    }
}

/// Some servers number the calls of each answer from 0, perhaps after the tool's name.
pub(super) fn unique_id(call: &Value) -> Option<&Text> {
    let id = text(&call["id"]);
    (id.len() >= UNIQUE_ID_BYTES && !id.contains(calls::name(call).as_str())).then_some(id)
}
