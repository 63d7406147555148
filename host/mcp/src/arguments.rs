//! Keeps a tool call's arguments from `rmcp`, which would round their numbers and copy them over
//! and over.

use axum::body::Bytes;
use praisonai_host::api::{JsonError, Map, Value};
use praisonai_host_base::surrogates::replace_lone_surrogates;

/// The arguments of a message, if it is a tool call.
#[derive(Clone)]
pub(super) struct Arguments(pub Result<Map, JsonError>);

/// Returns the rest of the message too. What is wrong with one is left for `rmcp` to say.
pub(super) fn take(json: Bytes) -> (Arguments, Bytes) {
    let mut message = match Value::from_slice(&json) {
        Ok(message) => message,
        Err(error) => return (Arguments(Err(error)), json),
    };
    match of_call(&mut message).map(std::mem::take) {
        Some(arguments) => (Arguments(Ok(arguments)), message.to_json().into()),
        None => (Arguments(Ok(Map::new())), replace_lone_surrogates(&json).into_owned().into()),
    }
}

fn of_call(message: &mut Value) -> Option<&mut Map> {
    let call = message.as_object_mut().filter(|it| it["method"] == "tools/call")?;
    call.get_mut("params")?.as_object_mut()?.get_mut("arguments")?.as_object_mut()
}
