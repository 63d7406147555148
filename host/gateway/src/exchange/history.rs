//! Passes a request through the hooks that come before `before_llm`.
//!
//! A client sends its whole conversation each time, as it was before any edit. So editors and
//! guards judge all of it each time, and what the model has already answered fires as a replay.

use std::collections::HashMap;

use praisonai_host::payload::{AfterTool, BeforeLlm, BeforeToolDefinitions, MessageReceived};
use praisonai_host::{Denial, Scope, ToolError};
use praisonai_plugin_api::{Text, Value};

use crate::json::{fields, items, spelled, text};
use crate::review::Caller;
use crate::wire::parts;

/// Fires `message_received` for each user message, and `after_tool` for each tool result.
pub(super) fn review_messages(caller: &Caller, request: &mut BeforeLlm) -> Result<(), Denial> {
    let wants_users = caller.snapshot.has_hooks::<MessageReceived>();
    let wants_results = caller.snapshot.has_hooks::<AfterTool>();
    if !wants_users && !wants_results {
        return Ok(());
    }
    let messages = request.messages.clone();
    // An assistant's message at the very end is the start of its answer, not an earlier one.
    let but_last = &messages[..messages.len().saturating_sub(1)];
    let answered = but_last.iter().rposition(|message| message["role"] == "assistant");
    let replay = answered.map(|_| caller.replay());
    let mut calls = HashMap::new();
    for (position, message) in messages.iter().enumerate() {
        let scope = replay.as_ref().filter(|_| Some(position) < answered).unwrap_or(&caller.scope);
        let content = match message["role"].as_str() {
            Some("user") if wants_users => received(caller, scope, &message["content"])?,
            Some("tool") if wants_results => {
                let call = calls.get(text(&message["tool_call_id"])).copied();
                result(caller, scope, message, call.unwrap_or(Value::null()))
            }
            _ => {
                calls.extend(items(&message["tool_calls"]).iter().map(|it| (text(&it["id"]), it)));
                None
            }
        };
        if let Some(content) = content {
            let edited = fields(message).clone().with("content", content);
            request.messages.as_mut_slice()[position] = edited.into();
        }
    }
    Ok(())
}

/// Returns the new content, if there is any.
fn received(caller: &Caller, scope: &Scope, content: &Value) -> Result<Option<Value>, Denial> {
    let whole = parts::join(content, "\n");
    let (platform, sender) = (caller.platform.into(), caller.sender());
    let mut message = MessageReceived { platform, sender, content: whole.clone() };
    caller.snapshot.emit(scope, &mut message)?;
    Ok((message.content != whole).then(|| parts::split(content, "\n", &message.content)))
}

/// Returns the new content, if there is any. A result that is denied is withheld from the model.
/// Refusing the request instead would end the conversation, as each later one holds the result too.
fn result(caller: &Caller, scope: &Scope, message: &Value, call: &Value) -> Option<Value> {
    let (content, function) = (&message["content"], &call["function"]);
    let whole = parts::join(content, "\n");
    let input: Value = text(&function["arguments"]).parse().unwrap_or_default();
    let mut ran = AfterTool {
        tool_name: text(function.get("name").unwrap_or(&message["name"])).clone(),
        call_id: text(&message["tool_call_id"]).clone(),
        tool_input: fields(&input).clone(),
        tool_output: whole.clone().into(),
        is_error: message["is_error"].as_bool() == Some(true),
        ..Default::default()
    };
    if let Err(denial) = caller.snapshot.emit(scope, &mut ran) {
        return Some(ToolError::Withheld(denial).to_string().into());
    }
    let output = ran.added_context.iter().fold(spelled(&ran.tool_output), |output, added| {
        Text::from(format!("{output}\n\n{}", spelled(added)))
    });
    (output != whole).then(|| parts::split(content, "\n", &output))
}

/// Fires `before_tool_definitions`. If it is denied, no tool is offered.
pub(super) fn review_tools(caller: &Caller, request: &mut BeforeLlm) {
    if request.tools.is_empty() {
        return;
    }
    let tools = std::mem::take(&mut request.tools);
    let mut offer = BeforeToolDefinitions { model: request.model.clone(), tools };
    if caller.snapshot.emit(&caller.scope, &mut offer).is_ok() {
        request.tools = offer.tools;
    }
}
