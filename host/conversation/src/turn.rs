//! What the model did in one turn, where that differs from what the client was given.
//!
//! The client never sees a denied call, and sees an edited one as edited. So the history that it
//! sends back is not the model's. A [`Turn`] puts the model's own back.

use praisonai_host::dispatch::with_added_context;
use praisonai_plugin_api::{List, Value};

use crate::calls::MADE_UP_ID;
use crate::json::{fields, merged, text, weight, without};
use crate::parts;

/// A call as the model made it, and what became of it.
#[derive(Clone)]
pub struct Call {
    /// The call as the model made it.
    pub asked: Value,
    /// What became of it.
    pub fate: Fate,
}

/// What became of a call.
#[derive(Clone)]
pub enum Fate {
    /// The client got it.
    Sent {
        /// The call, as edited.
        call: Value,
        /// What the model is to read with its result.
        added_context: List,
    },
    /// The client did not get it, and this message is its result: a denial, or an editor's answer.
    Answered(Value),
}

/// One turn of the model's.
#[derive(Clone, Default)]
pub struct Turn {
    /// The messages of the earlier rounds, after each of which the model was asked again.
    pub earlier: Vec<Value>,
    /// The last reply, with every call that it made. It is empty if the client has the same.
    pub reply: Vec<Value>,
    /// The calls of the last reply, in order.
    pub calls: Vec<Call>,
}

impl Call {
    /// The call as the client got it, if it did.
    pub fn sent(&self) -> Option<&Value> {
        match &self.fate {
            Fate::Sent { call, .. } => Some(call),
            Fate::Answered(_) => None,
        }
    }

    /// Its result, if the client did not get it.
    pub fn result(&self) -> Option<&Value> {
        match &self.fate {
            Fate::Sent { .. } => None,
            Fate::Answered(result) => Some(result),
        }
    }

    /// Whether the client's history will say all there is to say of it.
    pub fn is_untouched(&self) -> bool {
        matches!(&self.fate, Fate::Sent { call, added_context }
            if *call == self.asked && added_context.is_empty())
    }
}

impl Turn {
    /// The calls that the client got.
    pub fn sent(&self) -> impl Iterator<Item = &Value> {
        self.calls.iter().filter_map(Call::sent)
    }

    /// This turn under the ids that the client's copy of its calls has, since some clients make up
    /// their own. Gives nothing if those are not its calls.
    pub fn with_ids_of(&self, theirs: &[&Value]) -> Option<Self> {
        if theirs.len() != self.sent().count() {
            return None;
        }
        let (mut turn, mut theirs) = (self.clone(), theirs.iter());
        for call in turn.calls.iter_mut().filter(|call| call.sent().is_some()) {
            call.asked = with_id_of(&call.asked, theirs.next()?);
        }
        let mut calls = turn.calls.iter();
        for message in turn.reply.iter_mut().filter_map(Value::as_object_mut) {
            let Some(Value::Array(own)) = message.get_mut("tool_calls") else { continue };
            *own = own.iter().zip(&mut calls).map(|(own, it)| with_id_of(own, &it.asked)).collect();
        }
        Some(turn)
    }

    /// The messages that follow this turn, given the client's: a result for each call, in order,
    /// and then the rest.
    pub fn complete(&self, mut theirs: Vec<Value>) -> Vec<Value> {
        let results = self.calls.iter().filter_map(|call| {
            let added = match &call.fate {
                Fate::Answered(result) => return Some(result.clone()),
                Fate::Sent { added_context, .. } => added_context,
            };
            let id = text(&call.asked["id"]);
            let result = theirs.remove(theirs.iter().position(|it| it["tool_call_id"] == **id)?);
            if added.is_empty() {
                return Some(result);
            }
            let content = &result["content"];
            let output = with_added_context(parts::join(content, "\n"), added);
            Some(
                fields(&result)
                    .clone()
                    .with("content", parts::split(content, "\n", &output))
                    .into(),
            )
        });
        let results: Vec<_> = results.collect();
        [results, theirs].concat()
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        let calls = self.calls.iter().flat_map(|call| call.sent().or(call.result()));
        self.earlier.iter().chain(&self.reply).chain(calls).map(weight).sum()
    }
}

fn with_id_of(call: &Value, other: &Value) -> Value {
    let id = fields(other).iter().filter(|(key, _)| *key == "id" || *key == MADE_UP_ID);
    merged(&without(fields(call), &[MADE_UP_ID]), &id.collect()).into()
}
