//! A request as plugins see it, and their changes as the upstream must.

use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::{Api, anthropic, openai, parts};
use crate::json::{fields, items, merged, text, without};
use crate::refusal::Refusal;

/// The keys of a body that are not among its `params`. Whether an answer streams is left out, so
/// that to a plugin, such as a cache, it is the same request either way.
const OWN_KEYS: [&str; 7] =
    ["model", "messages", "system", "tools", "functions", "stream", "stream_options"];
/// Parameters that are an error when no tool is offered.
const TOOL_PARAMS: [&str; 3] = ["tool_choice", "parallel_tool_calls", "function_call"];
/// The most steps in the paths of all lifted parts. Four bytes of a body can make a part of 3 KB.
const MAX_LIFTED: usize = 200_000;

pub(crate) struct Request {
    api: Api,
    body: Map,
    seen: BeforeLlm,
}

impl Request {
    pub fn read(api: Api, body: &Value) -> Result<Self, Refusal> {
        check(body).map_err(Refusal::bad_request)?;
        let body = fields(body).clone();
        let (messages, tools) = match api {
            Api::OpenAi => (openai::request::messages(&body), openai::request::tools(&body)),
            Api::Anthropic => {
                (anthropic::request::messages(&body), anthropic::request::tools(&body))
            }
        };
        let mut room = MAX_LIFTED;
        let messages = messages.iter().map(|message| parts::lift(message, &mut room));
        let messages = messages.collect::<Option<_>>().ok_or_else(|| {
            Refusal::bad_request(format_args!(
                "The messages have more than {MAX_LIFTED} texts in reasoning, documents and the \
                 like, counting each once for each level of its depth."
            ))
        })?;
        let seen = BeforeLlm {
            model: text(&body["model"]).clone(),
            messages,
            params: without(&body, &OWN_KEYS),
            tools,
            ..Default::default()
        };
        Ok(Self { api, body, seen })
    }

    pub fn body(&self) -> &Map {
        &self.body
    }

    /// The request in the shape that plugins see.
    pub fn seen(&self) -> &BeforeLlm {
        &self.seen
    }

    pub fn wants_stream(&self) -> bool {
        self.body["stream"].as_bool() == Some(true)
    }

    /// The end user, if the client names one.
    pub fn user(&self) -> Option<&Text> {
        let body = &self.body;
        let places = [&body["safety_identifier"], &body["user"], &body["metadata"]["user_id"]];
        places.into_iter().map(text).find(|user| !user.is_empty())
    }

    /// The body to send upstream, unless it is the one that came.
    pub fn rewritten(&self, edited: &BeforeLlm) -> Option<Map> {
        let mut body = self.body.clone();
        if edited.params != self.seen.params {
            let is_kept = |key: &str| OWN_KEYS.contains(&key) || edited.params.get(key).is_some();
            let kept = body.iter().filter(|(key, _)| is_kept(key)).collect();
            body = merged(&kept, &without(&edited.params, &OWN_KEYS));
        }
        if edited.tools != self.seen.tools {
            match self.api {
                _ if edited.tools.is_empty() => {
                    body = without(&without(&body, &["tools", "functions"]), &TOOL_PARAMS);
                }
                Api::OpenAi => openai::request::set_tools(&mut body, &edited.tools),
                Api::Anthropic => anthropic::request::set_tools(&mut body, &edited.tools),
            }
        }
        let is_anthropic = self.api == Api::Anthropic;
        if edited.messages != self.seen.messages
            || is_anthropic && anthropic::request::has_unsigned_thinking(&body)
        {
            let messages: List = edited.messages.iter().map(parts::lower).collect();
            match self.api {
                Api::OpenAi => openai::request::set_messages(&mut body, &messages),
                Api::Anthropic => anthropic::request::set_messages(&mut body, &messages),
            }
        }
        (body != self.body).then_some(body)
    }
}

/// Refuses a body in which a lenient upstream might find text that plugins would not.
fn check(body: &Value) -> Result<(), String> {
    check_object(body, "The body", &OWN_KEYS)?;
    let messages = body["messages"].as_array().ok_or("`messages` must be a list.")?;
    if !matches!(body["stream"], Value::Null | Value::Bool(_)) {
        return Err("`stream` must be true or false.".into());
    }
    for key in ["tools", "functions"] {
        if !matches!(body[key], Value::Null | Value::Array(_)) {
            return Err(format!("`{key}` must be a list."));
        }
    }
    check_content(&body["system"]).map_err(|fault| format!("In `system`: {fault}"))?;
    messages.iter().enumerate().try_for_each(|(index, message)| {
        check_object(message, "A message", &["role", "content", "tool_calls"])
            .and_then(|()| check_content(&message["content"]))
            .map_err(|fault| format!("In `messages[{index}]`: {fault}"))
    })
}

fn check_content(content: &Value) -> Result<(), String> {
    if !matches!(content, Value::Null | Value::String(_) | Value::Array(_)) {
        return Err("Content must be a string or a list of parts.".into());
    }
    items(content).iter().try_for_each(|part| {
        check_object(part, "A part", &["type", "text", "content"])?;
        match part["text"] {
            Value::Null | Value::String(_) if part["type"] == "tool_result" => {
                check_content(&part["content"])
            }
            Value::Null | Value::String(_) => Ok(()),
            _ => Err("A part's `text` must be a string.".into()),
        }
    })
}

/// Servers that are written in Go read `Content` as `content`.
fn check_object(value: &Value, what: &str, keys: &[&str]) -> Result<(), String> {
    let object = value.as_object().ok_or_else(|| format!("{what} must be a JSON object."))?;
    let is_usual = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    for key in object.keys().filter(|key| !is_usual(key)) {
        let folded = key.to_uppercase().to_lowercase();
        if keys.contains(&folded.as_str()) {
            return Err(format!("The key `{key}` must be written `{folded}`."));
        }
    }
    Ok(())
}
