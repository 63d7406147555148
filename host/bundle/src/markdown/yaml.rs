//! Parses YAML with every scalar as text, so that `name: off` and `version: 1.10` stay as written.

use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::json::Object;

/// The deepest nesting, aliases included.
const MAX_DEPTH: usize = 32;

/// The most memory that one document may take once its aliases are expanded.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq)]
pub enum Fault {
    /// It is not a YAML mapping, but may still make sense line by line.
    Syntax,
    /// It is too deep, or its aliases make it too large.
    Excessive,
}

/// Parses the YAML of one file, in one piece or several, within one budget.
#[derive(Default)]
pub struct Yaml {
    anchors: HashMap<usize, Value>,
    spent: usize,
}

type Events<'a> = Parser<'a, StrInput<'a>>;

impl Yaml {
    pub fn mapping(&mut self, text: &str) -> Result<Object, Fault> {
        self.anchors.clear();
        let events = &mut Parser::new_from_str(text);
        match (self.node(events, 0)?, self.node(events, 0)?) {
            (Some(Value::Object(mapping)), None) => Ok(mapping),
            _ => Err(Fault::Syntax),
        }
    }

    /// The next value, or `None` at the end of the enclosing collection or of the text.
    fn node(&mut self, events: &mut Events, depth: usize) -> Result<Option<Value>, Fault> {
        let (value, anchor) = loop {
            match events.next().ok_or(Fault::Syntax)?.map_err(|_| Fault::Syntax)?.0 {
                Event::Scalar { value, style, anchor_id, .. } => {
                    self.spend(value.len(), depth)?;
                    let is_null = matches!(style, ScalarStyle::Plain { .. })
                        && matches!(&*value, "" | "~" | "null");
                    break (if is_null { Value::Null } else { value.into() }, anchor_id);
                }
                Event::SequenceStart { anchor_id, .. } => {
                    self.spend(0, depth)?;
                    let items = std::iter::from_fn(|| self.node(events, depth + 1).transpose());
                    break (items.collect::<Result<_, _>>()?, anchor_id);
                }
                Event::MappingStart { anchor_id, .. } => {
                    self.spend(0, depth)?;
                    let mut mapping = Object::new();
                    while let Some(key) = self.node(events, depth + 1)? {
                        let Value::String(key) = key else { return Err(Fault::Syntax) };
                        mapping.insert(key, self.node(events, depth + 1)?.ok_or(Fault::Syntax)?);
                    }
                    break (Value::Object(mapping), anchor_id);
                }
                Event::Alias { anchor_id, .. } => {
                    let value = self.anchors.get(&anchor_id).ok_or(Fault::Syntax)?.clone();
                    self.spend_on_copy(&value, depth)?;
                    return Ok(Some(value));
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Ok(None);
                }
                _ => {}
            }
        };
        if anchor != 0 {
            self.spend_on_copy(&value, depth)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some(value))
    }

    fn spend(&mut self, text_len: usize, depth: usize) -> Result<(), Fault> {
        self.spent += size_of::<Value>() + text_len;
        if self.spent > MAX_EXPANDED_BYTES || depth > MAX_DEPTH {
            Err(Fault::Excessive)
        } else {
            Ok(())
        }
    }

    fn spend_on_copy(&mut self, value: &Value, depth: usize) -> Result<(), Fault> {
        self.spend(value.as_str().map_or(0, str::len), depth)?;
        match value {
            Value::Array(items) => {
                items.iter().try_for_each(|item| self.spend_on_copy(item, depth + 1))
            }
            Value::Object(mapping) => mapping.iter().try_for_each(|(key, value)| {
                self.spend(key.len(), depth)?;
                self.spend_on_copy(value, depth + 1)
            }),
            _ => Ok(()),
        }
    }
}
