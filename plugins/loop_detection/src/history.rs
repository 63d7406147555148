//! The latest calls of one run, as hashes, and the loops in them.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use praisonai_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};

use crate::fingerprint::{self, hash};

/// A pause this long clears the history, so that a call is never denied for the rest of a long
/// session.
pub(crate) const PAUSE: Duration = Duration::from_secs(600);
/// A cycle of more than two calls is a loop once it has gone round this often.
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Call {
    id: u64,
    /// The tool and its arguments.
    request: u64,
    /// `None` until there is one. That counts as no change.
    result: Option<u64>,
}

impl Call {
    pub fn new(id: &str, tool: &str, arguments: &Map) -> Self {
        Self { id: hash(id), request: fingerprint::of_call(tool, arguments), result: None }
    }
}

/// A loop that a call continues.
pub(crate) struct Loop {
    /// How many calls it has, with that one.
    pub calls: usize,
    /// How many of them differ.
    distinct: usize,
}

impl Loop {
    pub fn advice(&self, tool: &str) -> String {
        let Self { calls, distinct } = self;
        let finding = match distinct {
            1 => format!(
                "'{tool}' was called {calls} times with the same arguments and no new result"
            ),
            _ => format!(
                "'{tool}' is in a cycle of {distinct} calls, made {calls} times in all with no new result"
            ),
        };
        finding + ". Try another way, or report what is blocking you."
    }
}

#[derive(Default)]
pub(crate) struct History {
    /// Oldest first.
    calls: VecDeque<Call>,
    active: Option<Instant>,
}

impl History {
    /// The latest calls since the user last spoke.
    pub fn from_messages(messages: &[Value], size: usize, polls: impl Fn(&str) -> bool) -> Self {
        fn text(value: &Value) -> &str {
            value.as_str().unwrap_or_default()
        }
        let (mut history, mut tools) = (Self::default(), HashMap::new());
        let mut results = Vec::new();
        for message in latest_turn(messages, size) {
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                let (id, tool) = (text(&call["id"]), text(&call["function"]["name"]));
                let arguments = text(&call["function"]["arguments"]).parse().unwrap_or(Value::Null);
                history.calls.push_back(Call::new(
                    id,
                    tool,
                    arguments.as_object().unwrap_or(Map::empty()),
                ));
                tools.insert(id, (history.calls.len() - 1, tool));
            }
            results
                .extend(tools.remove(text(&message["tool_call_id"])).map(|call| (call, message)));
        }
        // Only the results of calls that recur are compared, and a result may be long.
        let mut counts = HashMap::<_, usize>::new();
        history.calls.iter().for_each(|call| *counts.entry(call.request).or_default() += 1);
        for ((position, tool), message) in results {
            let call = &mut history.calls[position];
            if counts[&call.request] > 1 {
                call.result = fingerprint::of_message(message, polls(tool));
            }
        }
        history.calls.drain(..(history.calls.len() + 1).saturating_sub(size));
        history
    }

    /// An invalid value gives an empty history.
    pub fn from_value(value: &Value) -> Self {
        Self { calls: value.decode().unwrap_or_default(), active: None }
    }

    pub fn to_value(&self) -> Value {
        Value::encode(&self.calls).unwrap_or_default()
    }

    pub fn push(&mut self, call: Call, size: usize) {
        self.calls.push_back(call);
        // The call that is judged next is the last of `size`.
        self.calls.drain(..(self.calls.len() + 1).saturating_sub(size));
        self.active = Some(Instant::now());
    }

    pub fn finish(&mut self, id: &str, result: u64) {
        let id = hash(id);
        if let Some(call) = self.calls.iter_mut().rfind(|it| it.id == id && it.result.is_none()) {
            call.result = Some(result);
        }
    }

    pub fn longest_loop(&mut self, next: &Call) -> Loop {
        if self.active.is_some_and(|active| active.elapsed() > PAUSE) {
            self.calls.clear();
        }
        let repeats = self.repeats(next);
        let recurs = self.calls.iter().any(|call| call.request == next.request);
        let cycle = recurs.then(|| self.cycle(next)).flatten();
        cycle.filter(|cycle| cycle.calls > repeats.calls).unwrap_or(repeats)
    }

    /// The calls like `next` since its result last changed, or since a call that was new.
    fn repeats(&self, next: &Call) -> Loop {
        let mut counts = HashMap::from([(next.request, 1)]);
        self.calls.iter().for_each(|call| *counts.entry(call.request).or_default() += 1);
        let since_new = self.calls.iter().rev().take_while(|call| counts[&call.request] > 1);
        let same = since_new.filter(|call| call.request == next.request);
        let latest = same.clone().find_map(|call| call.result);
        Loop {
            calls: 1 + same.take_while(|it| it.result.or(latest) == latest).count(),
            distinct: 1,
        }
    }

    /// The longest stretch of the latest calls in which each recurs, in any order, and no result changes.
    fn cycle(&self, next: &Call) -> Option<Loop> {
        let mut seen = HashMap::from([(next.request, (1, None))]);
        let (mut singles, mut longest) = (1, None);
        for (call, calls) in self.calls.iter().rev().zip(2..) {
            let (count, result) = seen.entry(call.request).or_insert((0, None));
            if result.zip(call.result).is_some_and(|(later, earlier)| later != earlier) {
                break;
            }
            (*count, *result) = (*count + 1, result.or(call.result));
            let count = *count;
            singles = singles + usize::from(count == 1) - usize::from(count == 2);
            let distinct = seen.len();
            let is_pair = distinct == 2 && count > 1 && seen[&next.request].0 > 1;
            if is_pair || (singles == 0 && calls >= ROUNDS * distinct) {
                longest = Some(Loop { calls, distinct });
            }
        }
        longest
    }
}

/// The messages since the user last spoke, back to where they hold `size` calls. Text that a client
/// sends along with a tool's result, such as a reminder, is not the user speaking.
fn latest_turn(messages: &[Value], size: usize) -> &[Value] {
    let (mut calls, mut follows_user) = (0, false);
    let before = messages.iter().rposition(|message| {
        match message["role"].as_str() {
            _ if calls >= size => return true,
            Some("user") => follows_user = true,
            Some("tool") => follows_user = false,
            Some("assistant") if follows_user => return true,
            _ => calls += message["tool_calls"].as_array().map_or(0, |it| it.len()),
        }
        false
    });
    &messages[before.map_or(0, |before| before + 1)..]
}
