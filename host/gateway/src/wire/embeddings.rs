//! A request for embeddings, OpenAI's or Gemini's. Plugins see each text as a user's message.

use praisonai_plugin_api::{Map, Text, Value};
use serde::Deserialize;

use super::api::{self, Format};
use super::check;
use crate::json::items;
use crate::parts;

const OWN_KEYS: [&str; 5] = ["model", "input", "content", "requests", "title"];

pub(super) struct Embeddings;

impl Format for Embeddings {
    fn own_keys(&self) -> &'static [&'static str] {
        &OWN_KEYS
    }

    fn check(&self, body: &Map) -> Result<Map, String> {
        check::spelling(body, &OWN_KEYS).map(|()| body.clone())
    }

    fn messages(&self, body: &Map) -> Vec<Value> {
        let mut messages = Vec::new();
        visit(&mut body.clone(), &mut |text| messages.push(parts::message("user", &*text).into()));
        messages
    }

    fn set_messages(&self, body: &mut Map, messages: &[Value]) -> Result<(), String> {
        let mut edited = messages.iter().filter(|message| message["role"] == "user");
        let mut is_short = false;
        visit(body, &mut |text| match edited.next() {
            Some(message) => *text = parts::join(&message["content"], "\n"),
            None => is_short = true,
        });
        match is_short || edited.next().is_some() {
            true => Err("it changed the number of texts to embed".into()),
            false => Ok(()),
        }
    }
}

/// Whether the input is token numbers, in which plugins can't find text.
pub(crate) fn has_tokens(body: &Map) -> bool {
    let is_number = |value: &Value| value.as_number().is_some();
    items(&body["input"]).iter().any(|it| is_number(it) || items(it).iter().any(is_number))
}

/// The usage in a response, whose vectors are skipped.
pub(super) fn usage(json: &[u8]) -> Map {
    #[derive(Deserialize)]
    struct Response {
        #[serde(alias = "usageMetadata")]
        usage: Value,
    }
    let usage = serde_json::from_slice(json).map_or(Value::Null, |it: Response| it.usage);
    api::usage(usage["prompt_tokens"].as_u64().or(usage["promptTokenCount"].as_u64()), None)
}

fn visit(body: &mut Map, visitor: &mut dyn FnMut(&mut Text)) {
    fn descend(key: &str, value: &mut Value, visitor: &mut dyn FnMut(&mut Text)) {
        match value {
            Value::String(text)
                if ["input", "text", "title"].iter().any(|it| it.eq_ignore_ascii_case(key)) =>
            {
                visitor(text);
            }
            Value::Array(list) => {
                list.as_mut_slice().iter_mut().for_each(|item| descend(key, item, visitor));
            }
            Value::Object(map) => map.iter_mut().for_each(|(key, it)| descend(key, it, visitor)),
            _ => {}
        }
    }
    let own = body.iter_mut().filter(|(key, _)| OWN_KEYS.contains(&key.as_str()));
    own.for_each(|(key, value)| descend(key, value, visitor));
}
