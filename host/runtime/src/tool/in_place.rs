//! Lets the validator read our values as they are, so that checking arguments copies nothing.

use std::borrow::Cow;
use std::{ptr, slice};

use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, cmp};
use praisonai_plugin_api::{List, Map, Text, Value};

#[derive(Debug)]
pub(super) struct InPlace;

impl Json for InPlace {
    type Node<'a> = &'a Value;
    type PreparedKey = Text;
    type StringBuffer = Value;

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Text {
        key.into()
    }

    fn with_string_node<T>(buffer: &mut Value, text: &str, read: impl FnOnce(&Value) -> T) -> T {
        *buffer = text.into();
        read(buffer)
    }
}

impl<'a> Node<'a, InPlace> for &'a Value {
    type Object = &'a Map;
    type Array = &'a List;
    type Number = serde_json::Number;

    fn as_object(&self) -> Option<&'a Map> {
        Value::as_object(self)
    }

    fn as_array(&self) -> Option<&'a List> {
        Value::as_array(self)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        Value::as_str(self).map(Cow::Borrowed)
    }

    /// A number past the range of a float counts as the nearest one that is in it.
    fn as_number(&self) -> Option<serde_json::Number> {
        let float = || serde_json::Number::from_f64(self.as_f64()?.clamp(f64::MIN, f64::MAX));
        self.as_u64().map(Into::into).or_else(|| self.as_i64().map(Into::into)).or_else(float)
    }

    fn as_boolean(&self) -> Option<bool> {
        self.as_bool()
    }

    fn is_null(&self) -> bool {
        Value::is_null(self)
    }

    fn is_number(&self) -> bool {
        matches!(self, Value::Number(_))
    }

    fn json_type(&self) -> JsonType {
        match self {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Number(_) => JsonType::Number,
            Value::String(_) => JsonType::String,
            Value::Array(_) => JsonType::Array,
            Value::Object(_) => JsonType::Object,
        }
    }

    /// The default copies the whole value for each entry of an `enum`.
    fn equals_value(&self, expected: &serde_json::Value) -> bool {
        use serde_json::Value as Expected;
        match (self, expected) {
            (Value::Null, Expected::Null) => true,
            (Value::Bool(flag), Expected::Bool(expected)) => flag == expected,
            (Value::String(text), Expected::String(expected)) => text == expected,
            (Value::Number(_), Expected::Number(expected)) => {
                Node::as_number(self).is_some_and(|number| cmp::equal_numbers(&number, expected))
            }
            (Value::Array(items), Expected::Array(expected)) => {
                <[Value]>::len(items) == expected.len()
                    && items.iter().zip(expected).all(|(item, it)| item.equals_value(it))
            }
            (Value::Object(members), Expected::Object(expected)) => {
                let has = |(key, value): (&Text, &Value)| {
                    expected.get(key.as_str()).is_some_and(|it| value.equals_value(it))
                };
                Map::len(members) == expected.len() && members.iter().all(has)
            }
            _ => false,
        }
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        let owned = |value: &Value| value.to_value().into_owned();
        Cow::Owned(match self {
            Value::Null => serde_json::Value::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Number(_) => Node::as_number(self).into(),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => items.iter().map(owned).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| (key.as_str(), owned(it))).collect()
            }
        })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(ptr::from_ref::<Value>(self).addr()))
    }
}

impl<'a> Object<'a, InPlace> for &'a Map {
    type Node = &'a Value;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    fn len(&self) -> usize {
        Map::len(self)
    }

    fn get(&self, key: &Text) -> Option<&'a Value> {
        Map::get(self, key)
    }

    fn members(&self) -> Members<'a> {
        Members { map: self, next: 0 }
    }
}

/// The trait needs a type with a name, which [`Map::iter`] does not give.
pub struct Members<'a> {
    map: &'a Map,
    next: usize,
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, &'a Value);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.map.entry_at(self.next)?;
        self.next += 1;
        Some((key, value))
    }
}

impl<'a> Array<'a, InPlace> for &'a List {
    type Node = &'a Value;
    type ElementsIter = slice::Iter<'a, Value>;

    fn len(&self) -> usize {
        <[Value]>::len(self)
    }

    fn elements(&self) -> slice::Iter<'a, Value> {
        <[Value]>::iter(self)
    }
}
