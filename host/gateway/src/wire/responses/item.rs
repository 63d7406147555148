//! Items, to and from the messages that plugins see.
//!
//! A reply's items become one message: what precedes its text, such as reasoning, as parts, then
//! its text, and then its calls. Each result is a `tool` message.

use foldhash::HashSet;
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::calls::{self, APPROVAL, CALL_TYPE};
use crate::json::{fields, items, merged, object, renamed, spelled, text, without};
use crate::parts::{self, item_in, item_part};

/// In a `system` message that came among the items, the role that it had.
pub(super) const IN_PLACE: &str = "in_place";
/// In a call, the id of its item. Its own id is the one that its result has.
const ITEM_ID: &str = "item_id";
/// In a `system` message with no content, the item that it stands for.
const SETTING: &str = "item";

/// A kind of call that the client runs.
struct Kind {
    /// The call's `type` for plugins and, for a built-in tool, its name.
    name: &'static str,
    item: &'static str,
    /// The item's field that has its arguments.
    field: &'static str,
}

const FUNCTION: Kind = Kind { name: "function", item: "function_call", field: "arguments" };
const KINDS: [Kind; 7] = [
    FUNCTION,
    Kind { name: "custom", item: "custom_tool_call", field: "input" },
    Kind { name: "local_shell", item: "local_shell_call", field: "action" },
    Kind { name: "shell", item: "shell_call", field: "action" },
    Kind { name: "apply_patch", item: "apply_patch_call", field: "operation" },
    Kind { name: APPROVAL, item: "mcp_approval_request", field: "arguments" },
    Kind { name: "computer", item: "computer_call", field: "action" },
];
/// A computer call has one of these, and plugins see the same one.
const ACTIONS: [&str; 2] = ["action", "actions"];

fn kind_of(item_type: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.item == item_type)
}

fn kind_named(name: &Value) -> &'static Kind {
    KINDS.iter().find(|kind| *name == kind.name).unwrap_or(&FUNCTION)
}

pub(super) fn is_call(item: &Value) -> bool {
    kind_of(text(&item["type"])).is_some()
}

/// Whether an item is no tool call, and still has the client make another request of the same run.
pub(super) fn is_interim(item: &Value) -> bool {
    match text(&item["type"]).as_str() {
        "compaction" => true,
        "tool_search_call" => item["execution"] == "client",
        _ => false,
    }
}

pub(super) fn is_message(item: &Value) -> bool {
    item["type"] == "message" || item["type"].is_null() && item.get("content").is_some()
}

/// Whether an item offers tools.
pub(super) fn has_tools(item: &Value) -> bool {
    item["type"] == "additional_tools" || item["type"] == "tool_search_output"
}

pub(super) fn as_call(item: &Value) -> Option<Map> {
    let kind = kind_of(text(&item["type"]))?;
    let own = &item[kind.field];
    let (name, arguments) = match kind.name {
        "function" | APPROVAL => (item["name"].clone(), spelled(own)),
        "custom" => (item["name"].clone(), spelled(&object! { "input": own }.into())),
        "computer" => {
            let actions = fields(item).iter().filter(|(key, _)| ACTIONS.contains(&key.as_str()));
            (kind.name.into(), spelled(&actions.collect::<Map>().into()))
        }
        name => (name.into(), spelled(own)),
    };
    let call = calls::call(item.get("call_id").unwrap_or(&item["id"]), name, arguments)
        .with("type", kind.name);
    let rest = without(fields(item), &["type", "call_id", "name", "actions", kind.field]);
    Some(merged(&call, &renamed(&rest, "id", ITEM_ID)))
}

pub(super) fn of_call(call: &Value) -> Map {
    let kind = kind_named(&call["type"]);
    let arguments = || calls::arguments(call).unwrap_or_default();
    let name = calls::name(call);
    let own = match kind.name {
        "function" | APPROVAL => {
            object! { "name": name, "arguments": &call["function"]["arguments"] }
        }
        "custom" => object! { "name": name, "input": spelled(&arguments()["input"]) },
        "computer" => arguments(),
        _ => Map::from([(kind.field, arguments())]),
    };
    let rest = renamed(&without(fields(call), &["id", "type", "function"]), ITEM_ID, "id");
    let item = merged(&object! { "type": kind.item }, &rest);
    merged(&item.with(if kind.name == APPROVAL { "id" } else { "call_id" }, calls::id(call)), &own)
}

pub(super) fn to_messages(input: &[Value]) -> Vec<Value> {
    let (mut messages, mut reply) = (Vec::new(), Reply::default());
    for item in input {
        if let Some(call) = as_call(item) {
            reply.calls.push(call);
            continue;
        }
        let other = as_other_message(item);
        if other.is_some() || reply.message.is_some() || !reply.calls.is_empty() {
            messages.extend(std::mem::take(&mut reply).into_message());
        }
        match other {
            Some(message) => messages.push(message.into()),
            None if is_message(item) => reply.message = Some(with_plain_parts(item, "output_text")),
            None => reply.parts.push(item_part(item)),
        }
    }
    messages.extend(reply.into_message());
    messages
}

#[derive(Default)]
struct Reply {
    parts: Vec<Value>,
    message: Option<Map>,
    calls: List,
}

impl Reply {
    fn into_message(self) -> Option<Value> {
        let Self { mut parts, message, calls } = self;
        if parts.is_empty() && message.is_none() && calls.is_empty() {
            return None;
        }
        let message = message.unwrap_or_default();
        let content = if parts.is_empty() {
            message["content"].clone()
        } else {
            parts.extend(parts::of(&message["content"]).iter().cloned());
            parts.into()
        };
        Some(merged(&message, &parts::reply(content, calls)).into())
    }
}

/// The message of an item that is not the model's.
fn as_other_message(item: &Value) -> Option<Map> {
    let kind = text(&item["type"]).as_str();
    if is_message(item) {
        return match item["role"].as_str() {
            Some("assistant") => None,
            Some(role @ ("system" | "developer")) => Some(
                with_plain_parts(item, "input_text").with("role", "system").with(IN_PLACE, role),
            ),
            _ => Some(with_plain_parts(item, "input_text")),
        };
    }
    if has_tools(item) || kind == "compaction_trigger" {
        return Some(
            parts::message("system", List::new()).with(IN_PLACE, "system").with(SETTING, item),
        );
    }
    match kind.strip_suffix("_output").map(kind_of) {
        Some(Some(kind)) => Some(as_result(item, kind)),
        Some(None) => Some(parts::message("user", [item_part(item)].to_vec())),
        None if item["role"] == "user" || kind == "mcp_approval_response" => {
            Some(parts::message("user", [item_part(item)].to_vec()))
        }
        None => None,
    }
}

fn as_result(item: &Value, kind: &Kind) -> Map {
    let content = match &item["output"] {
        screenshot @ Value::Object(_) => vec![item_part(screenshot)].into(),
        output => retyped(output, "input_text", "text"),
    };
    let id = item.get("call_id").unwrap_or(&item["id"]);
    let result = object! { "role": "tool", "tool_call_id": id, "content": content };
    let mut result =
        merged(&result, &without(fields(item), &["role", "type", "call_id", "output"]));
    if kind.name != FUNCTION.name {
        result.insert(CALL_TYPE, kind.name);
    }
    if item["status"] == "failed" {
        result.insert("is_error", true);
    }
    result
}

fn with_plain_parts(message: &Value, text_type: &str) -> Map {
    fields(message).clone().with("content", retyped(&message["content"], text_type, "text"))
}

/// Content whose parts of one type have another.
fn retyped(content: &Value, from: &str, to: &str) -> Value {
    let Some(parts) = content.as_array() else { return content.clone() };
    let retype = |part: &Value| match part["type"] == from {
        true => fields(part).clone().with("type", to).into(),
        false => part.clone(),
    };
    parts.iter().map(retype).collect::<List>().into()
}

pub(super) fn from_messages<'a>(messages: impl Iterator<Item = &'a Value> + Clone) -> Vec<Value> {
    // A computer call's result must be a screenshot. One that has words instead goes as a function's.
    let is_worded = |message: &&Value| {
        message[CALL_TYPE] == "computer" && item_in(&message["content"][0]).is_none()
    };
    let worded: HashSet<&Text> =
        messages.clone().filter(is_worded).map(|result| text(&result["tool_call_id"])).collect();
    let mut input = Vec::new();
    for message in messages {
        if let Some(item) = message.get(SETTING) {
            input.push(item.clone());
        } else if message["role"] == "tool" {
            let kind =
                if is_worded(&message) { &FUNCTION } else { kind_named(&message[CALL_TYPE]) };
            input.push(of_result(message, kind).into());
        } else {
            input.extend(of_message(message));
            input.extend(items(&message["tool_calls"]).iter().map(|call| {
                let id = text(&call["id"]);
                let arguments = || text(&call["function"]["arguments"]).clone();
                Value::from(match worded.contains(id) {
                    true => of_call(&calls::call(id, "computer", arguments()).into()),
                    false => of_call(call),
                })
            }));
        }
    }
    input
}

/// The items that a message's content stands for.
fn of_message(message: &Value) -> Vec<Value> {
    let content = &message["content"];
    let mut input: Vec<_> = items(content).iter().filter_map(item_in).cloned().collect();
    let content = match content.as_array() {
        Some(parts) => parts.iter().filter(|it| item_in(it).is_none()).collect::<List>().into(),
        None => content.clone(),
    };
    let is_reply = message["role"] == "assistant";
    let is_needless = match &content {
        Value::Array(parts) => parts.is_empty() && message.get("id").is_none(),
        other => other.is_null() || is_reply && *other == "",
    };
    if !is_needless {
        let content =
            retyped(&content, "text", if is_reply { "output_text" } else { "input_text" });
        let role = message.get(IN_PLACE).unwrap_or(&message["role"]);
        let item = without(fields(message), &["tool_calls", IN_PLACE]);
        input.push(item.with("role", role).with("content", content).into());
    }
    input
}

fn of_result(result: &Value, kind: &Kind) -> Map {
    let (content, is_error) = (&result["content"], result["is_error"].as_bool() == Some(true));
    let output = match kind.name {
        APPROVAL => {
            let refusal =
                object! { "type": "mcp_approval_response", "approve": false, "reason": content };
            return refusal.with("approval_request_id", &result["tool_call_id"]);
        }
        "shell" => {
            parts::of(content).iter().map(|it| shell_output(it, is_error)).collect::<List>().into()
        }
        _ => {
            item_in(&content[0]).cloned().unwrap_or_else(|| retyped(content, "text", "input_text"))
        }
    };
    let rest = without(fields(result), &["role", "tool_call_id", "content", "is_error", CALL_TYPE]);
    let mut item = merged(&object! { "type": format!("{}_output", kind.item) }, &rest);
    if rest["id"] != result["tool_call_id"] {
        item.insert("call_id", &result["tool_call_id"]);
    }
    if kind.name == "apply_patch" && rest["status"].is_null() {
        item.insert("status", if is_error { "failed" } else { "completed" });
    }
    if output.is_null() { item } else { item.with("output", output) }
}

/// A shell call's result lists the output of each command, and has no place for plain text.
fn shell_output(part: &Value, is_error: bool) -> Value {
    let Some(text) = part.get("text") else { return part.clone() };
    let outcome = object! { "type": "exit", "exit_code": u64::from(is_error) };
    object! { "stdout": text, "stderr": "", "outcome": outcome }.into()
}
