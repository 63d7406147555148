//! Gives a request one spelling. The API also takes `snake_case` keys, and one item for a list.

use praisonai_plugin_api::{List, Map, Value};

use crate::wire::check;

const PART_KEYS: [&str; 4] = ["text", "thought", "functionCall", "functionResponse"];

pub fn body(body: &Map, own_keys: &[&str]) -> Result<Map, String> {
    let mut body = camel_case(body, own_keys)?;
    if body["contents"].is_null() {
        return Err("`contents` must be a list.".into());
    }
    each(&mut body, "contents", content)?;
    if let Some(instruction) = body.get_mut("systemInstruction").filter(|it| !it.is_null()) {
        let spelled = content(instruction);
        *instruction = spelled.map_err(|fault| format!("In `systemInstruction`: {fault}"))?.into();
    }
    each(&mut body, "tools", |tool| {
        let mut tool = object(tool, "A tool", &["functionDeclarations"])?;
        each(&mut tool, "functionDeclarations", |it| object(it, "A function", &["name"]))?;
        Ok(tool)
    })?;
    Ok(body)
}

fn content(content: &Value) -> Result<Map, String> {
    let mut content = object(content, "A content", &["role", "parts"])?;
    each(&mut content, "parts", |part| {
        let part = object(part, "A part", &PART_KEYS)?;
        if !matches!(part["text"], Value::Null | Value::String(_)) {
            return Err("A part's `text` must be a string.".into());
        }
        let kinds = ["text", "functionCall", "functionResponse"].map(|key| &part[key]);
        if kinds.iter().filter(|kind| !kind.is_null()).count() > 1 {
            return Err("A part holds a text, a call or a response, and only one.".into());
        }
        for call in kinds[1..].iter().filter(|kind| !kind.is_null()) {
            check::object(call, "A call or a response", &["name", "args", "response", "parts"])?;
        }
        Ok(part)
    })?;
    Ok(content)
}

/// Makes a list of what lies under `key`, and spells each of its items.
fn each(
    parent: &mut Map,
    key: &str,
    spell: impl Fn(&Value) -> Result<Map, String>,
) -> Result<(), String> {
    let list = match &parent[key] {
        Value::Null => return Ok(()),
        Value::Array(list) => list,
        only => std::slice::from_ref(only),
    };
    let spelled = list
        .iter()
        .enumerate()
        .map(|(index, item)| spell(item).map_err(|fault| format!("In `{key}[{index}]`: {fault}")));
    let spelled = Value::from(spelled.collect::<Result<List, _>>()?);
    if spelled != parent[key] {
        parent.insert(key, spelled);
    }
    Ok(())
}

fn object(value: &Value, what: &str, keys: &[&str]) -> Result<Map, String> {
    camel_case(value.as_object().ok_or_else(|| format!("{what} must be a JSON object."))?, keys)
}

pub fn camel_case(object: &Map, keys: &[&str]) -> Result<Map, String> {
    let camel = |key: &str| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |camel, word| {
            let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
            camel + &initial.to_uppercase() + rest
        })
    };
    let spelled = match object.keys().any(|key| key.contains('_')) {
        true => object.iter().map(|(key, value)| (camel(key), value)).collect(),
        false => object.clone(),
    };
    if spelled.len() < object.len() {
        return Err("A key is there twice, once with an underscore.".into());
    }
    check::spelling(&spelled, keys).map(|()| spelled)
}
