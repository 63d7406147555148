//! A JSON value with a stable layout, which both sides of the boundary read in place.

mod convert;
mod json;
mod list;
mod map;
mod number;
mod surrogate;
mod text;

use std::fmt;
use std::ops::Index;

use abi_stable::StableAbi;

pub use json::{JsonError, MAX_DEPTH};
pub use list::List;
pub use map::Map;
pub use number::Number;
pub use surrogate::replace_lone_surrogates;
pub use text::Text;

/// Any JSON value. It keeps the order of keys and every digit of a number.
///
/// A clone takes constant time: the copies share their contents until one of them is changed.
///
/// ```
/// # use praisonai_plugin_abi::Value;
/// let json = r#"{"z":[1.10,123456789012345678901234567890],"a":"text"}"#;
/// let value: Value = json.parse().unwrap();
/// assert_eq!(value["a"].as_str(), Some("text"));
/// assert_eq!(value.to_string(), json);
/// ```
// A tag as wide as a word keeps a move aligned, which a one-byte tag does not.
#[repr(u64)]
#[derive(StableAbi, Clone, Default, PartialEq, Eq, Hash)]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number of any size.
    Number(Number),
    /// A string.
    String(Text),
    /// An array.
    Array(List),
    /// An object.
    Object(Map),
}

impl Value {
    /// A string as it is, and any other value as JSON.
    pub fn to_text(&self) -> Text {
        self.as_text().cloned().unwrap_or_else(|| self.to_json().into())
    }

    /// A null to borrow.
    #[inline]
    pub fn null() -> &'static Self {
        static NULL: Value = Value::Null;
        &NULL
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The number, if this is one.
    #[inline]
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The number, if this is an integer that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_str().parse().ok()
    }

    /// The number, if this is an integer that fits.
    pub fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_str().parse().ok()
    }

    /// The nearest float, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number()?.as_str().parse().ok()
    }

    /// The string, if this is one, in the form that clones cheaply.
    #[inline]
    pub fn as_text(&self) -> Option<&Text> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The string, if this is one.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// The array, if this is one.
    #[inline]
    pub fn as_array(&self) -> Option<&List> {
        if let Self::Array(list) = self { Some(list) } else { None }
    }

    /// The array, if this is one, to change.
    #[inline]
    pub fn as_array_mut(&mut self) -> Option<&mut List> {
        if let Self::Array(list) = self { Some(list) } else { None }
    }

    /// The object, if this is one.
    #[inline]
    pub fn as_object(&self) -> Option<&Map> {
        if let Self::Object(map) = self { Some(map) } else { None }
    }

    /// The object, if this is one, to change.
    #[inline]
    pub fn as_object_mut(&mut self) -> Option<&mut Map> {
        if let Self::Object(map) = self { Some(map) } else { None }
    }

    /// The value under `key`, if this is an object that has it.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    /// The JSON name of this value's type, for messages.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }
}

/// Gives null for a key that is not there.
impl Index<&str> for Value {
    type Output = Value;

    #[inline]
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(Self::null())
    }
}

/// Gives null for an index that is not there.
impl Index<usize> for Value {
    type Output = Value;

    #[inline]
    fn index(&self, index: usize) -> &Value {
        self.as_array().and_then(|list| list.get(index)).unwrap_or(Self::null())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
