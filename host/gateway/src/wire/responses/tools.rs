//! A request's tools as one list, though they may lie in namespaces, and in items of its input.

use foldhash::HashMap;
use praisonai_plugin_api::{List, Map, Value};

use super::item::has_tools;
use crate::json::{fields, items, merged, object, text, without};

/// In a tool that is not in the body's own list, where it is: which list, counted from the body's
/// as 0, and then its namespace.
const LISTED_IN: &str = "listed_in";

pub fn read(body: &Map) -> List {
    let in_input = items(&body["input"]).iter().filter(|item| has_tools(item));
    let lists = [&body["tools"]].into_iter().chain(in_input.map(|item| &item["tools"]));
    let mut tools = List::new();
    for (number, list) in lists.enumerate() {
        for tool in items(list) {
            if tool["type"] == "namespace" {
                let place = format!("{number}/{}", text(&tool["name"]));
                tools.extend(
                    items(&tool["tools"]).iter().map(|it| plain(it).with(LISTED_IN, &place)),
                );
            } else if number > 0 {
                tools.push(plain(tool).with(LISTED_IN, number.to_string()));
            } else {
                tools.push(plain(tool));
            }
        }
    }
    tools
}

/// A function has no `type`, and a built-in tool has its type as its name.
fn plain(tool: &Value) -> Map {
    match tool.get("name") {
        _ if tool["type"] == "function" => without(fields(tool), &["type"]),
        Some(_) => fields(tool).clone(),
        None => fields(tool).clone().with("name", &tool["type"]),
    }
}

fn on_wire(tool: &Value) -> Value {
    let own = without(fields(tool), &[LISTED_IN]);
    match tool.get("type") {
        None => merged(&object! { "type": "function" }, &own),
        Some(kind) if *kind == tool["name"] && *kind != "custom" => without(&own, &["name"]),
        Some(_) => own,
    }
    .into()
}

pub fn write(body: &mut Map, tools: &[Value]) {
    let mut places = HashMap::<&str, Vec<Value>>::default();
    for tool in tools {
        places.entry(tool[LISTED_IN].as_str().unwrap_or("0")).or_default().push(on_wire(tool));
    }
    let mut list = |number: usize, old: &Value| -> List {
        let own = places.remove(number.to_string().as_str()).unwrap_or_default();
        let namespaces = items(old).iter().filter(|tool| tool["type"] == "namespace");
        let namespaces = namespaces.filter_map(|namespace| {
            let tools = places.remove(format!("{number}/{}", text(&namespace["name"])).as_str())?;
            Some(fields(namespace).clone().with("tools", tools).into())
        });
        own.into_iter().chain(namespaces).collect()
    };
    match list(0, &body["tools"]) {
        own if own.is_empty() => body.remove("tools"),
        own => body.insert("tools", own),
    };
    if let Some(Value::Array(input)) = body.get_mut("input") {
        let mut number = 0;
        let rewritten = input.iter().filter_map(|item| {
            if !has_tools(item) {
                return Some(item.clone());
            }
            number += 1;
            let tools = list(number, &item["tools"]);
            // The result of a search must stay, as its call does.
            let is_needed = !tools.is_empty() || item.get("call_id").is_some();
            is_needed.then(|| fields(item).clone().with("tools", tools).into())
        });
        *input = rewritten.collect();
    }
    if tools.is_empty() {
        body.remove("tool_choice");
    }
}
