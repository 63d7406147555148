//! Parts and calls, to and from the shape that plugins see.

use praisonai_plugin_api::{List, Map, Text, Value};

use crate::calls::{self, MADE_UP_ID};
use crate::json::{fields, merged, object, renamed, spelled, without};
use crate::parts::{self, item_in, item_part};

pub(super) const SIGNATURE: &str = "thoughtSignature";

pub(super) fn is_call(part: &Value) -> bool {
    !part["functionCall"].is_null() || !part["function_call"].is_null()
}

pub(super) fn is_thought(part: &Value) -> bool {
    part["thought"].as_bool() == Some(true)
}

/// Separates the calls from the other parts. `new_id` names a call that has no id.
pub(super) fn read(parts: &[Value], mut new_id: impl FnMut() -> Text) -> (Vec<Value>, List) {
    let (others, calls) = calls::take(parts, |part| {
        let own = [&part["functionCall"], &part["function_call"]];
        let own = own.into_iter().find(|own| !own.is_null())?;
        let arguments = if own["args"].is_null() { "{}".into() } else { spelled(&own["args"]) };
        let call = match own["id"].as_text() {
            Some(id) => calls::call(id, &own["name"], arguments),
            None => calls::call(new_id(), &own["name"], arguments).with(MADE_UP_ID, true),
        };
        Some(merged(&call, &fields(part).iter().filter(|(key, _)| *key == SIGNATURE).collect()))
    });
    (others.iter().map(read_one).collect(), calls)
}

pub(super) fn read_one(part: &Value) -> Value {
    let own = fields(part);
    match part["text"] {
        Value::String(_) if is_thought(part) => {
            let thinking = renamed(&without(own, &["thought"]), "text", "thinking");
            thinking.with("type", "thinking").into()
        }
        Value::String(_) => merged(&object! { "type": "text" }, own).into(),
        _ => item_part(part),
    }
}

/// The reverse of [`read`]. A text that an edit has emptied is left out, as the API would refuse it.
pub(super) fn write(others: &[Value], calls: &[Value]) -> Vec<Value> {
    let is_empty = |part: &&Value| parts::is_blank(part) && parts::is_plain(part);
    let others = others.iter().filter(|part| !is_empty(part)).map(write_one);
    calls::put(others, calls, |call| {
        let id = call.get("id").filter(|_| call.get(MADE_UP_ID).is_none());
        let own: Map = id.map(|id| ("id", id)).into_iter().collect();
        let own = own.with("name", calls::name(call));
        let own = own.with("args", calls::arguments(call).unwrap_or_default());
        let signature = call.get(SIGNATURE).map(|signature| (SIGNATURE, signature));
        merged(&object! { "functionCall": own }, &signature.into_iter().collect())
    })
}

pub(super) fn write_one(part: &Value) -> Value {
    let own = without(fields(part), &["type"]);
    match item_in(part) {
        Some(item) => item.clone(),
        None if part["type"] == "thinking" => {
            renamed(&own, "thinking", "text").with("thought", true).into()
        }
        None => own.into(),
    }
}
