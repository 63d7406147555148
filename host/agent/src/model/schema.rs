//! Repairs a tool's JSON Schema for providers, which refuse a whole request over one bad schema.
//!
//! The model may be shown a looser schema than the tool's. Arguments are checked against the tool's.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

/// Keywords whose value is a subschema.
const SUBSCHEMAS: [&str; 10] = [
    "items",
    "contains",
    "propertyNames",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value is a list of subschemas.
const LISTS: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
/// Keywords whose value is a map of subschemas.
const MAPS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const NUMBERS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// What OpenAI or Anthropic refuses at the top of a schema.
const NOT_AT_TOP: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];
/// The most alternatives and references that are followed from the top, which may form a cycle.
const MAX_BRANCHES: usize = 200;

type Keywords = Map<String, Value>;

/// The schema in draft 2020-12, with the slips of common generators put right. An error completes
/// "its schema ...".
pub(crate) fn modernised(mut schema: Value) -> Result<Value, String> {
    if schema.is_null() || schema == true {
        schema = json!({});
    }
    visit(&mut schema, &mut modernise)?;
    Ok(schema)
}

/// The schema as every provider takes it: an object with `properties`, and no alternatives at the
/// top. An error completes "its schema ...".
pub(super) fn for_providers(schema: Value) -> Result<Value, String> {
    let mut schema = modernised(schema)?;
    if let Some(reference) = remove_dangling(&mut schema.clone()) {
        return Err(format!("refers to {reference:?}, which it does not contain"));
    }
    let shape = Shape::of(&schema, &schema, &mut { MAX_BRANCHES });
    let (Some(shape), Some(top)) = (shape, schema.as_object_mut()) else {
        return Err("does not describe an object, which arguments always are".into());
    };
    top.retain(|keyword, _| !NOT_AT_TOP.contains(&keyword.as_str()));
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), shape.properties.into());
    if !shape.required.is_empty() {
        top.insert("required".into(), shape.required.into());
    }
    if !shape.choices.is_empty() {
        let own = top.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{own} Give {}.", shape.choices.join(", or "));
        top.insert("description".into(), description.trim().into());
    }
    Ok(schema)
}

/// Removes each `$ref` whose target is not in the schema, and returns one of them.
pub(super) fn remove_dangling(schema: &mut Value) -> Option<String> {
    let (root, mut removed) = (schema.clone(), None);
    let _ = visit(schema, &mut |keywords| {
        let reference = keywords.get("$ref").and_then(Value::as_str).unwrap_or_default();
        // Anchors and escaped pointers are left to the provider.
        let is_pointer = reference.starts_with("#/") && !reference.contains('%');
        let is_elsewhere = reference.contains("://") && root.get("$id").is_none();
        if is_elsewhere || is_pointer && root.pointer(&reference[1..]).is_none() {
            removed = Some(reference.to_owned());
            keywords.shift_remove("$ref");
        }
        Ok(())
    });
    removed
}

/// Calls `act` on a schema and then on each of its subschemas.
fn visit(
    schema: &mut Value,
    act: &mut impl FnMut(&mut Keywords) -> Result<(), String>,
) -> Result<(), String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(_) => return Ok(()),
        _ => return Err("has something else where a schema belongs".into()),
    };
    act(keywords)?;
    keywords.iter_mut().try_for_each(|(keyword, value)| match (keyword.as_str(), value) {
        (keyword, value) if SUBSCHEMAS.contains(&keyword) => visit(value, act),
        (keyword, Value::Array(list)) if LISTS.contains(&keyword) => {
            list.iter_mut().try_for_each(|it| visit(it, act))
        }
        (keyword, Value::Object(map)) if MAPS.contains(&keyword) => {
            map.values_mut().try_for_each(|it| visit(it, act))
        }
        _ => Ok(()),
    })
}

fn modernise(keywords: &mut Keywords) -> Result<(), String> {
    keywords.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("const" | "default", _) => true,
        // Go writes null for an empty list, PHP writes [] for an empty map, and draft 3 has
        // `required: true`.
        ("$schema", _) | (_, Value::Null) | ("required", Value::Bool(_)) => false,
        (keyword, Value::Array(list)) if list.is_empty() => {
            !LISTS.contains(&keyword) && !MAPS.contains(&keyword)
        }
        _ => true,
    });
    // Draft 4 makes a bound exclusive with a flag.
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if keywords.get(flag).is_some_and(Value::is_boolean)
            && keywords.shift_remove(flag) == Some(true.into())
            && let Some(bound) = keywords.shift_remove(bound)
        {
            keywords.insert(flag.into(), bound);
        }
    }
    // Draft 7 writes a tuple as a list of `items`.
    if keywords.get("items").is_some_and(Value::is_array) {
        let rest = keywords.shift_remove("additionalItems").unwrap_or_else(|| json!({}));
        let tuple = keywords.insert("items".into(), rest).filter(|it| *it != json!([]));
        keywords.extend(tuple.map(|tuple| ("prefixItems".to_owned(), tuple)));
    }
    // OpenAI and Gemini refuse an array without `items`.
    if types(keywords).any(|it| it == "array") && !keywords.contains_key("unevaluatedItems") {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    let is_valid = |(keyword, value): &(&String, &Value)| match keyword.as_str() {
        "type" => types(keywords).all(|it| TYPES.iter().any(|known| it == known)),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        "enum" | "examples" => value.is_array(),
        "description" | "title" | "pattern" | "format" | "$ref" => value.is_string(),
        keyword if NUMBERS.contains(&keyword) => value.is_number(),
        keyword if LISTS.contains(&keyword) => value.is_array(),
        keyword => !MAPS.contains(&keyword) || value.is_object(),
    };
    match keywords.iter().find(|entry| !is_valid(entry)) {
        Some((keyword, _)) => Err(format!("has a `{keyword}` that JSON Schema does not allow")),
        None => Ok(()),
    }
}

fn types(keywords: &Keywords) -> impl Iterator<Item = &Value> {
    let types = keywords.get("type").into_iter();
    types.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
}

/// The arguments that a schema describes, gathered from its alternatives and references.
#[derive(Default)]
struct Shape {
    properties: Keywords,
    required: Vec<Value>,
    /// The names that each alternative requires, in words.
    choices: Vec<String>,
}

impl Shape {
    /// There is none if no object fits the schema.
    fn of(schema: &Value, root: &Value, branches_left: &mut usize) -> Option<Self> {
        let Some(keywords) = schema.as_object().filter(|_| *branches_left > 0) else {
            return (*schema != false).then(Self::default);
        };
        *branches_left -= 1;
        if keywords.contains_key("type") && !types(keywords).any(|it| it == "object") {
            return None;
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let mut shape = Self::default();
        shape.add_properties(schema["properties"].as_object().cloned().unwrap_or_default());
        shape.add_required(list("required"));
        let referred = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        for part in list("allOf").chain(referred) {
            let part = Self::of(part, root, branches_left)?;
            shape.add_properties(part.properties);
            shape.add_required(&part.required);
            shape.choices.extend(part.choices);
        }
        for keyword in ["anyOf", "oneOf"].into_iter().filter(|it| keywords.contains_key(*it)) {
            let fitting = list(keyword).filter_map(|it| Self::of(it, root, branches_left));
            shape.add_alternatives(fitting.collect())?;
        }
        Some(shape)
    }

    fn add_alternatives(&mut self, alternatives: Vec<Self>) -> Option<()> {
        let required = alternatives.first()?.required.iter();
        let by_all =
            required.filter(|name| alternatives.iter().all(|it| it.required.contains(name)));
        self.add_required(by_all);
        let is_choice = alternatives.iter().all(|it| !it.required.is_empty())
            && alternatives
                .iter()
                .any(|it| it.required.iter().any(|it| !self.required.contains(it)));
        for alternative in alternatives {
            if is_choice {
                let names: Vec<_> = alternative.required.iter().map(Value::to_string).collect();
                self.choices.push(names.join(" and "));
            }
            self.add_properties(alternative.properties);
        }
        Some(())
    }

    /// A property that is described in two ways may be either.
    fn add_properties(&mut self, properties: Keywords) {
        for (name, schema) in properties {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            let ways = known["anyOf"].as_array();
            if *known != schema && !ways.is_some_and(|ways| ways.contains(&schema)) {
                *known = either(known.take(), schema);
            }
        }
    }

    fn add_required<'a>(&mut self, names: impl IntoIterator<Item = &'a Value>) {
        let mut seen: HashSet<_> = self.required.iter().cloned().collect();
        self.required.extend(names.into_iter().filter(|it| seen.insert((*it).clone())).cloned());
    }
}

fn either(mut known: Value, other: Value) -> Value {
    let is_bare = known.as_object().is_some_and(|keywords| keywords.len() == 1);
    match known.get_mut("anyOf").and_then(Value::as_array_mut).filter(|_| is_bare) {
        Some(ways) => {
            ways.push(other);
            known
        }
        None => json!({"anyOf": [known, other]}),
    }
}
