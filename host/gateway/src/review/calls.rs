//! Passes the tool calls of an answer through `before_tool`.

use praisonai_host::payload::BeforeTool;
use praisonai_host::{Tool, ToolError};
use praisonai_plugin_api::{List, Map, Value};

use super::Caller;
use crate::json::{fields, may_repeat_keys, text};
use crate::refusal::Refusal;

/// Returns the calls that the client may run. `cut_short` says that the model ran out of tokens.
pub(super) fn admit(caller: &Caller, calls: &List, cut_short: bool) -> Result<List, Refusal> {
    if calls.is_empty() || !caller.snapshot.has_hooks::<BeforeTool>() {
        return Ok(calls.clone());
    }
    let mut admitted = List::new();
    for call in calls {
        match arguments(call) {
            Some(input) => admitted.push(admit_one(caller, call, input)?),
            None if !caller.snapshot.is_guarded::<BeforeTool>() => admitted.push(call),
            // The finish reason tells the client why the call is missing.
            None if cut_short => {}
            None => {
                let tool = text(&call["function"]["name"]);
                return Err(Refusal::bad_answer(format_args!(
                    "calls '{tool}' with arguments that are no JSON object, which guards can't judge"
                )));
            }
        }
    }
    Ok(admitted)
}

fn arguments(call: &Value) -> Option<Map> {
    call["function"]["name"].as_str()?;
    match text(&call["function"]["arguments"]).trim() {
        "" => Some(Map::new()),
        json => json.parse::<Value>().ok()?.as_object().cloned(),
    }
}

fn admit_one(caller: &Caller, call: &Value, input: Map) -> Result<Value, Refusal> {
    let function = fields(&call["function"]);
    // The client owns the tool, and answers arguments that miss its schema as it sees fit.
    let tool = Tool::new(text(&function["name"]), "", Value::Null);
    let id = text(&call["id"]).clone();
    let admitted = match caller.snapshot.admit_tool(&caller.scope, &tool, id, input.clone()) {
        Ok(admitted) => admitted,
        Err(ToolError::Denied(denial)) => return Err(denial.into()),
        Err(other) => return Err(Refusal::bad_answer(format_args!("has a faulty call: {other}"))),
    };
    if admitted.answer().is_some() {
        let message = format!(
            "Denied, because a plugin answered in place of tool '{}', which then must not run. \
             The gateway can't give that answer to a client that runs its own tools.",
            tool.name()
        );
        return Err(Refusal::new(axum::http::StatusCode::FORBIDDEN, "plugin_denied", message));
    }
    let passed = Value::from(admitted.hand_over());
    let json = text(&function["arguments"]).as_bytes();
    if *fields(&passed) == input && !may_repeat_keys(json, &passed) {
        return Ok(call.clone());
    }
    let function = function.clone().with("arguments", passed.to_json());
    Ok(fields(call).clone().with("function", function).into())
}
