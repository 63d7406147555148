//! The gateway's stream decoders.
//!
//! An input's first byte picks the API and the guards. Each line after it is an event: a byte that
//! picks one of that API's templates, a byte for its index, and its text. If that text is a JSON
//! object, its fields go into the event instead.

use std::sync::LazyLock;

use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, PluginManager, Scope};
use sse_stream::Sse;

use crate::caller::Caller;
use crate::json::{fields, items, merged, text};
use crate::review::{Review, Round};
use crate::wire::{APIS, Events, Progress, decode};

/// An editor takes this out of all text, and a guard denies the tool that has it as its name.
const SECRET: &str = "X";

/// `#` stands for the index, and `$` for the text.
const TEMPLATES: [&[&str]; 4] = [
    &[
        r#"{"choices":[{"index":#,"delta":{"content":$}}]}"#,
        r#"{"choices":[{"delta":{"reasoning_content":$,"annotations":[{"title":$}]}}]}"#,
        r#"{"choices":[{"delta":{"content":[{"type":"thinking","thinking":$},{"type":"text","text":$}]}}]}"#,
        r#"{"choices":[{"delta":{"tool_calls":[{"index":#,"id":"c","function":{"name":$}}]}}]}"#,
        r#"{"choices":[{"delta":{"tool_calls":[{"index":#,"function":{"arguments":$}}]}}]}"#,
        r#"{"choices":[{"delta":{"function_call":{"name":$}}}]}"#,
        r#"{"choices":[{"index":#,"delta":{},"finish_reason":$}]}"#,
        r#"{"choices":[],"usage":{"prompt_tokens":#}}"#,
        "[DONE]",
    ],
    &[
        r#"{"type":"response.created","response":{"id":"r"}}"#,
        r#"{"type":"response.output_item.added","output_index":#,"item":{"type":"message","content":[]}}"#,
        r#"{"type":"response.output_item.added","output_index":#,"item":{"type":"function_call","name":$}}"#,
        r#"{"type":"response.output_item.added","output_index":#,"item":{"type":$}}"#,
        r#"{"type":"response.output_text.delta","output_index":#,"delta":$}"#,
        r#"{"type":"response.output_text.delta","content_index":#,"delta":$}"#,
        r#"{"type":"response.output_item.done","output_index":#,"item":{"type":"message","content":[{"type":"output_text","text":$},{"type":"refusal","refusal":$}]}}"#,
        r#"{"type":"response.output_item.done","output_index":#,"item":{"type":"function_call","name":$}}"#,
        r#"{"type":"response.output_item.done","item":{"type":"reasoning","summary":[{"type":"summary_text","text":$}]}}"#,
        r#"{"type":"response.novel","output_index":#,"note":$}"#,
        r#"{"type":"response.completed","response":{"output":[{"type":"custom_tool_call","name":$}]}}"#,
        r#"{"type":"response.incomplete","response":{"output":[]}}"#,
    ],
    &[
        r#"{"type":"message_start","message":{"content":[]}}"#,
        r#"{"type":"message_start","message":{"content":[{"type":"tool_use","name":$,"input":{}}]}}"#,
        r#"{"type":"content_block_start","index":#,"content_block":{"type":"text","text":$}}"#,
        r#"{"type":"content_block_start","index":#,"content_block":{"type":"thinking","thinking":$}}"#,
        r#"{"type":"content_block_start","index":#,"content_block":{"type":"tool_use","name":$,"input":{}}}"#,
        r#"{"type":"content_block_start","index":#,"content_block":{"type":$}}"#,
        r#"{"type":"content_block_delta","index":#,"delta":{"type":"text_delta","text":$}}"#,
        r#"{"type":"content_block_delta","index":#,"delta":{"type":"thinking_delta","thinking":$}}"#,
        r#"{"type":"content_block_delta","index":#,"delta":{"type":"input_json_delta","partial_json":$}}"#,
        r#"{"type":"content_block_delta","index":#,"delta":{"type":"citations_delta","citation":{"title":$}}}"#,
        r#"{"type":"content_block_stop","index":#}"#,
        r#"{"type":"message_delta","delta":{"stop_reason":$}}"#,
        r#"{"type":"message_stop"}"#,
    ],
    &[
        r#"{"candidates":[{"index":#,"content":{"parts":[{"text":$}]}}]}"#,
        r#"{"candidates":[{"content":{"parts":[{"text":$,"thought":true}]}}]}"#,
        r#"{"candidates":[{"index":#,"content":{"parts":[{"functionCall":{"name":$}}]}}]}"#,
        r#"{"candidates":[{"content":{"parts":[{"executableCode":{"code":$}}]},"citations":[$]}]}"#,
        r#"{"candidates":[{"index":#,"finishReason":$}],"usageMetadata":{"promptTokenCount":#}}"#,
        r#"{"promptFeedback":{"blockReason":$}}"#,
        // Its streams have no closing event, so this stands for the end of one.
        "",
    ],
];

/// One that guards calls, one that also edits pieces, and one that also holds the whole answer.
static MANAGERS: LazyLock<[PluginManager; 3]> = LazyLock::new(|| {
    let calls = FunctionPlugin::new("guards").hook(|call: &BeforeTool| match call.tool_name() {
        SECRET => Verdict::deny("no"),
        _ => Verdict::allow(),
    });
    let pieces = calls.clone().hook(|it: &LlmChunk| it.set_text(it.text().replace(SECRET, "")));
    let whole = pieces.clone().hook(|_: &AfterLlm| Verdict::allow());
    [calls, pieces, whole].map(|plugin| {
        let manager = PluginManager::builder().without_config().build();
        manager.register(plugin).unwrap();
        manager
    })
});

/// No stream panics, gets a denied call to the client, or gets text past an editor.
pub fn stream(bytes: &[u8]) {
    let [first, bytes @ ..] = bytes else { return };
    let (api, guards) = (usize::from(*first) % 4, usize::from(*first) / 4 % 3);
    let caller =
        Caller { snapshot: MANAGERS[guards].snapshot(), scope: Scope::default(), platform: "", is_errand: false };
    let round = || {
        let call = caller.snapshot.admit_model(&caller.scope, Default::default()).unwrap();
        Review::new(caller.clone(), call, Round::default())
    };
    let (mut decoder, mut review, mut out) =
        (APIS[api].decoder(&Map::new()), round(), Events::default());
    let events = bytes.split(|byte| *byte == b'\n').map(|line| event(TEMPLATES[api], line));
    for event in events.chain([None]) {
        match decode(&mut *decoder, event.as_ref(), &mut review, &mut out) {
            Ok(Progress::More) => {}
            Ok(Progress::Done) if review.goes_on() => review = round(),
            Ok(_) => break,
            Err(refusal) => {
                decoder.interrupt(&refusal, &mut out);
                break;
            }
        }
    }
    let sent = String::from_utf8(out.into_bytes()).unwrap();
    let data = sent.lines().filter_map(|line| line.strip_prefix("data: "));
    for event in data.filter(|data| *data != "[DONE]").map(|data| data.parse::<Value>().unwrap()) {
        let (calls, texts) = read(api, &event);
        assert!(calls.iter().all(|call| call["name"] != SECRET), "{sent}");
        // The gateway's own notice names the tool.
        let own = |it: &&Value| text(it).replace("called 'X'", "");
        assert!(guards == 0 || !texts.iter().map(own).any(|it| it.contains(SECRET)), "{sent}");
    }
}

fn event(templates: &[&str], line: &[u8]) -> Option<Sse> {
    let [template, index, rest @ ..] = line else { return Some(Sse::default()) };
    let template = templates[usize::from(*template) % templates.len()];
    let said = Value::from(String::from_utf8_lossy(rest).into_owned());
    let data = template.replace('#', &(index % 3).to_string()).replace('$', &said.to_json());
    let data = match (data.parse::<Value>(), Value::from_slice(rest)) {
        _ if data.is_empty() => return None,
        (Ok(event), Ok(Value::Object(more))) => {
            Value::from(merged(fields(&event), &more)).to_json()
        }
        _ => data,
    };
    Some(Sse::default().data(data))
}

/// The calls and the texts that a client would find in an event.
fn read(api: usize, event: &Value) -> (Vec<&Value>, Vec<&Value>) {
    let (mut calls, mut texts) = (Vec::new(), Vec::new());
    match (APIS[api].name(), text(&event["type"]).as_str()) {
        ("openai", _) => {
            for delta in items(&event["choices"]).iter().map(|choice| &choice["delta"]) {
                calls.extend(items(&delta["tool_calls"]).iter().map(|call| &call["function"]));
                calls.push(&delta["function_call"]);
                texts.extend([&delta["content"], &delta["reasoning_content"]]);
                texts.extend(items(&delta["content"]).iter().map(|part| &part["text"]));
            }
        }
        ("gemini", _) => {
            for part in
                items(&event["candidates"]).iter().flat_map(|it| items(&it["content"]["parts"]))
            {
                calls.push(&part["functionCall"]);
                texts.push(&part["text"]);
            }
        }
        ("anthropic", "content_block_start" | "content_block_delta") => {
            calls.extend(
                [&event["content_block"]].into_iter().filter(|it| it["type"] == "tool_use"),
            );
            texts.extend(
                ["content_block", "delta"]
                    .iter()
                    .flat_map(|it| [&event[*it]["text"], &event[*it]["thinking"]]),
            );
        }
        ("responses", kind) if kind.contains(".output_") || kind.ends_with("completed") => {
            for item in items(&event["response"]["output"]).iter().chain([&event["item"]]) {
                calls.extend(
                    (item["type"] == "function_call" || item["type"] == "custom_tool_call")
                        .then_some(item),
                );
                let parts = items(&item["content"]).iter().chain(items(&item["summary"]));
                texts.extend(parts.flat_map(|part| [&part["text"], &part["refusal"]]));
            }
            texts.extend([&event["delta"], &event["text"]]);
        }
        _ => {}
    }
    (calls, texts)
}
