//! Puts values back in place of the labels in a tool call.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use praisonai_plugin_api::prelude::*;
use praisonai_scanner::Class;

use crate::mangled;
use crate::place::{self, Call, Place};
use crate::redact::Shared;
use crate::values::{entries, items, keys};
use crate::vault::Meaning;

const MANGLED: &str = "looks like part of a label, and stands for no known value. Copy the label \
    exactly, with its name, its id and its brackets. If you mean this literal text, write it another \
    way, such as with a space after its bracket.";

/// Why a label can't be replaced.
#[derive(Clone, Copy)]
enum Refusal {
    Unknown,
    Secret,
    Syntax,
    /// The agent would show the model the call with the value in it.
    Echoed,
}

pub(crate) fn restore(shared: &Shared, event: &BeforeTool) -> Outcome {
    let context = event.context();
    let call = LazyCell::new(|| Call::new(event));
    let mut restorer = Restorer {
        shared,
        tenant: context.tenant(),
        gateway_passed: context.gateway_passed(),
        // With a gateway the call is a replay, and the gateway hides the values in the history.
        is_echoed: context.front() == "hook"
            && context.agent() == "copilot"
            && !context.is_replay(),
        call: &|| &call,
        values: BTreeMap::new(),
        refusal: None,
    };
    let input = entries(event.get("tool_input"), |name, value| restorer.value(name, value));
    if let Some(reason) = restorer.refusal {
        return Outcome::deny(reason);
    }
    let Some(input) = input else { return Outcome::proceed() };
    let labels = restorer.values.keys().map(String::as_str);
    shared.vault.note_restored(restorer.tenant, event.call_id(), labels);
    event.set("tool_input", input)
}

struct Restorer<'a> {
    shared: &'a Shared,
    tenant: &'a str,
    /// Whether a gateway has restored its labels, and refused unknown ones. What is left is text.
    gateway_passed: bool,
    /// Whether the agent puts an edited call in its history, where no hook can reach it.
    is_echoed: bool,
    /// Most calls hold no label, and are never looked into.
    call: &'a dyn Fn() -> &'a Call<'a>,
    /// The value of each label that has been looked up.
    values: BTreeMap<String, String>,
    refusal: Option<String>,
}

impl Restorer<'_> {
    /// `value`, which lies in the argument `name`, with its labels replaced.
    fn value(&mut self, name: &str, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.text(name, text).map(Value::from),
            Value::Array(_) => items(value, |item| self.value(name, item)),
            Value::Object(_) => {
                let edited = entries(value, |_, value| self.value(name, value));
                keys(edited.as_ref().unwrap_or(value), |key| self.text(name, key)).or(edited)
            }
            _ => None,
        }
    }

    fn text(&mut self, name: &str, text: &str) -> Option<Text> {
        let (mut restored, mut copied) = (String::new(), 0);
        let Shared { rules, vault, .. } = self.shared;
        let labels = rules.labels.find(text);
        if !self.gateway_passed
            && let Some(range) = mangled::find(&rules.labels, vault, self.tenant, text, &labels)
            && (self.call)().place(name, &text[range.clone()]) != Place::Model
        {
            // As below, the text is not quoted whole.
            let shown = text[range].trim_start_matches('[');
            self.refusal.get_or_insert_with(|| format!("`{shown}` {MANGLED}"));
            return None;
        }
        for range in labels {
            match self.replacement(name, text, range.clone()) {
                Ok(Some(value)) => {
                    restored.extend([&text[copied..range.start], value]);
                    copied = range.end;
                }
                Ok(None) => {}
                Err(refusal) => {
                    self.refusal.get_or_insert_with(|| refusal.explain(&text[range]));
                    return None;
                }
            }
        }
        (copied > 0).then(|| (restored + &text[copied..]).into())
    }

    /// The value for the label at `range`, or `None` if the label is to stay.
    fn replacement(
        &mut self,
        name: &str,
        text: &str,
        range: Range<usize>,
    ) -> Result<Option<&str>, Refusal> {
        let (Shared { rules, vault, memo, .. }, label) = (self.shared, &text[range.clone()]);
        let call = (self.call)();
        let place = call.place(name, label);
        if place == Place::Model {
            return Ok(None);
        }
        if !self.values.contains_key(label) {
            match vault.meaning(self.tenant, label) {
                Meaning::Value(value) => self.values.insert(label.into(), value),
                _ if self.gateway_passed || vault.was_seen(self.tenant, label) => return Ok(None),
                _ => {
                    // If the store has lost the value, reading it again must store it again.
                    memo.clear();
                    vault.forget_saved();
                    return Err(Refusal::Unknown);
                }
            };
        }
        let value = self.values[label].as_str();
        let is_secret =
            Class::of(label, &rules.patterns).is_none_or(|it| it.is_secret(&rules.patterns));
        match place {
            _ if self.is_echoed => Err(Refusal::Echoed),
            Place::Script | Place::Data if is_secret => Err(Refusal::Secret),
            Place::Script if !call.is_text_in_script(text, range, value) => Err(Refusal::Syntax),
            Place::PatchInScript if !place::is_text_in_string(value) => Err(Refusal::Syntax),
            _ => Ok(Some(value)),
        }
    }
}

impl Refusal {
    /// The label is not quoted whole: the reason comes back as a result, where it would count as a
    /// tool's own text.
    fn explain(self, label: &str) -> String {
        let (name, id) = label.trim_matches(['[', ']']).rsplit_once('_').unwrap_or_default();
        let advice = match self {
            Self::Unknown => {
                "stands for no known value. Copy the label exactly, with its brackets, or read its source again."
            }
            Self::Secret => {
                "stands for a secret, which can only be written to a file with a file editing tool. Let a command read it from its file or variable."
            }
            Self::Echoed => {
                "can't be used in a call here. Edit only the text before or after it, or ask the user to set up the gateway."
            }
            Self::Syntax => {
                "stands for a value that could become code here. Give the label alone in quotes as an argument, or use a file editing tool."
            }
        };
        format!("the {name} label with the id {id} {advice}")
    }
}
