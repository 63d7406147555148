//! The text in a message's parts.
//!
//! Plugins look for text in `content`, under `text`. Text that lies elsewhere, such as reasoning or
//! a document's, is *lifted* into a part of its own for them, and *lowered* to its place afterwards.

use praisonai_plugin_api::{List, Map, Text, Value};

use crate::json::{fields, items, object, text};

/// In a lifted part, the path of its text within the last ordinary part before it or, if there is
/// none, within the message.
const ORIGIN: &str = "lifted_from";
/// Where a message has text beside its content.
const MESSAGE_TEXTS: [&str; 4] = ["refusal", "reasoning", "reasoning_content", "reasoning_details"];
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

pub(crate) fn text_part(text: impl Into<Text>) -> Value {
    object! { "type": "text", "text": text.into() }.into()
}

/// Content in any of its forms, as a list of parts.
pub(crate) fn of(content: &Value) -> List {
    match content {
        Value::String(text) => [text_part(text)].into(),
        other => other.as_array().cloned().unwrap_or_default(),
    }
}

/// Takes the length of each lifted part's path from `room`, and gives nothing if that runs out.
pub(super) fn lift(message: &Value, room: &mut usize) -> Option<Value> {
    let has_beside = MESSAGE_TEXTS.iter().any(|key| !message[*key].is_null());
    let is_plain = |part: &Value| part["type"] == "text" && fields(part).len() == 2;
    if !has_beside && items(&message["content"]).iter().all(is_plain) {
        return Some(message.clone());
    }
    let (mut lifted, mut parts) = (fields(message).clone(), Vec::new());
    for (key, value) in lifted.iter_mut().filter(|(key, _)| MESSAGE_TEXTS.contains(&key.as_str())) {
        take_texts(value, true, &mut vec![key.into()], &mut parts, room)?;
    }
    let own = of(&message["content"]);
    for part in &own {
        let (mut part, position) = (part.clone(), parts.len());
        take_texts(&mut part, false, &mut Vec::new(), &mut parts, room)?;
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
    is_text: bool,
    path: &mut Vec<Value>,
    parts: &mut Vec<Value>,
    room: &mut usize,
) -> Option<()> {
    let mut descend = |step: Value, child: &mut Value, is_text| {
        path.push(step);
        take_texts(child, is_text, path, parts, room)?;
        path.pop().map(drop)
    };
    match value {
        Value::Array(list) => {
            let mut children = list.as_mut_slice().iter_mut().enumerate();
            children.try_for_each(|(index, item)| descend(index.into(), item, is_text))?;
        }
        Value::Object(map) => {
            let is_plain_source = map["type"] == "text";
            for (key, child) in map.iter_mut() {
                let is_text =
                    PART_TEXTS.contains(&key.as_str()) || is_plain_source && key == "data";
                descend(key.into(), child, is_text)?;
            }
        }
        Value::String(text) if is_text && !text.is_empty() && *path != ["text"] => {
            *room = room.checked_sub(path.len())?;
            let part = text_part(std::mem::take(text));
            parts.push(fields(&part).clone().with(ORIGIN, path.clone()).into());
        }
        _ => {}
    }
    Some(())
}

pub(super) fn lower(message: &Value) -> Value {
    let lifted = items(&message["content"]);
    if lifted.iter().all(|part| part.get(ORIGIN).is_none()) {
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
            Some(place) => *place = part["text"].clone(),
            // An editor has moved or removed what it came from.
            None => parts.push(text_part(text(&part["text"]))),
        }
    }
    let content = match &parts[..] {
        [] => Value::Null,
        [only] if *only == text_part(text(&only["text"])) => only["text"].clone(),
        _ => parts.into(),
    };
    fields(&message).clone().with("content", content).into()
}

fn child<'a>(parent: &'a mut Value, step: &Value) -> Option<&'a mut Value> {
    match parent {
        Value::Object(map) => map.get_mut(step.as_str()?),
        Value::Array(list) => list.as_mut_slice().get_mut(usize::try_from(step.as_u64()?).ok()?),
        _ => None,
    }
}

/// The texts of some parts as one, with `separator` between them.
pub(crate) fn join(content: &Value, separator: &str) -> Text {
    match &texts(items(content))[..] {
        [] => text(content).clone(),
        [only] => (*only).clone(),
        many => many.iter().map(|text| text.as_str()).collect::<Vec<_>>().join(separator).into(),
    }
}

/// `content` with `edited` in place of what [`join`] gave. Parts without text stay as they are.
pub(crate) fn split(content: &Value, separator: &str, edited: &Text) -> Value {
    let Some(parts) = content.as_array() else { return edited.into() };
    let old = texts(parts);
    if old.is_empty() {
        let added = (!edited.is_empty()).then(|| text_part(edited));
        return parts.iter().cloned().chain(added).collect::<List>().into();
    }
    let mut shares = share_out(&old, separator, edited).into_iter();
    let parts = parts.iter().map(|part| match part["text"].as_text().and_then(|_| shares.next()) {
        Some(share) => fields(part).clone().with("text", share).into(),
        None => part.clone(),
    });
    parts.collect::<List>().into()
}

fn texts(parts: &[Value]) -> Vec<&Text> {
    parts.iter().filter_map(|part| part["text"].as_text()).collect()
}

/// Gives each of the `old` texts its share of `edited`. Those at either end that are unchanged keep
/// theirs, and the first of the others gets what lies between.
fn share_out(old: &[&Text], separator: &str, edited: &str) -> Vec<String> {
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
pub(super) fn is_blank(part: &Value) -> bool {
    part["type"] == "text" && part["text"] == ""
}

/// A message with this role and content.
pub(super) fn message(role: &str, content: impl Into<Value>) -> Map {
    object! { "role": role, "content": content.into() }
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
