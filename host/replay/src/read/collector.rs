//! Makes events of what the formats find: pairs each call with its result, and drops repeats.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use jiff::Timestamp;
use praisonai_host_journal::{Decision, Period};
use praisonai_plugin_api::View;

use super::json::{Field, json, value};
use crate::event::{Action, Call, Event, Origin, Session};
use crate::verdict::Verdict;

/// How many calls may wait for their results. Past this, the oldest counts as having had none.
const MAX_WAITING: usize = 256;
/// An id of this length is random. A shorter one, such as `call_0`, is used again and again.
const UNIQUE_ID_BYTES: usize = 16;

pub(crate) enum Item {
    Event(Box<Event>),
    Warning(String),
}

impl Item {
    pub fn event(&self) -> Option<&Event> {
        if let Self::Event(event) = self { Some(event) } else { None }
    }
}

/// What a conversation shows of how a call ended.
pub(super) enum Ending<'a> {
    Ran {
        output: Field<'a>,
        is_error: bool,
    },
    /// It did not run. The message may be the denial of a plugin of ours.
    Stopped {
        message: Field<'a>,
    },
}

/// What the journal has said about a call.
enum Journaled {
    /// It had the whole event, which has been passed on.
    Event,
    /// It had only the decision.
    Decision(Box<Verdict>),
}

pub(super) struct Collector {
    pub items: Vec<Item>,
    pub line: u64,
    file: Arc<str>,
    period: Period,
    waiting: VecDeque<Box<Event>>,
    seen: HashSet<u64>,
    journaled: HashMap<u64, Journaled>,
    hasher: RandomState,
}

impl Collector {
    pub fn new(period: Period) -> Self {
        let (items, waiting, seen, journaled, hasher) = Default::default();
        Self { items, line: 0, file: "".into(), period, waiting, seen, journaled, hasher }
    }

    pub fn start_file(&mut self, name: &str) {
        (self.file, self.line) = (name.into(), 0);
    }

    pub fn end_file(&mut self) {
        while let Some(event) = self.waiting.pop_front() {
            self.pass_call(event);
        }
    }

    pub fn warn(&mut self, warning: String) {
        self.items.push(Item::Warning(warning));
    }

    pub fn warn_of_line(&mut self, cause: &str) {
        self.warn(format!("{}:{} is left out: {cause}", self.file, self.line));
    }

    /// Whether what `key` stands for is met for the first time.
    pub fn is_new(&mut self, key: impl Hash) -> bool {
        self.seen.insert(self.hasher.hash_one(key))
    }

    /// The same for a call or a prompt, which a resumed or forked session repeats under its id.
    pub fn is_first_copy(&mut self, id: &str, content: Field<'_>, time: Option<Timestamp>) -> bool {
        match time {
            _ if id.len() >= UNIQUE_ID_BYTES => self.is_new((id, json(content))),
            Some(time) if !id.is_empty() => self.is_new((id, json(content), time)),
            _ => true,
        }
    }

    pub fn is_in_period(&self, time: Option<Timestamp>) -> bool {
        time.is_none_or(|time| self.period.contains(time))
    }

    /// An event on this line, which was allowed.
    pub fn event(
        &self,
        session: &Arc<Session>,
        time: Option<Timestamp>,
        action: Action,
    ) -> Box<Event> {
        let (session, file, was) = (session.clone(), self.file.clone(), Verdict::default());
        Event { action, was, was_refused: false, session, time, file, line: self.line }.into()
    }

    pub fn pass(&mut self, event: Box<Event>) {
        if self.is_in_period(event.time) {
            self.items.push(Item::Event(event));
        }
    }

    pub fn prompt(&mut self, session: &Arc<Session>, time: Option<Timestamp>, content: Field<'_>) {
        self.pass(self.event(session, time, Action::Prompt(json(content).into())));
    }

    /// Takes a conversation's call, which then waits for its [result](Self::result).
    pub fn call(&mut self, session: &Arc<Session>, time: Option<Timestamp>, id: &str, sent: View) {
        let call = Call { id: id.into(), sent, result: None, origin: Origin::Conversation };
        self.waiting.push_back(self.event(session, time, Action::Call(call)));
        if self.waiting.len() > MAX_WAITING
            && let Some(oldest) = self.waiting.pop_front()
        {
            self.pass_call(oldest);
        }
    }

    /// The name of the tool of a call that waits.
    pub fn tool_of(&self, id: &str) -> Option<&str> {
        Some(&call_of(&self.waiting[self.position(id)?])?.sent.name)
    }

    /// Forgets a call that waits.
    pub fn take_back(&mut self, id: &str) -> Option<Box<Event>> {
        self.waiting.remove(self.position(id)?)
    }

    pub fn result(&mut self, id: &str, ending: Ending<'_>) {
        let Some(mut event) = self.take_back(id) else { return };
        match (ending, &mut event.action) {
            (Ending::Ran { output, is_error }, Action::Call(call)) => {
                call.result = output.map(|output| (output.get().into(), is_error));
            }
            (Ending::Stopped { message }, _) => match denial_in(message) {
                Some(verdict) => event.was = verdict,
                None => event.was_refused = true,
            },
            _ => {}
        }
        self.pass_call(event);
    }

    /// The calls that wait will run in `session`, since the one before them has changed folder.
    pub fn move_waiting(&mut self, session: &Arc<Session>) {
        self.waiting.iter_mut().for_each(|event| event.session = session.clone());
    }

    /// The key under which the journal's records of one event are gathered.
    pub fn journal_key(&self, hook: &str, call_id: &str, session_id: &str) -> u64 {
        let session_id = if call_id.len() < UNIQUE_ID_BYTES { session_id } else { "" };
        self.hasher.hash_one((hook, call_id, session_id))
    }

    /// Notes a decision of the journal, whose event may follow there or be in a conversation.
    pub fn note_decision(&mut self, key: u64, verdict: Verdict) {
        // These come with their event, so one without is an answer to it or a second sighting.
        let is_final = verdict.holds_back() && verdict.decision != Decision::Answer;
        match self.journaled.get_mut(&key) {
            Some(Journaled::Event) if is_final => {}
            Some(Journaled::Decision(known)) => known.add(verdict),
            _ => _ = self.journaled.insert(key, Journaled::Decision(verdict.into())),
        }
    }

    /// Notes that the journal has a whole event, and returns what it has decided about it so far.
    pub fn note_event(&mut self, key: u64) -> Verdict {
        match self.journaled.insert(key, Journaled::Event) {
            Some(Journaled::Decision(verdict)) => *verdict,
            _ => Verdict::default(),
        }
    }

    pub fn decisions_without_events(&self) -> u64 {
        self.journaled.values().filter(|it| matches!(it, Journaled::Decision(_))).count() as u64
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.waiting.iter().rposition(|event| call_of(event).is_some_and(|call| call.id == id))
    }

    /// A conversation does not show that a call was asked about, edited or watched. The journal does.
    fn pass_call(&mut self, mut event: Box<Event>) {
        if let Some(call) = call_of(&event).filter(|_| !self.journaled.is_empty()) {
            let key = |hook| self.journal_key(hook, &call.id, &event.session.id);
            let (key, key_of_result) = (key("before_tool"), key("after_tool"));
            if matches!(self.journaled.get(&key), Some(Journaled::Event)) {
                return;
            }
            self.journaled.remove(&key_of_result);
            // A question that no plugin asked was the tool's own need for approval.
            if let Some(Journaled::Decision(verdict)) = self.journaled.remove(&key)
                && !verdict.plugin.is_empty()
            {
                event.was.add(*verdict);
            }
        }
        self.pass(event);
    }
}

fn call_of(event: &Event) -> Option<&Call> {
    if let Action::Call(call) = &event.action { Some(call) } else { None }
}

/// `message` is a string or a list of blocks.
fn denial_in(message: Field<'_>) -> Option<Verdict> {
    let message = value(json(message));
    let blocks = message.as_array().into_iter().flatten().map(|block| &block["text"]);
    blocks.chain([&message]).find_map(|text| Verdict::of_message(text.as_str()?))
}
