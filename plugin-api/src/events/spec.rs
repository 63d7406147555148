//! The description of a hook, from which the SDK, the host and the reference page derive.

use std::mem;

use crate::{List, Map, Text, Value};

/// One hook: when it fires, its fields, and what plugins may do in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookSpec {
    /// Its name, such as `before_tool`.
    pub name: &'static str,
    /// When it fires.
    pub moment: &'static str,
    /// Its fields. Their positions are part of the ABI, so new ones go at the end.
    pub fields: &'static [FieldSpec],
    /// What a denial does, or `None` if it has only observers.
    pub denial: Option<&'static str>,
    /// Whether it holds conversation text, and so needs the conversation grant.
    pub conversation: bool,
    /// Whether it fires only for the plugin that is being loaded or unloaded.
    pub lifecycle: bool,
    /// Whether an editor may answer it.
    pub answerable: bool,
    /// Whether an editor may approve it.
    pub approvable: bool,
    /// What a matcher is tested against. That is always the first field.
    pub subject: Option<Subject>,
}

/// What a hook's matcher names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A tool.
    Tool,
    /// A phase of a run.
    Phase,
}

/// One field of a hook's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldSpec {
    /// Its name.
    pub name: &'static str,
    /// What it holds.
    pub doc: &'static str,
    /// Its type.
    pub kind: FieldKind,
    /// Whether an editor may change it.
    pub editable: bool,
    /// Whether it is a name or a count, which observers see even when the action is stopped.
    pub label: bool,
}

/// The type of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldKind {
    /// Any JSON value.
    Any,
    /// `true` or `false`.
    Boolean,
    /// A whole number, not below zero.
    Count,
    /// Any number.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

impl HookSpec {
    /// What an event that a host application defines is like: one object, which editors may change.
    pub const CUSTOM: Self = Self {
        name: "",
        moment: "When the host application fires it.",
        fields: &[FieldSpec {
            name: "data",
            doc: "What the application sent.",
            kind: FieldKind::Object,
            editable: true,
            label: false,
        }],
        denial: Some("The application decides."),
        conversation: false,
        lifecycle: false,
        answerable: true,
        approvable: false,
        subject: None,
    };

    /// The position of the field with this name.
    pub fn position(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|spec| spec.name == field)
    }
}

pub(crate) const fn const_eq(one: &str, other: &str) -> bool {
    let (one, other) = (one.as_bytes(), other.as_bytes());
    if one.len() != other.len() {
        return false;
    }
    let mut index = 0;
    while index < one.len() && one[index] == other[index] {
        index += 1;
    }
    index == one.len()
}

impl FieldKind {
    /// Whether `value` has this type.
    pub fn accepts(self, value: &Value) -> bool {
        match self {
            Self::Any => true,
            Self::Count => value.as_u64().is_some(),
            _ => value.type_name() == self.name(),
        }
    }

    /// The empty value of this type.
    pub fn empty(self) -> Value {
        match self {
            Self::Any => Value::Null,
            Self::Boolean => false.into(),
            Self::Count | Self::Number => 0.into(),
            Self::String => Text::new().into(),
            Self::Array => List::new().into(),
            Self::Object => Map::new().into(),
        }
    }

    /// The type's name in messages and docs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Boolean => "boolean",
            Self::Count => "count",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        }
    }
}

/// The data of an event, as the host that fires it owns it.
pub trait Payload {
    /// The hook's position in [`HOOKS`](super::HOOKS).
    const INDEX: usize;

    #[doc(hidden)]
    type Fields: AsMut<[Value]>;

    /// Moves the fields out for a dispatch, copying nothing.
    #[doc(hidden)]
    fn lend(&mut self) -> Self::Fields;

    /// Moves the fields back, with any edits.
    #[doc(hidden)]
    fn restore(&mut self, fields: Self::Fields);
}

/// A Rust type that a field may have.
#[doc(hidden)]
pub trait Field: Default + Into<Value> {
    const KIND: FieldKind;

    fn from_value(value: Value) -> Self;

    #[inline]
    fn lend(&mut self) -> Value {
        mem::take(self).into()
    }
}

macro_rules! fields {
    ($($type:ty: $kind:ident, |$value:ident| $read:expr;)*) => {$(
        impl Field for $type {
            const KIND: FieldKind = FieldKind::$kind;

            #[inline]
            fn from_value($value: Value) -> Self {
                $read
            }
        }
    )*};
}

fields! {
    Value: Any, |value| value;
    bool: Boolean, |value| value.as_bool().unwrap_or_default();
    u64: Count, |value| value.as_u64().unwrap_or_default();
    f64: Number, |value| value.as_f64().unwrap_or_default();
    Text: String, |value| if let Value::String(text) = value { text } else { Text::new() };
    List: Array, |value| if let Value::Array(list) = value { list } else { List::new() };
    Map: Object, |value| if let Value::Object(map) = value { map } else { Map::new() };
}
