//! How a call's facts tell a hook about the other names of a tool call. The keys are part of the ABI.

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
