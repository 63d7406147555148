//! A request as plugins see it, and their changes as the upstream must.

use axum::http::StatusCode;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{Map, Text, Value};

use super::api::{Format, Operation};
use super::route::Route;
use crate::json::{merged, text, without};
use crate::parts;
use crate::refusal::Refusal;

/// The parameter that tells plugins that a request is for something other than a reply.
const OPERATION: &str = "operation";
/// The most steps in the paths of all lifted parts. Four bytes of a body can make a part of 3 KB.
const MAX_LIFTED: usize = 200_000;

pub(crate) struct Request {
    format: &'static dyn Format,
    operation: Operation,
    body: Map,
    seen: BeforeLlm,
    wants_stream: bool,
}

impl Request {
    pub fn read(route: &Route, body: &Value) -> Result<Self, Refusal> {
        let Route { format, operation, .. } = *route;
        let body = body.as_object().ok_or_else(|| "The body must be a JSON object.".into());
        let body = body.and_then(|body| format.check(body)).map_err(Refusal::bad_request)?;
        let mut room = MAX_LIFTED;
        let messages = format.messages(&body);
        let messages = messages.iter().map(|message| parts::lift(message, &mut room));
        let messages = messages.collect::<Option<_>>().ok_or_else(|| {
            Refusal::bad_request(format_args!(
                "The messages have more than {MAX_LIFTED} texts in reasoning, documents and the \
                 like, counting each once for each level of its depth."
            ))
        })?;
        let mut params = without(&body, format.own_keys());
        if let Some(name) = operation.name() {
            params.insert(OPERATION, name);
        }
        let model = route.model.as_ref().unwrap_or(text(&body["model"])).clone();
        let tools = format.tools(&body);
        let seen = BeforeLlm { model, messages, params, tools, ..Default::default() };
        let wants_stream = route.streams || body["stream"].as_bool() == Some(true);
        Ok(Self { format, operation, body, seen, wants_stream })
    }

    pub fn body(&self) -> &Map {
        &self.body
    }

    /// The request in the shape that plugins see.
    pub fn seen(&self) -> &BeforeLlm {
        &self.seen
    }

    pub fn wants_stream(&self) -> bool {
        self.wants_stream
    }

    /// The end user, if the client names one.
    pub fn user(&self) -> Option<&Text> {
        let body = &self.body;
        let places = [&body["safety_identifier"], &body["user"], &body["metadata"]["user_id"]];
        places.into_iter().map(text).find(|user| !user.is_empty())
    }

    /// The body to send upstream.
    pub fn rewritten(&self, edited: &BeforeLlm) -> Result<Map, Refusal> {
        let (format, mut body) = (self.format, self.body.clone());
        if edited.params != self.seen.params {
            let is_own = |key: &str| format.own_keys().contains(&key);
            let kept =
                body.iter().filter(|(key, _)| is_own(key) || edited.params.get(key).is_some());
            // Counting and embedding refuse the parameters of a reply, such as `max_tokens`.
            let fits = |key: &str| self.operation == Operation::Reply || body.get(key).is_some();
            let set = edited.params.iter().filter(|(key, _)| !is_own(key) && fits(key));
            body = merged(&kept.collect(), &set.collect());
            format.place_params(&mut body);
        }
        if edited.messages != self.seen.messages || format.must_rewrite(&body) {
            let messages: Vec<_> = edited.messages.iter().map(parts::lower).collect();
            format.set_messages(&mut body, &messages).map_err(|fault| {
                let message = format!("A plugin's edit of the request can't be sent: {fault}.");
                Refusal::new(StatusCode::FORBIDDEN, "plugin_failed", message)
            })?;
        }
        if edited.tools != self.seen.tools {
            format.set_tools(&mut body, &edited.tools);
        }
        Ok(body)
    }
}
