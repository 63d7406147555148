//! Rewrites a JSON Schema, with the same meaning, into a form that every client takes.
//!
//! The host does this, and not the SDK, so that it holds for libraries built with any SDK.

use praisonai_plugin_abi::MAX_DEPTH;
use praisonai_plugin_api::{Map, Value};

/// Keywords whose value is a subschema, or a list of them.
const APPLICATORS: [&str; 11] = [
    "items",
    "prefixItems",
    "contains",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value is a subschema, for which every client takes a boolean.
const SWITCHES: [&str; 3] = ["additionalProperties", "unevaluatedProperties", "unevaluatedItems"];
/// Keywords whose value is a map of subschemas.
const MAPS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

pub(crate) fn portable(schema: &Value) -> Value {
    let mut schema = schema.clone();
    rewrite(&mut schema, 0);
    schema
}

/// A schema that is deeper than the limit is refused when it is compiled.
fn rewrite(schema: &mut Value, depth: usize) {
    let inner = |schema: &mut Value| rewrite(schema, depth + 1);
    match schema {
        _ if depth > MAX_DEPTH => {}
        Value::Bool(true) => *schema = Map::new().into(),
        Value::Array(schemas) => schemas.as_mut_slice().iter_mut().for_each(inner),
        Value::Object(keywords) => {
            if keywords["format"].as_str().is_some_and(names_a_number_type) {
                keywords.remove("format");
            }
            // OpenAI and Gemini refuse an array without `items`, as a tuple's schema is.
            let lacks = |keyword| keywords.get(keyword).is_none();
            if lacks("items") && lacks("unevaluatedItems") && takes_arrays(&keywords["type"]) {
                keywords.insert("items", Map::new());
            }
            for (keyword, value) in keywords.iter_mut() {
                let is_among = |keywords: &[&str]| keywords.contains(&keyword.as_str());
                match value {
                    Value::Object(schemas) if is_among(&MAPS) => {
                        schemas.iter_mut().for_each(|(_, schema)| inner(schema));
                    }
                    Value::Object(_) if is_among(&SWITCHES) => inner(value),
                    _ if is_among(&APPLICATORS) => inner(value),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// JSON Schema has no such formats, so validators warn of them or refuse them.
fn names_a_number_type(format: &str) -> bool {
    let name = format.trim_end_matches(|it: char| it.is_ascii_digit());
    matches!(name, "int" | "uint" | "float" | "double")
}

fn takes_arrays(types: &Value) -> bool {
    *types == "array" || types.as_array().is_some_and(|types| types.iter().any(|it| *it == "array"))
}
