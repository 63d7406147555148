//! A reply to one request, before it has any API's format.

use serde_json::Value;

use super::reply::Reply;

pub(super) struct Answer<'a> {
    pub reply: &'a Reply,
    pub request: &'a Value,
    /// Which request this is, from 1.
    pub number: usize,
}

impl Answer<'_> {
    /// Each call's id, tool and arguments.
    pub fn calls(&self) -> impl Iterator<Item = (String, &str, &str)> {
        self.reply.calls.iter().zip(1..).map(|((tool, arguments), index)| {
            (format!("call_{}_{index}", self.number), tool.as_str(), arguments.as_str())
        })
    }

    pub fn signature(&self) -> String {
        signature(self.number)
    }

    pub fn reason(&self, done: &'static str, calling: &'static str) -> &'static str {
        self.reply.ending.unwrap_or(if self.reply.calls.is_empty() { done } else { calling })
    }
}

/// It has eight characters, so that it is base64, which Gemini's SDK demands.
pub(super) fn signature(number: usize) -> String {
    format!("signed{:02}", number % 100)
}

/// An event that is named after its type.
pub(super) fn typed(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
}

/// Arguments stream in two pieces, so that a reader has to join them.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
