//! How a call's facts tell a hook about the other names of a tool call. The keys are part of the ABI.

use praisonai_plugin_abi::{Reply, Status};

use crate::{List, Map, View};

pub fn of_views<'a>(views: impl Iterator<Item = &'a View>, has_parts: bool) -> Map {
    let views =
        views.map(|view| Map::from([("name", &view.name)]).with("input", view.input.clone()));
    Map::from([("views", List::from_iter(views))]).with("has_parts", has_parts)
}

pub(crate) fn views(facts: &Map) -> impl Iterator<Item = View> {
    facts["views"].as_array().into_iter().flatten().map(|view| {
        let name = view["name"].as_text().cloned().unwrap_or_default();
        View::new(name, view["input"].as_object().cloned().unwrap_or_default())
    })
}

pub(crate) fn has_parts(facts: &Map) -> bool {
    facts["has_parts"].as_bool() == Some(true)
}

/// Marks the reply of a hook that read neither the tool's name nor its arguments, so that the host
/// does not call it again under the call's other names.
#[cold]
pub(crate) fn for_every_name(facts: &Map, reply: Option<Reply>) -> Option<Reply> {
    if facts["views"].is_null() {
        return reply;
    }
    let mut reply = reply.unwrap_or_else(|| Reply::new(Status::PROCEED, ""));
    if matches!(reply.status, Status::PROCEED | Status::ASK | Status::APPROVE) {
        let details = reply.value.as_object().cloned().unwrap_or_default();
        reply.value = details.with("for_every_name", true).into();
    }
    Some(reply)
}

pub fn is_for_every_name(reply: &Reply) -> bool {
    reply.status != Status::ANSWER && reply.value["for_every_name"].as_bool() == Some(true)
}
