//! Conversions from Rust's own types, and comparisons with them.

use std::borrow::Cow;

use super::{List, Map, Number, Text, Value};

macro_rules! wrap {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

wrap!(Bool: bool);
wrap!(Number: Number, i32, i64, i128, u8, u16, u32, u64, u128, usize);
wrap!(String: Text, &Text, &str, String, &String, Cow<'_, str>);
wrap!(Array: List);
wrap!(Object: Map);

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Number {
            fn from(integer: $integer) -> Self {
                Self::written(integer)
            }
        }
    )*};
}

integers!(i32, i64, i128, u8, u16, u32, u64, u128, usize);

/// JSON has no infinity and no NaN; they become null.
impl From<f64> for Value {
    fn from(float: f64) -> Self {
        Number::from_f64(float).into()
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into())
    }
}

impl From<serde_json::Value> for Value {
    fn from(value: serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(flag) => flag.into(),
            serde_json::Value::Number(number) => Number(number.to_string().into()).into(),
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => items.into(),
            serde_json::Value::Object(entries) => Self::Object(entries.into_iter().collect()),
        }
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}
