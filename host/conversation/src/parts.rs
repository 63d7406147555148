//! The text in a message's parts.
//!
//! Plugins look for text in `content`, under `text`. Text that lies elsewhere, such as reasoning or
//! a document's, is *lifted* into a part of its own for them, and *lowered* to its place afterwards.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::json::{fields, items, object, spelled, text};

/// In a lifted part, the path of its text within the last ordinary part before it or, if there is
/// none, within the message.
const ORIGIN: &str = "lifted_from";
/// In a lifted part whose text came in base64, what stood before that, such as the start of a URL.
const BASE64_AFTER: &str = "base64_after";
/// Marks a lifted part whose text is an object, as JSON.
const AS_JSON: &str = "as_json";
/// Where a call that the provider runs has its arguments or its result. There, keys and numbers are
/// data too, and a key says what its value is.
const DATA_KEYS: [&str; 5] = ["input", "args", "arguments", "response", "structuredContent"];
/// A part whose type has one of these in it has text only under [`PART_TEXTS`]. In a part of any
/// other type, all that could be text is.
const KNOWN_PARTS: [&str; 8] =
    ["text", "thinking", "refusal", "image", "audio", "video", "file", "document"];
/// Where a message has text beside its content.
pub const MESSAGE_TEXTS: [&str; 4] =
    ["refusal", "reasoning", "reasoning_content", "reasoning_details"];
/// Where a part has text, at any depth.
const PART_TEXTS: [&str; 10] = [
    "text",
    "thinking",
    "refusal",
    "summary",
    "title",
    "context",
    "content",
    "cited_text",
    "stdout",
    "stderr",
];

/// The type of a part that wraps something which no message has a place for, and the key that it
/// lies under. All its strings count as text, but for labels and encoded data.
const ITEM: &str = "item";

/// Which strings of a value are text.
#[derive(Clone, Copy, PartialEq)]
enum Texts {
    /// Those under one of [`PART_TEXTS`].
    Named,
    /// The value itself, and those that are named.
    Itself,
    All,
}

/// A part that wraps something which no message has a place for.
pub fn item_part(item: impl Into<Value>) -> Value {
    object! { "type": ITEM, "item": item.into() }.into()
}

/// What [`item_part`] wrapped.
pub fn item_in(part: &Value) -> Option<&Value> {
    part.get(ITEM).filter(|_| part["type"] == ITEM)
}

/// Whether [`lift`] made this part.
pub fn is_lifted(part: &Value) -> bool {
    part.get(ORIGIN).is_some()
}

/// Whether a field is a label or encoded data, and so holds no text. `object` lies under `parent`.
pub fn is_opaque(parent: &str, object: &Map, key: &str) -> bool {
    let is_of_type = |types: &[&str]| types.iter().any(|it| object["type"] == *it);
    match key {
        "type" | "id" | "role" | "status" | "phase" | "mimeType" | "thoughtSignature" => true,
        "data" => {
            matches!(parent, "audio" | "inlineData" | "inline_data")
                || is_of_type(&["base64", "redacted_thinking", "reasoning.encrypted"])
        }
        "result" => is_of_type(&["image_generation_call"]),
        "image_url" | "file_data" => text(&object[key]).starts_with("data:"),
        _ => {
            key.starts_with("encrypted_")
                || ["_id", "_b64", "signature", "finish_reason"].iter().any(|it| key.ends_with(it))
        }
    }
}

/// A part with this text.
pub fn text_part(text: impl Into<Text>) -> Value {
    object! { "type": "text", "text": text.into() }.into()
}

/// Content in any of its forms, as a list of parts.
pub fn of(content: &Value) -> List {
    match content {
        Value::String(text) => [text_part(text)].into(),
        other => other.as_array().cloned().unwrap_or_default(),
    }
}

/// Takes the length of each lifted part's path from `room`, and gives nothing if that runs out.
pub fn lift(message: &Value, room: &mut usize) -> Option<Value> {
    let has_beside = MESSAGE_TEXTS.iter().any(|key| !message[*key].is_null());
    if !has_beside && items(&message["content"]).iter().all(is_plain) {
        return Some(message.clone());
    }
    let (mut lifted, mut parts) = (fields(message).clone(), Vec::new());
    for (key, value) in lifted.iter_mut().filter(|(key, _)| MESSAGE_TEXTS.contains(&key.as_str())) {
        take_texts(value, Texts::Itself, &mut vec![key.into()], &mut parts, room)?;
    }
    let own = of(&message["content"]);
    for part in &own {
        let (mut part, position) = (part.clone(), parts.len());
        let is_known = KNOWN_PARTS.iter().any(|word| text(&part["type"]).contains(word));
        let texts = if is_known { Texts::Named } else { Texts::All };
        take_texts(&mut part, texts, &mut Vec::new(), &mut parts, room)?;
        if !text(&part["signature"]).is_empty() {
            let lifted = parts[position..].iter_mut().filter_map(Value::as_object_mut);
            lifted.for_each(|lifted| drop(lifted.insert("signed", true)));
        }
        parts.insert(position, part);
    }
    Some(if parts.len() == own.len() {
        message.clone()
    } else {
        lifted.with("content", parts).into()
    })
}

fn take_texts(
    value: &mut Value,
    texts: Texts,
    path: &mut Vec<Value>,
    parts: &mut Vec<Value>,
    room: &mut usize,
) -> Option<()> {
    let parent = path.last().map(text).cloned().unwrap_or_default();
    match value {
        Value::Array(list) => {
            let mut children = list.as_mut_slice().iter_mut().enumerate();
            children.try_for_each(|(index, item)| {
                descend(index.into(), item, texts, path, parts, room)
            })?;
        }
        Value::Object(map) => {
            let object = map.clone();
            for (key, child) in map.iter_mut() {
                if let Some((before, decoded)) = text_file(&object, key) {
                    let path = [&path[..], &[key.into()]].concat();
                    *room = room.checked_sub(path.len())?;
                    let part = fields(&text_part(decoded)).clone().with(ORIGIN, path);
                    parts.push(part.with(BASE64_AFTER, before).into());
                    *child = "".into();
                    continue;
                }
                if texts == Texts::All
                    && DATA_KEYS.contains(&key.as_str())
                    && !fields(child).is_empty()
                {
                    let path = [&path[..], &[key.into()]].concat();
                    *room = room.checked_sub(path.len())?;
                    let part = fields(&text_part(spelled(child))).clone().with(ORIGIN, path);
                    parts.push(part.with(AS_JSON, true).into());
                    *child = "".into();
                    continue;
                }
                let texts = match key.as_str() {
                    "name" | "tool_name" | "cache_control" if path.len() < 2 => continue,
                    key if texts == Texts::All && is_opaque(&parent, &object, key) => continue,
                    _ if texts == Texts::All => Texts::All,
                    ITEM if object["type"] == ITEM => Texts::All,
                    "data" if object["type"] == "text" => Texts::Itself,
                    key if PART_TEXTS.contains(&key) => Texts::Itself,
                    _ => Texts::Named,
                };
                descend(key.into(), child, texts, path, parts, room)?;
            }
        }
        Value::String(text) if texts != Texts::Named && !text.is_empty() && *path != ["text"] => {
            *room = room.checked_sub(path.len())?;
            let part = text_part(std::mem::take(text));
            parts.push(fields(&part).clone().with(ORIGIN, path.clone()).into());
        }
        _ => {}
    }
    Some(())
}

fn descend(
    step: Value,
    child: &mut Value,
    texts: Texts,
    path: &mut Vec<Value>,
    parts: &mut Vec<Value>,
    room: &mut usize,
) -> Option<()> {
    path.push(step);
    take_texts(child, texts, path, parts, room)?;
    path.pop().map(drop)
}

/// If a field holds a text file in base64: what stands before that, and the text.
fn text_file<'a>(object: &'a Map, key: &str) -> Option<(&'a str, String)> {
    let field = object[key].as_str().filter(|_| matches!(key, "data" | "file_data" | "url"))?;
    let (media_type, start) = match field.strip_prefix("data:") {
        Some(url) => (url, field.find(";base64,")? + ";base64,".len()),
        None if object["type"] == "text" => return None,
        None => (
            ["mimeType", "mime_type", "media_type"].iter().find_map(|it| object[*it].as_str())?,
            0,
        ),
    };
    if !["text/", "application/json", "application/xml"].iter().any(|it| media_type.starts_with(it))
    {
        return None;
    }
    let (before, encoded) = field.split_at(start);
    let bytes = STANDARD.decode(encoded).or_else(|_| URL_SAFE.decode(encoded)).ok()?;
    Some((before, String::from_utf8(bytes).ok()?))
}

/// The reverse of [`lift`].
pub fn lower(message: &Value) -> Value {
    let lifted = items(&message["content"]);
    if !lifted.iter().any(is_lifted) {
        return message.clone();
    }
    let (mut message, mut parts) = (message.clone(), Vec::new());
    for part in lifted {
        let Some(path) = part.get(ORIGIN) else {
            parts.push(part.clone());
            continue;
        };
        let owner = parts.last_mut().unwrap_or(&mut message);
        match items(path).iter().try_fold(owner, child).filter(|place| **place == "") {
            // An edit may have left no JSON, as a word in place of a number does.
            Some(place) if part.get(AS_JSON).is_some() => {
                let parsed =
                    text(&part["text"]).parse().ok().filter(|it: &Value| it.as_object().is_some());
                *place = parsed.unwrap_or_else(|| object! { "text": &part["text"] }.into());
            }
            Some(place) => {
                let encode =
                    |before| format!("{before}{}", STANDARD.encode(text(&part["text"]).as_bytes()));
                *place = part[BASE64_AFTER]
                    .as_str()
                    .map_or_else(|| part["text"].clone(), |it| encode(it).into());
            }
            // An editor has moved or removed what it came from.
            None => parts.push(text_part(text(&part["text"]))),
        }
    }
    fields(&message).clone().with("content", content(parts)).into()
}

/// Some parts as content, in its simplest form.
pub fn content(parts: Vec<Value>) -> Value {
    match &parts[..] {
        [] => Value::Null,
        [only] if is_plain(only) && only["text"].as_text().is_some() => only["text"].clone(),
        _ => parts.into(),
    }
}

fn child<'a>(parent: &'a mut Value, step: &Value) -> Option<&'a mut Value> {
    match parent {
        Value::Object(map) => map.get_mut(step.as_str()?),
        Value::Array(list) => list.as_mut_slice().get_mut(usize::try_from(step.as_u64()?).ok()?),
        _ => None,
    }
}

/// The texts of a message's content, but for those that were lifted.
pub fn own_texts(message: &Value) -> impl Iterator<Item = &Text> {
    let content = &message["content"];
    let own = items(content).iter().filter(|part| !is_lifted(part));
    content.as_text().into_iter().chain(own.filter_map(|part| part["text"].as_text()))
}

/// The texts of some parts as one, with `separator` between them.
pub fn join(content: &Value, separator: &str) -> Text {
    content.as_text().cloned().unwrap_or_else(|| joined(&texts(items(content)), separator))
}

/// Some texts as one, with `separator` between them.
pub fn joined(texts: &[&Text], separator: &str) -> Text {
    match texts {
        [only] => (*only).clone(),
        many => many.iter().map(|text| text.as_str()).collect::<Vec<_>>().join(separator).into(),
    }
}

/// `content` with `edited` in place of what [`join`] gave. Parts without text stay as they are.
pub fn split(content: &Value, separator: &str, edited: &Text) -> Value {
    let Some(parts) = content.as_array() else { return edited.into() };
    let old = texts(parts);
    if old.is_empty() {
        let added = (!edited.is_empty()).then(|| text_part(edited));
        return parts.iter().cloned().chain(added).collect::<List>().into();
    }
    with_texts(content, share_out(&old, separator, edited).into_iter().map(Text::from))
}

/// `content` with these texts in place of its own, in order.
pub fn with_texts(content: &Value, texts: impl IntoIterator<Item = Text>) -> Value {
    let mut texts = texts.into_iter();
    let Some(parts) = content.as_array() else {
        return texts.next().map_or_else(|| content.clone(), Value::from);
    };
    let parts = parts.iter().map(|part| match part["text"].as_text().and_then(|_| texts.next()) {
        Some(text) => fields(part).clone().with("text", text).into(),
        None => part.clone(),
    });
    parts.collect::<List>().into()
}

fn texts(parts: &[Value]) -> Vec<&Text> {
    parts.iter().filter_map(|part| part["text"].as_text()).collect()
}

/// Gives each of the `old` texts its share of `edited`. Those at either end that are unchanged keep
/// theirs, and the first of the others gets what lies between.
pub fn share_out(old: &[&Text], separator: &str, edited: &str) -> Vec<String> {
    if !separator.is_empty() {
        let counts: Vec<_> = old.iter().map(|text| text.split(separator).count()).collect();
        let mut lines = edited.split(separator);
        if lines.clone().count() == counts.iter().sum::<usize>() {
            let share = |count| lines.by_ref().take(count).collect::<Vec<_>>().join(separator);
            return counts.into_iter().map(share).collect();
        }
    }
    let mut shares = vec![String::new(); old.len()];
    let (mut rest, mut first, mut last) = (edited, 0, old.len() - 1);
    while first < last
        && let Some(before) =
            rest.strip_suffix(&**old[last]).and_then(|it| it.strip_suffix(separator))
    {
        (shares[last], rest, last) = (old[last].to_string(), before, last - 1);
    }
    while first < last
        && let Some(after) =
            rest.strip_prefix(&**old[first]).and_then(|it| it.strip_prefix(separator))
    {
        (shares[first], rest, first) = (old[first].to_string(), after, first + 1);
    }
    shares[first] = rest.into();
    shares
}

/// Whether this is a text part that an edit has emptied, which Anthropic's API would refuse.
pub fn is_blank(part: &Value) -> bool {
    part["type"] == "text" && part["text"] == ""
}

/// Whether this is a text part with nothing else in it.
pub fn is_plain(part: &Value) -> bool {
    part["type"] == "text" && fields(part).len() == 2
}

/// A message with this role and content.
pub fn message(role: &str, content: impl Into<Value>) -> Map {
    object! { "role": role, "content": content.into() }
}

/// The assistant's message with this content and these calls.
pub fn reply(content: impl Into<Value>, calls: List) -> Map {
    let message = message("assistant", content);
    if calls.is_empty() { message } else { message.with("tool_calls", calls) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_stays_in_the_part_that_it_changed() {
        for (separator, edited, shares) in [
            ("", "one [x] three", ["one ", "[x] ", "three"]),
            ("", "all new", ["all new", "", ""]),
            ("\n", "[x] \ntwo \n[y]", ["[x] ", "two ", "[y]"]),
            ("\n", "one \ntwo \nthree\nfour", ["one ", "two ", "three\nfour"]),
        ] {
            let old = ["one ", "two ", "three"].map(Text::from);
            assert_eq!(share_out(&old.each_ref(), separator, edited), shares);
        }
    }
}
