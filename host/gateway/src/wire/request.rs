//! A request as plugins see it, and their changes as the upstream must.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{List, Map, Text, Value};

use super::api::{Format, Operation};
use super::route::Route;
use super::segment::{Listed, Segment, items_of};
use crate::document::Document;
use crate::json::{items, merged, text, without};
use crate::numbers::{Cut, Lists};
use crate::parts;
use crate::refusal::Refusal;

/// The parameter that tells plugins that a request is for something other than a reply.
const OPERATION: &str = "operation";
/// The most steps in the paths of all lifted parts. Four bytes of a body can make a part of 3 KB.
pub(super) const MAX_LIFTED: usize = 200_000;

pub(crate) struct Request {
    format: &'static dyn Format,
    operation: Operation,
    body: Map,
    /// What `body` means.
    read: BeforeLlm,
    segmented: Option<Segmented>,
    /// If long lists of numbers were cut out of the body: those, and `read` with their texts in it.
    numbers: Option<(BeforeLlm, Lists)>,
    wants_stream: bool,
}

/// A conversation that was read in segments.
struct Segmented {
    listed: Listed,
    /// The items before the first segment, and how many messages precede that.
    opening: (Value, usize),
    segments: Vec<Arc<Segment>>,
}

impl Request {
    pub fn read(route: &Route, document: &Document, cut: Option<Cut>) -> Result<Self, Refusal> {
        let (Route { format, operation, .. }, segments) = (route.clone(), &document.segments);
        let body =
            document.value.as_object().ok_or_else(|| "The body must be a JSON object.".into());
        let mut body = body.and_then(|body| format.check(body)).map_err(Refusal::bad_request)?;
        let room = MAX_LIFTED.checked_sub(segments.iter().map(|segment| segment.lifted).sum());
        let lift = |mut room| {
            format.messages(&body).iter().map(|message| parts::lift(message, &mut room)).collect()
        };
        let mut messages: Vec<_> = room.and_then(lift).ok_or_else(|| {
            Refusal::bad_request(format_args!(
                "The messages have more than {MAX_LIFTED} texts in reasoning, documents and the \
                 like, counting each once for each level of its depth."
            ))
        })?;
        let segmented = route.listed().filter(|_| !segments.is_empty()).map(|listed| {
            let opening = (body[listed.key].clone(), messages.len());
            let all: List = items(&opening.0).iter().chain(items_of(segments)).collect();
            body.insert(listed.key, all);
            segments.iter().for_each(|segment| messages.extend_from_slice(&segment.messages));
            Segmented { listed, opening, segments: segments.clone() }
        });
        let mut params = without(&body, format.own_keys());
        if let Some(name) = operation.name() {
            params.insert(OPERATION, name);
        }
        let model = route.model.as_ref().unwrap_or(text(&body["model"])).clone();
        let (messages, tools) = (messages.into(), format.tools(&body));
        let read = BeforeLlm { model, messages, params, tools, ..Default::default() };
        let numbers = cut.map(|cut| cut.show(&read));
        let wants_stream = route.streams || body["stream"].as_bool() == Some(true);
        Ok(Self { format, operation, body, read, segmented, numbers, wants_stream })
    }

    pub fn body(&self) -> &Map {
        &self.body
    }

    /// The request in the shape that plugins see.
    pub fn seen(&self) -> &BeforeLlm {
        self.numbers.as_ref().map_or(&self.read, |(shown, _)| shown)
    }

    /// Whether plugins see some of its lists of numbers as text.
    pub fn has_long_lists(&self) -> bool {
        self.numbers.is_some()
    }

    /// What to send for `json`, which is that of a [rewritten](Self::rewritten) body.
    pub fn completed(&self, json: Bytes) -> Bytes {
        match &self.numbers {
            Some((_, lists)) => lists.put_back(&json),
            None => json,
        }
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
        let hidden = self.numbers.as_ref().map(|(_, lists)| lists.hide(edited));
        let (format, edited) = (self.format, hidden.as_ref().unwrap_or(edited));
        let mut body = self.body.clone();
        if edited.params != self.read.params {
            let is_own = |key: &str| format.own_keys().contains(&key);
            let kept =
                body.iter().filter(|(key, _)| is_own(key) || edited.params.get(key).is_some());
            // Counting and embedding refuse the parameters of a reply, such as `max_tokens`.
            let fits = |key: &str| self.operation == Operation::Reply || body.get(key).is_some();
            let set = edited.params.iter().filter(|(key, _)| !is_own(key) && fits(key));
            body = merged(&kept.collect(), &set.collect());
            format.place_params(&mut body);
        }
        if let Some(written) = self.with_segments(&body, &edited.messages) {
            body = written;
        } else if edited.messages != self.read.messages || format.must_rewrite(&body) {
            let messages: Vec<_> = edited.messages.iter().map(parts::lower).collect();
            format.set_messages(&mut body, &messages).map_err(|fault| {
                let message = format!("A plugin's edit of the request can't be sent: {fault}.");
                Refusal::new(StatusCode::FORBIDDEN, "plugin_failed", message)
            })?;
        }
        if edited.tools != self.read.tools {
            format.set_tools(&mut body, &edited.tools);
        }
        Ok(body)
    }

    /// `body` with these messages, if they can be written segment by segment.
    fn with_segments(&self, body: &Map, messages: &List) -> Option<Map> {
        let Segmented { listed, opening: (own, count), segments } = self.segmented.as_ref()?;
        let opening = body.clone().with(listed.key, own);
        let must_rewrite =
            self.format.must_rewrite(&opening) || segments.iter().any(|it| it.must_rewrite);
        if !must_rewrite && *messages == self.read.messages {
            return Some(body.clone());
        }
        listed.write(opening, segments, messages, &self.read.messages[..*count])
    }
}
