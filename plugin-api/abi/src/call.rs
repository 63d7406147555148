//! What a handler reads, and what it returns.

use abi_stable::StableAbi;
use abi_stable::std_types::{RSlice, RStr, RVec};

use crate::{Map, Text, Value};

/// One invocation of a [`Handler`](crate::Handler). The caller owns all of it, and it lives until
/// the handler returns; a handler keeps a value by cloning it.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Call<'a> {
    name: RStr<'a>,
    fields: RSlice<'a, Value>,
    context: &'a Map,
    facts: &'a Map,
}

impl<'a> Call<'a> {
    /// A call of the hook, tool, query or service `name`.
    #[inline]
    pub fn new(name: &'a str, context: &'a Map, fields: &'a [Value]) -> Self {
        Self { name: name.into(), fields: fields.into(), context, facts: Map::empty() }
    }

    /// Adds what the caller knows about this call, such as how it was decided.
    #[inline]
    pub fn with_facts(self, facts: &'a Map) -> Self {
        Self { facts, ..self }
    }

    /// The name of the hook, tool, query or service.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.name.as_str()
    }

    /// The payload. Each name gives its fields fixed positions, and only ever appends to them.
    #[inline]
    pub fn fields(&self) -> &'a [Value] {
        self.fields.as_slice()
    }

    /// One field, or null if the caller is older than that field.
    #[inline]
    pub fn field(&self, position: usize) -> &'a Value {
        self.fields().get(position).unwrap_or(Value::null())
    }

    /// The session, run and agent that the call belongs to.
    #[inline]
    pub fn context(&self) -> &'a Map {
        self.context
    }

    /// What the caller knows about this call.
    #[inline]
    pub fn facts(&self) -> &'a Map {
        self.facts
    }
}

/// What a handler decided. A caller treats a code that it does not know as [`Status::FAILED`].
#[repr(transparent)]
#[derive(StableAbi, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    /// The handler panicked, crashed or returned an error; the message says which.
    pub const FAILED: Self = Self(0);
    /// Go on, after applying the edits.
    pub const PROCEED: Self = Self(1);
    /// Stop. The message is the reason, and the value may be a map of details.
    pub const DENY: Self = Self(2);
    /// Go on only if the user agrees. The message is the question.
    pub const ASK: Self = Self(3);
    /// The value is the result of a tool or query, or stands in for the result of the action.
    pub const ANSWER: Self = Self(4);
    /// The handler grants the approval that was asked for.
    pub const APPROVE: Self = Self(5);
}

/// What a handler wants done. The caller owns it.
#[repr(C)]
#[derive(StableAbi, Clone, Debug, PartialEq)]
pub struct Reply {
    /// The decision.
    pub status: Status,
    /// A reason, a question or an error.
    pub message: Text,
    /// An answer, or details.
    pub value: Value,
    /// Changes to the call's fields, in order.
    pub edits: RVec<Edit>,
}

impl Reply {
    /// A reply with no value and no edits.
    #[inline]
    pub fn new(status: Status, message: impl Into<Text>) -> Self {
        Self { status, message: message.into(), value: Value::Null, edits: RVec::new() }
    }

    /// A failure.
    pub fn failed(message: impl Into<Text>) -> Self {
        Self::new(Status::FAILED, message)
    }

    /// A result.
    pub fn answer(value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..Self::new(Status::ANSWER, "") }
    }
}

/// What an [`Edit`] does. A caller refuses a code that it does not know.
#[repr(transparent)]
#[derive(StableAbi, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation(pub u8);

impl Operation {
    /// Replaces the value at the path, or adds the path's last key.
    pub const SET: Self = Self(0);
    /// Removes the path's last key or index.
    pub const REMOVE: Self = Self(1);
    /// Appends to the list at the path.
    pub const PUSH: Self = Self(2);
}

/// One change to one field of a [`Call`].
#[repr(C)]
#[derive(StableAbi, Clone, Debug, PartialEq)]
pub struct Edit {
    /// The field's position.
    pub field: u32,
    /// What to do.
    pub operation: Operation,
    /// The way down from the field: a string for each key, a number for each index.
    pub path: RVec<Value>,
    /// The new value.
    pub value: Value,
}
