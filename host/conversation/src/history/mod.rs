//! Turns the conversation that a client sent into the one that the model reads.
//!
//! A client sends its whole conversation each time, as it was before any edit. Each message is
//! judged once, and its outcome is applied whenever it comes again. If that has been forgotten,
//! a message that the model has already answered is judged again as a replay.

pub mod agents;
pub mod hooks;
pub mod notes;
pub mod outcomes;

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use praisonai_host::dispatch::DenialKind;
use praisonai_host::journal::Recorded;
use praisonai_host::payload::{BeforeLlm, BeforeMessage};
use praisonai_host::{Denial, Scope, ToolError};
use praisonai_plugin_api::{List, Text, Value};

use crate::caller::Caller;
use crate::json::{fields, items, text};
use crate::run::Run;
use crate::turn::Turn;
use crate::{calls, parts};
use hooks::Said;
use notes::{Notes, Place};
use outcomes::{Change, Key, Outcome, Outcomes, Plugins, Role};

/// Stands for a result whose call is neither in the request nor remembered, if guards go by the tool.
const UNKNOWN_CALL: &str = "The tool ran, result withheld. The host does not know which tool it \
                            was, so its guards can't judge the result. Call it again if that is safe.";

/// One walk through a conversation.
pub struct History<'a> {
    caller: &'a Caller,
    notes: &'a Notes,
    outcomes: &'a Outcomes,
    tools: &'a List,
    messages: &'a List,
    /// The place after all of them.
    end: OnceCell<Place>,
    /// Whether the owner has notes that are worth looking up.
    has_notes: bool,
    needs_names: OnceCell<bool>,
    place: Place,
    calls: HashMap<&'a Text, &'a Value>,
    /// How often each user's message and each result's id has come, by its hash.
    repeats: HashMap<u64, usize>,
    /// Tells by a call's id whether its result has passed `after_tool` already.
    pub has_passed: &'a dyn Fn(&Text) -> bool,
    /// What the walk has found out about the latest run.
    pub progress: Progress,
}

/// How far the latest run has come.
#[derive(Default)]
pub struct Progress {
    /// The run, if a hook wants to know of it.
    pub run: Option<Arc<Run>>,
    /// Whether this request began it.
    pub is_new: bool,
    /// The name of each tool that it has called.
    pub tools_used: List,
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    /// The model has answered it.
    Old,
    /// It follows the model's last reply.
    New,
    /// It is the prompt that this request is made for, so that its denial refuses the request.
    Latest,
}

impl<'a> History<'a> {
    /// A walk through the messages of `request`.
    pub fn new(
        caller: &'a Caller,
        notes: &'a Notes,
        outcomes: &'a Outcomes,
        request: &'a BeforeLlm,
    ) -> Self {
        let BeforeLlm { tools, messages, .. } = request;
        let (end, needs_names, place, calls, repeats, progress) = Default::default();
        let has_notes = notes.has_any();
        Self {
            caller,
            notes,
            outcomes,
            tools,
            messages,
            end,
            has_notes,
            needs_names,
            place,
            calls,
            repeats,
            has_passed: &|_| false,
            progress,
        }
    }

    /// Whether the owner has any notes.
    pub fn has_notes(&self) -> bool {
        self.has_notes
    }

    /// Returns the messages that the model may read. `stored` is the turn before them, if the
    /// upstream has that and the request does not.
    pub fn review(&mut self, stored: Option<&'a Turn>) -> Result<List, Denial> {
        let (snapshot, messages) = (&self.caller.snapshot, self.messages);
        let is_wanted = hooks::wants_users(snapshot) || hooks::wants_results(snapshot);
        if !is_wanted && !self.has_notes && stored.is_none() {
            return Ok(messages.clone());
        }
        stored.into_iter().flat_map(Turn::sent).for_each(|call| self.note_call(call));
        let (mut reviewed, mut turn) = (Vec::with_capacity(messages.len()), stored.cloned());
        let (old, new) = messages.split_at(first_new(messages));
        let old = old.chunk_by(|a, b| is_reply(a) == is_reply(b)).map(|group| (group, Age::Old));
        for (group, age) in old.chain([(new, Age::New)]) {
            if age == Age::Old && is_reply(&group[0]) {
                turn = self.replies(group, &mut reviewed);
            } else {
                let start = reviewed.len();
                self.others(group, age, &mut reviewed)?;
                if let Some(turn) = turn.take() {
                    let completed = turn.complete(reviewed.split_off(start));
                    reviewed.extend(completed);
                }
            }
            if self.has_notes && age == Age::Old {
                self.place = self.notes.place_after(self.place, group);
            }
        }
        if self.progress.run.is_none() && hooks::wants_runs(snapshot) {
            self.progress.run = Some(Run::new(&self.caller.scope, Text::new()).into());
        }
        Ok(reviewed.into())
    }

    fn note_call(&mut self, call: &'a Value) {
        self.calls.insert(text(&call["id"]), call);
        self.progress.tools_used.push(calls::name(call));
    }

    /// Adds the messages of one turn of the model's, and returns that turn if the client has another.
    fn replies(&mut self, theirs: &'a [Value], reviewed: &mut Vec<Value>) -> Option<Turn> {
        let calls = || theirs.iter().flat_map(|message| items(&message["tool_calls"]));
        calls().for_each(|call| self.note_call(call));
        let look_up = || self.notes.turn(self.place, theirs, &Vec::from_iter(calls()));
        let turn = self.has_notes.then(look_up).flatten();
        match &turn {
            Some(turn) => reviewed.extend(turn.earlier.iter().chain(&turn.reply).cloned()),
            None => reviewed.extend_from_slice(theirs),
        }
        turn
    }

    /// Adds the messages that lie between two turns of the model's.
    fn others(
        &mut self,
        group: &[Value],
        age: Age,
        reviewed: &mut Vec<Value>,
    ) -> Result<(), Denial> {
        let (mut said, (notes, start), place) =
            (said_in(group), (self.notes, self.place), OnceCell::new());
        let end = &|| *place.get_or_init(|| notes.place_after(start, group));
        let last_prompt = said.iter().rposition(|said| said.iter().any(|it| it.is_prompt));
        for (position, (message, said)) in group.iter().zip(&mut said).enumerate() {
            let is_latest = age == Age::New && Some(position) == last_prompt;
            let age = if is_latest { Age::Latest } else { age };
            let is_last = last_prompt.is_none_or(|last| last == position);
            let is_changed = self.has_notes && self.drop_refused(message, said, is_last, age, end);
            let change = match message["role"].as_str() {
                Some("user") => self.user(said, age)?,
                Some("tool") => self.result(message, said, age)?,
                _ => Change::None,
            };
            let content = &message["content"];
            let content = match change {
                Change::Notice(notice) => notice.into(),
                Change::Texts(texts) if said.is_empty() => parts::split(content, "", &texts[0]),
                Change::Texts(texts) => parts::with_texts(content, texts.iter().cloned()),
                Change::None if is_changed => {
                    parts::with_texts(content, said.iter().map(|it| it.text.clone()))
                }
                Change::None => {
                    reviewed.push(message.clone());
                    continue;
                }
            };
            reviewed.push(fields(message).clone().with("content", content).into());
        }
        Ok(())
    }

    /// Puts a notice in place of each text that a refused request ended with. `is_last` says that
    /// no prompt follows this message before the next reply, which is at `end`.
    fn drop_refused(
        &self,
        message: &Value,
        said: &mut [Said],
        is_last: bool,
        age: Age,
        end: &dyn Fn() -> Place,
    ) -> bool {
        let (last_prompt, mut is_changed) = (said.iter().rposition(|it| it.is_prompt), false);
        let is_result = message["role"] == "tool";
        for (position, it) in said.iter_mut().enumerate() {
            let Some((notice, refused_at)) = self.notes.refusal(self.place, &it.text) else {
                continue;
            };
            match is_last && (is_result || Some(position) == last_prompt) {
                // It is being tried again.
                true if age != Age::Old => self.notes.forget_refusal(self.place, &it.text),
                // Another conversation had the same words answered.
                true if refused_at != end() => {}
                _ => (*it, is_changed) = (Said { text: notice, is_prompt: false }, true),
            }
        }
        is_changed
    }

    fn user(&mut self, said: &[Said], age: Age) -> Result<Change, Denial> {
        if !hooks::wants_users(&self.caller.snapshot) {
            return Ok(Change::None);
        }
        let key = self.key(said, Role::User);
        // The latest prompt may open another conversation with the same words, so it is always judged.
        let known = (age != Age::Latest).then(|| self.outcomes.get(&key)).flatten();
        let outcome = match known {
            Some(outcome) => outcome,
            None => {
                let (mut edited, mut run) = (said.to_vec(), None);
                let scope = self.scope(age);
                let passed = hooks::user(self.caller, &scope, &mut edited, self.tools, &mut run);
                if age == Age::Latest {
                    self.progress.run = run.clone();
                    self.progress.is_new = !scope.context().is_replay() && !self.caller.is_errand;
                }
                let change = match passed {
                    Ok(()) if edited == said => Change::None,
                    Ok(()) => Change::Texts(edited.into_iter().map(|it| it.text).collect()),
                    Err(denial) if age == Age::Latest || !is_objection(&denial) => {
                        return Err(denial);
                    }
                    Err(denial) => Change::Notice(notice(&denial)),
                };
                self.remember(key, Outcome { change, run, new_at: None }, age)
            }
        };
        if said.iter().any(|it| it.is_prompt) {
            (self.progress.run, self.progress.tools_used) = (outcome.run, List::new());
        }
        Ok(outcome.change)
    }

    /// A result that is denied is withheld from the model. Refusing the request instead would end
    /// the conversation, as each later one holds the result too.
    fn result(&mut self, message: &Value, said: &[Said], age: Age) -> Result<Change, Denial> {
        let snapshot = &self.caller.snapshot;
        if !hooks::wants_results(snapshot) {
            return Ok(Change::None);
        }
        let id = &message["tool_call_id"];
        let has_passed = (self.has_passed)(text(id));
        if has_passed && !snapshot.has_hooks::<BeforeMessage>() {
            return Ok(Change::None);
        }
        let call = self.calls.get(text(id)).copied().unwrap_or(Value::null());
        let needs_name = || *self.needs_names.get_or_init(|| hooks::need_tool_names(snapshot));
        if !has_passed && call.is_null() && message["name"].is_null() && needs_name() {
            return Ok(Change::Notice(UNKNOWN_CALL.into()));
        }
        let function = call.get("function").unwrap_or(&message["name"]).clone();
        let is_error = message["is_error"].as_bool() == Some(true);
        let key = self.key(said, Role::Tool { id: id.clone(), function, is_error });
        // Where ids repeat, a new result is the one that is remembered only if the whole request is.
        let end = || self.notes.place_after(Place::default(), self.messages);
        let is_ambiguous = age != Age::Old && notes::unique_id(call).is_none();
        let new_at = is_ambiguous.then(|| *self.end.get_or_init(end));
        if let Some(outcome) =
            self.outcomes.get(&key).filter(|it| !is_ambiguous || it.new_at == new_at)
        {
            return Ok(outcome.change);
        }
        // The tool has run, even if this request only counts tokens. So this is its one judgement.
        let context = self.caller.scope.context().clone().with_replay(age == Age::Old);
        let scope = self.caller.scope.clone().with_context(context);
        let texts: Vec<_> = said.iter().map(|it| &it.text).collect();
        let output = parts::joined(&texts, "\n");
        let change =
            match hooks::result(snapshot, &scope, message, call, output.clone(), has_passed) {
                Ok(passed) if passed == output => Change::None,
                Ok(passed) if texts.len() < 2 => Change::Texts([passed].into()),
                Ok(passed) => {
                    let shares = parts::share_out(&texts, "\n", &passed);
                    Change::Texts(shares.into_iter().map(Text::from).collect())
                }
                Err(denial) if denial.kind == DenialKind::NotRunning => return Err(denial),
                Err(denial) => {
                    let is_lasting = is_objection(&denial);
                    let notice = Change::Notice(ToolError::Withheld(denial).to_string().into());
                    if !is_lasting {
                        return Ok(notice);
                    }
                    notice
                }
            };
        Ok(self.remember(key, Outcome { change, run: None, new_at }, age).change)
    }

    fn key(&mut self, said: &[Said], role: Role) -> Key {
        let hash = match &role {
            Role::User => self.outcomes.hash(said),
            Role::Tool { id, .. } => self.outcomes.hash(id),
        };
        let count = self.repeats.entry(hash).or_default();
        let repeats = std::mem::replace(count, *count + 1);
        let plugins = Plugins(Arc::downgrade(&self.caller.snapshot));
        Key { owner: self.notes.owner.clone(), plugins, said: said.to_vec(), role, repeats }
    }

    fn scope(&self, age: Age) -> Scope {
        match age {
            // If it is denied, that was recorded when it was new.
            Age::Old => self.caller.scope.replay().recording(Recorded::Failures),
            _ => self.caller.scope.clone(),
        }
    }

    /// A new prompt that is only being counted is not remembered, as observers are yet to see it.
    fn remember(&self, key: Key, outcome: Outcome, age: Age) -> Outcome {
        if age == Age::Old || key.role != Role::User || !self.caller.scope.context().is_replay() {
            let bytes = key.weight(&outcome);
            self.outcomes.put(key, outcome.clone(), bytes);
        }
        outcome
    }
}

/// Notes that a request was refused, so that what was new in it is left out when it comes back
/// under a later prompt. Otherwise every later request would be refused too.
pub fn note_refusal(notes: &Notes, messages: &[Value], denial: &Denial) {
    if !is_objection(denial) {
        return;
    }
    let (old, new) = messages.split_at(first_new(messages));
    let (place, notice) = (notes.place_after(Place::default(), old), notice(denial));
    let (said, end) = (said_in(new), notes.place_after(place, new));
    let latest = said.iter().rposition(|said| said.iter().any(|it| it.is_prompt));
    // A hook over the whole request does not say which message it objects to.
    let suspects_all = denial.hook == "before_llm";
    for (position, (message, said)) in new.iter().zip(said).enumerate() {
        let is_suspect = |it: &&Said| match it.is_prompt {
            true => suspects_all || Some(position) == latest,
            false => suspects_all && message["role"] == "tool",
        };
        said.iter()
            .filter(is_suspect)
            .for_each(|it| notes.keep_refusal(place, &it.text, &notice, end));
    }
}

/// Whether a denial is about the message, and so would be the same the next time.
fn is_objection(denial: &Denial) -> bool {
    matches!(denial.kind, DenialKind::Denied | DenialKind::Unapproved)
        && denial.retry_after.is_none()
}

/// It leaves out the reason, which may quote what it stands for.
fn notice(denial: &Denial) -> Text {
    match denial.plugin.as_str() {
        "" => "[A message is withheld here, as it was not approved.]".into(),
        plugin => format!("[A message is withheld here, as plugin '{plugin}' refused it.]").into(),
    }
}

/// Whether a message is the model's.
pub fn is_reply(message: &Value) -> bool {
    message["role"] == "assistant"
}

/// The position after the model's last reply. One at the very end is the start of its next answer.
fn first_new(messages: &[Value]) -> usize {
    let end = messages.iter().rposition(|message| !is_reply(message)).unwrap_or(0);
    messages[..end].iter().rposition(is_reply).map_or(0, |position| position + 1)
}

/// The texts of each of the messages between two replies.
fn said_in(group: &[Value]) -> Vec<Vec<Said>> {
    let texts = |message: &Value| {
        let is_users = message["role"] == "user";
        let said = |text: &Text, is_own: bool| Said {
            text: text.clone(),
            is_prompt: is_users && is_own && !agents::is_injected(text),
        };
        match &message["content"] {
            _ if !is_users && message["role"] != "tool" => Vec::new(),
            Value::String(text) => vec![said(text, true)],
            parts => {
                let own =
                    |part: &Value| Some(said(part["text"].as_text()?, !parts::is_lifted(part)));
                items(parts).iter().filter_map(own).collect()
            }
        }
    };
    let mut said: Vec<Vec<Said>> = group.iter().map(texts).collect();
    // With no result and no other prompt, the last text is what the model answers, whatever it looks like.
    if !said.iter().flatten().any(|it| it.is_prompt)
        && !group.iter().any(|message| message["role"] == "tool")
        && let Some(last) = said.iter_mut().flatten().last()
    {
        last.is_prompt = true;
    }
    said
}
