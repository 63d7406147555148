//! What a hook returns.

use std::fmt::Display;
use std::time::Duration;

use praisonai_plugin_abi::{Edit, Operation, Reply, Status};

use crate::manifest::Role;
use crate::{Map, Text, Value};

/// An editor's changes and decision. Editors run first, and each sees the changes of those before
/// it.
///
/// Changes come from an event's `set_*` methods, and apply only once the hook has returned.
///
/// ```
/// # use praisonai_plugin_api::prelude::*;
/// #[hook(tool = "get_weather")]
/// fn in_celsius(call: &BeforeTool) -> Outcome {
///     call.set_arg("unit", "celsius").and(call.remove_arg("locale"))
/// }
/// ```
#[must_use = "a hook's decision takes effect only if the hook returns it"]
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome(Option<Reply>);

/// A guard's judgement. Guards run after all editors, on the final value.
#[must_use = "a hook's decision takes effect only if the hook returns it"]
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict(Outcome);

impl Outcome {
    /// Goes on with nothing changed.
    #[inline]
    pub fn proceed() -> Self {
        Self(None)
    }

    /// Stops the action.
    #[cold]
    pub fn deny(reason: impl Into<Text>) -> Self {
        Self(Some(Reply::new(Status::DENY, reason)))
    }

    /// Goes on only if the user agrees. Where nobody can be asked, this denies.
    pub fn ask(question: impl Into<Text>) -> Self {
        Self(Some(Reply::new(Status::ASK, question)))
    }

    /// Answers in place of the tool (`before_tool`) or the model (`before_llm`), or supplies a key
    /// (`on_auth`). Guards still run, and of several answers the first counts.
    ///
    /// For a model, the answer is text, or an object with `response` and `tool_calls`.
    pub fn answer(answer: impl Into<Value>) -> Self {
        Self(Some(Reply::answer(answer)))
    }

    /// Approves the tool call in `on_permission_ask`.
    pub fn approve() -> Self {
        Self(Some(Reply::new(Status::APPROVE, "")))
    }

    /// Both outcomes: all their changes in order, and the stricter decision.
    pub fn and(self, other: Self) -> Self {
        Self(combine(self.0, other.0))
    }

    /// Marks a denial as temporary. The gateway answers it with 429 and `Retry-After`.
    pub fn retry_after(self, delay: Duration) -> Self {
        let millis = u64::try_from(delay.as_millis()).unwrap_or(u64::MAX);
        self.with_detail(&[Status::DENY], "retry_after_ms", millis.into())
    }

    /// Names the rule behind a denial or a question. The journal keeps it and counts by it, so it
    /// must quote nothing of the event.
    pub fn with_rule(self, rule: impl Into<Text>) -> Self {
        self.with_detail(&[Status::DENY, Status::ASK], "rule", rule.into().into())
    }

    fn with_detail(mut self, statuses: &[Status], key: &str, value: Value) -> Self {
        if let Some(reply) = self.0.as_mut().filter(|reply| statuses.contains(&reply.status)) {
            let details: Map = reply.value.as_object().cloned().unwrap_or_default();
            reply.value = details.with(key, value).into();
        }
        self
    }

    #[inline]
    pub(crate) fn edit(field: u32, operation: Operation, path: Vec<Value>, value: Value) -> Self {
        let edits = vec![Edit { field, operation, path: path.into(), value }].into();
        Self(Some(Reply {
            status: Status::PROCEED,
            message: Text::new(),
            value: Value::Null,
            edits,
        }))
    }

    pub(crate) fn failed(cause: String) -> Self {
        Self(Some(Reply::failed(cause)))
    }
}

/// All the changes of two replies in order, and the stricter decision.
pub fn combine(first: Option<Reply>, second: Option<Reply>) -> Option<Reply> {
    let (mut first, mut second) = match (first, second) {
        (Some(first), Some(second)) => (first, second),
        (first, second) => return first.or(second),
    };
    let mut edits = std::mem::take(&mut first.edits);
    edits.append(&mut second.edits);
    let stricter =
        if strictness(second.status) > strictness(first.status) { second } else { first };
    Some(Reply { edits, ..stricter })
}

fn strictness(status: Status) -> u8 {
    match status {
        Status::PROCEED => 0,
        Status::ANSWER | Status::APPROVE => 1,
        Status::ASK => 2,
        Status::DENY => 3,
        _ => 4,
    }
}

impl Verdict {
    /// Lets the action continue, unless another hook stops it.
    #[inline]
    pub fn allow() -> Self {
        Self(Outcome::proceed())
    }

    /// Stops the action.
    #[cold]
    pub fn deny(reason: impl Into<Text>) -> Self {
        Self(Outcome::deny(reason))
    }

    /// Allows only if the user agrees. Where nobody can be asked, this denies.
    pub fn ask(question: impl Into<Text>) -> Self {
        Self(Outcome::ask(question))
    }

    /// Marks a denial as temporary. The gateway answers it with 429 and `Retry-After`.
    pub fn retry_after(self, delay: Duration) -> Self {
        Self(self.0.retry_after(delay))
    }

    /// Names the rule behind a denial or a question. The journal keeps it and counts by it, so it
    /// must quote nothing of the event.
    pub fn with_rule(self, rule: impl Into<Text>) -> Self {
        Self(self.0.with_rule(rule))
    }
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        verdict.0
    }
}

/// A type that a hook may return: [`Outcome`], [`Verdict`], `()`, or a `Result` of one of them.
/// An error counts as a panic does: it denies, unless the hook is an observer.
#[diagnostic::on_unimplemented(
    message = "a hook can't return `{Self}`",
    label = "not a role",
    note = "return `Outcome` to edit, `Verdict` to guard, or nothing to observe; a `Result` of one of these works too"
)]
pub trait HookReturn {
    /// The role of a hook that returns this.
    const ROLE: Role;

    #[doc(hidden)]
    fn into_reply(self) -> Option<Reply>;
}

impl HookReturn for Outcome {
    const ROLE: Role = Role::Editor;

    #[inline]
    fn into_reply(self) -> Option<Reply> {
        self.0
    }
}

impl HookReturn for Verdict {
    const ROLE: Role = Role::Guard;

    #[inline]
    fn into_reply(self) -> Option<Reply> {
        self.0.0
    }
}

impl HookReturn for () {
    const ROLE: Role = Role::Observer;

    #[inline]
    fn into_reply(self) -> Option<Reply> {
        None
    }
}

impl<T: HookReturn, E: Display> HookReturn for Result<T, E> {
    const ROLE: Role = T::ROLE;

    #[inline]
    fn into_reply(self) -> Option<Reply> {
        self.map_or_else(|error| Some(Reply::failed(format!("{error:#}"))), T::into_reply)
    }
}
