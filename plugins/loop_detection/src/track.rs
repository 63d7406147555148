//! The latest calls of one run, as hashes, and the loops in them.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::{Duration, Instant};

use praisonai_plugin_api::prelude::*;

/// A call after a pause this long starts afresh, so a long session is never barred for good.
const PAUSE: Duration = Duration::from_secs(600);

pub(crate) struct Call {
    id: u64,
    /// The tool and its arguments.
    request: u64,
    result: Option<u64>,
}

impl Call {
    pub fn new(id: &str, tool: &str, arguments: &Map) -> Self {
        Self { id: hash(id), request: hash((tool, unordered(arguments))), result: None }
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// A hash that the order of keys does not change.
pub(crate) fn fingerprint(value: &Value) -> u64 {
    match value {
        Value::Object(map) => unordered(map),
        Value::Array(items) => items.iter().fold(1, |all, item| hash((all, fingerprint(item)))),
        scalar => hash(scalar),
    }
}

fn unordered(map: &Map) -> u64 {
    map.iter().map(|(key, value)| hash((key, fingerprint(value)))).fold(0, u64::wrapping_add)
}

#[derive(Clone, Copy)]
enum Pattern {
    Repeat,
    PingPong,
    Polling,
}

/// A loop that a call continues.
pub(crate) struct Loop {
    pattern: Pattern,
    /// How many calls it has, with that one.
    pub calls: usize,
}

impl Loop {
    pub fn advice(&self, tool: &str) -> String {
        let calls = self.calls;
        let finding = match self.pattern {
            Pattern::Repeat => format!("'{tool}' was called {calls} times with the same arguments"),
            Pattern::PingPong => format!("'{tool}' has alternated with another call {calls} times"),
            Pattern::Polling => format!("'{tool}' was polled {calls} times with no change"),
        };
        finding + ". Try another way, or report what is blocking you."
    }
}

#[derive(Default)]
pub(crate) struct Track {
    /// Oldest first.
    calls: VecDeque<Call>,
    active: Option<Instant>,
}

impl Track {
    /// The latest calls since the user last spoke.
    pub fn from_messages(messages: &[Value], size: usize) -> Self {
        let is_call = |message: &&Value| message["role"] != "user";
        // Each call has at most two messages: its own and its result's.
        let recent = messages.iter().rev().take(2 * size).take_while(is_call).count();
        let mut track = Self::default();
        fn text(value: &Value) -> &str {
            value.as_str().unwrap_or_default()
        }
        for message in &messages[messages.len() - recent..] {
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                let arguments = text(&call["function"]["arguments"]).parse().unwrap_or(Value::Null);
                let arguments = arguments.as_object().unwrap_or(Map::empty());
                let call = Call::new(text(&call["id"]), text(&call["function"]["name"]), arguments);
                track.push(call, size);
            }
            if let Some(id) = message["tool_call_id"].as_str() {
                track.finish(id, fingerprint(&message["content"]));
            }
        }
        track
    }

    pub fn push(&mut self, call: Call, size: usize) {
        self.calls.push_back(call);
        // The call that is judged next is the last of `size`.
        if self.calls.len() >= size {
            self.calls.pop_front();
        }
        self.active = Some(Instant::now());
    }

    pub fn finish(&mut self, id: &str, result: u64) {
        let id = hash(id);
        if let Some(call) = self.calls.iter_mut().rfind(|it| it.id == id && it.result.is_none()) {
            call.result = Some(result);
        }
    }

    pub fn longest_loop(&mut self, next: &Call, polls: bool) -> Loop {
        if self.active.is_some_and(|active| active.elapsed() > PAUSE) {
            self.calls.clear();
        }
        let same = self.calls.iter().rev().filter(|call| call.request == next.request);
        let (pattern, earlier) = if polls {
            let latest = same.clone().find_map(|call| call.result);
            (Pattern::Polling, same.take_while(|it| it.result.or(latest) == latest).count())
        } else {
            (Pattern::Repeat, same.count())
        };
        match self.alternations(next) {
            longer if longer > earlier => Loop { pattern: Pattern::PingPong, calls: longer + 1 },
            _ => Loop { pattern, calls: earlier + 1 },
        }
    }

    /// How many of the latest calls go to and fro between `next` and another, with the same results.
    fn alternations(&self, next: &Call) -> usize {
        let newest_first = self.calls.iter().rev();
        let mut latest = newest_first.clone();
        match (latest.next(), latest.next()) {
            (Some(other), Some(same))
                if same.request == next.request && other.request != next.request =>
            {
                let pairs = newest_first.zip(latest);
                2 + pairs
                    .take_while(|(a, b)| (a.request, a.result) == (b.request, b.result))
                    .count()
            }
            _ => 0,
        }
    }
}
