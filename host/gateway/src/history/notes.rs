//! What the gateway must know of a conversation that its client does not send back.
//!
//! Notes outlive a reload. If one is forgotten, the model loses a little context, and no guard
//! is any weaker.

use std::sync::Arc;

use praisonai_plugin_api::{Text, Value};

use super::agents::is_injected;
use crate::cache::Cache;
use crate::json::{text, weight};
use crate::turn::Turn;
use crate::{calls, parts};

/// Some servers number the calls of each answer from 0. An id this long is taken to be unique.
const UNIQUE_ID_BYTES: usize = 20;

/// By owner and topic.
pub(crate) type NoteCache = Cache<(Text, Topic), Note>;

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Topic {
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

#[derive(Clone)]
pub(crate) enum Note {
    Flag,
    Turn(Arc<Turn>),
    Notice(Text),
    Stored(Arc<Stored>),
}

/// An answer that a later request refers to by its id, in place of sending it back.
pub(crate) struct Stored {
    pub turn: Turn,
    /// If the upstream does not know the id: the id to give it instead, which may be null, and the
    /// messages that came since.
    pub instead: Option<(Value, Vec<Value>)>,
}

/// A place in a conversation: a hash of all that the user and the tools have said before it.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Place(u64);

/// The notes of one owner, which no other can read.
pub(crate) struct Notes {
    pub cache: Arc<NoteCache>,
    pub owner: Text,
}

impl Notes {
    pub fn has_any(&self) -> bool {
        self.get(Topic::Any).is_some()
    }

    /// The place after `messages`, which follow `start`. Agents rewrite what they inject, and so
    /// that does not count.
    pub fn place_after(&self, start: Place, messages: &[Value]) -> Place {
        let said = messages.iter().filter(|it| it["role"] == "user" || it["role"] == "tool");
        let texts = said.flat_map(parts::own_texts).filter(|text| !is_injected(text));
        texts.fold(start, |place, text| Place(self.cache.hash((place, text))))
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
        let id = calls.first().map(|call| text(&call["id"]));
        if let Some(id) = id.filter(|id| id.len() >= UNIQUE_ID_BYTES) {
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
    pub fn refusal(&self, place: Place, text: &str) -> Option<Text> {
        match self.get(self.refused(place, text))? {
            Note::Notice(notice) => Some(notice),
            _ => None,
        }
    }

    pub fn keep_refusal(&self, place: Place, text: &str, notice: &Text) {
        self.put(self.refused(place, text), Note::Notice(notice.clone()), 0);
        self.put(Topic::Any, Note::Flag, 0);
    }

    pub fn forget_refusal(&self, place: Place, text: &str) {
        self.cache.remove(&(self.owner.clone(), self.refused(place, text)));
    }

    pub fn stored(&self, id: &Text) -> Option<Arc<Stored>> {
        match self.get(Topic::Stored(id.clone()))? {
            Note::Stored(stored) => Some(stored),
            _ => None,
        }
    }

    pub fn keep_stored(&self, id: Text, stored: Stored) {
        let since = stored.instead.iter().flat_map(|(_, messages)| messages).map(weight);
        let bytes = id.len() + stored.turn.weight() + since.sum::<usize>();
        self.put(Topic::Stored(id), Note::Stored(stored.into()), bytes);
    }

    pub fn needs_workaround(&self, id: &Text) -> bool {
        self.get(Topic::Workaround(id.clone())).is_some()
    }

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
        let tools: Vec<_> = calls.iter().map(|call| calls::name(call)).collect();
        Topic::Reply(self.cache.hash((place, words, tools)))
    }

    fn refused(&self, place: Place, text: &str) -> Topic {
        Topic::Refused(self.cache.hash((place, text.trim())))
    }

    fn get(&self, topic: Topic) -> Option<Note> {
        self.cache.get(&(self.owner.clone(), topic))
    }

    fn put(&self, topic: Topic, note: Note, bytes: usize) {
        self.cache.put((self.owner.clone(), topic), note, bytes + self.owner.len());
    }
}
