//! Which subschemas a schema applies, and to what, with every `$ref` followed.

use std::collections::HashMap;
use std::{fmt, ptr};

use jsonschema::{Draft, Registry, uri};
use serde_json::Value;

const MAX_SUBSCHEMAS: usize = 10_000;
/// For the distinct patterns together.
const MAX_PATTERN_BYTES: usize = 16 << 10;
/// The steps that stand for one match of a pattern that backtracks.
const BACKTRACKING_STEPS: usize = 5_000;
/// How many entries of a list, such as an `enum`, make one step.
const ENTRIES_PER_STEP: usize = 16;
const BASE_URI: &str = "json-schema:///";

#[derive(Debug)]
pub(super) struct Outline {
    /// The first is the schema itself.
    pub(super) subschemas: Vec<Subschema>,
    pub(super) pattern_bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Subschema {
    /// Each with a position in [`Outline::subschemas`].
    pub(super) applies: Vec<(Target, usize)>,
    /// What it takes for one value, and for each of that value's keys.
    pub(super) steps: usize,
    pub(super) steps_per_key: usize,
    /// How many names and other entries its keywords list.
    pub(super) entries: usize,
    /// Whether more than one way leads to it.
    pub(super) is_shared: bool,
    /// Whether it goes through its subschemas again, to learn what they left unevaluated.
    pub(super) revisits: bool,
}

/// The parts of a value that a subschema may be applied to.
#[derive(Debug)]
pub(super) enum Target {
    Whole,
    /// The whole, through a `$ref`.
    Referred,
    Member(String),
    Members,
    Keys,
    Item(usize),
    Items,
}

impl Outline {
    /// An error completes "its schema ...".
    pub(super) fn of(schema: &Value) -> Result<Self, String> {
        let draft = Draft::default().detect(schema);
        let registry = Registry::new().add(BASE_URI, draft.create_resource_ref(schema));
        let registry = registry.and_then(|it| it.draft(draft).prepare()).map_err(invalid)?;
        let resolver = registry.resolver(uri::from_str(BASE_URI).map_err(invalid)?);
        let resolver = resolver.in_subresource(draft.create_resource_ref(schema));

        let (mut subschemas, mut patterns) = (vec![Subschema::default()], Patterns::default());
        let mut positions = HashMap::from([(ptr::from_ref(schema), 0)]);
        let mut pending = vec![(0, schema, resolver.map_err(invalid)?, draft)];
        while let Some((position, schema, resolver, draft)) = pending.pop() {
            let (mut applied, mut entries) = (Vec::new(), 0);
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                match (keyword.as_str(), value) {
                    ("$ref", Value::String(reference)) => {
                        let found = resolver.lookup(reference).map_err(invalid)?;
                        applied.push((Target::Referred, found.into_inner()));
                    }
                    // Where these lead depends on the way that led to them.
                    ("$dynamicRef" | "$recursiveRef", _) => {
                        return Err(format!("uses `{keyword}`, where only `$ref` is supported"));
                    }
                    ("pattern", Value::String(pattern)) => {
                        subschemas[position].steps += patterns.steps(pattern)?;
                    }
                    ("patternProperties", Value::Object(members)) => {
                        for pattern in members.keys() {
                            subschemas[position].steps_per_key += patterns.steps(pattern)?;
                        }
                    }
                    ("unevaluatedProperties" | "unevaluatedItems", _) => {
                        subschemas[position].revisits = true;
                    }
                    (_, Value::Array(list)) => entries += list.len(),
                    (_, Value::Object(map)) => entries += map.len(),
                    _ => {}
                }
                for (target, inner) in applied_by(keyword, value) {
                    let draft = draft.detect(inner);
                    let resolver = resolver.in_subresource(draft.create_resource_ref(inner));
                    applied.push((target, (inner, resolver.map_err(invalid)?, draft)));
                }
            }
            subschemas[position].entries = entries;
            subschemas[position].steps += 1 + entries / ENTRIES_PER_STEP;
            for (target, (inner, resolver, draft)) in applied {
                let fresh = subschemas.len();
                let inner_position = *positions.entry(ptr::from_ref(inner)).or_insert(fresh);
                if inner_position == fresh {
                    subschemas.push(Subschema::default());
                    pending.push((fresh, inner, resolver, draft));
                } else {
                    subschemas[inner_position].is_shared = true;
                }
                subschemas[position].applies.push((target, inner_position));
            }
            if subschemas.len() > MAX_SUBSCHEMAS {
                return Err(format!("has more than {MAX_SUBSCHEMAS} subschemas"));
            }
        }
        Ok(Self { subschemas, pattern_bytes: patterns.bytes })
    }
}

/// The subschemas under a keyword, in any draft.
fn applied_by<'a>(keyword: &str, value: &'a Value) -> Vec<(Target, &'a Value)> {
    let members = value.as_object().into_iter().flatten();
    let items = value.as_array().into_iter().flatten();
    match keyword {
        "not" | "if" | "then" | "else" => vec![(Target::Whole, value)],
        "allOf" | "anyOf" | "oneOf" => items.map(|it| (Target::Whole, it)).collect(),
        "dependentSchemas" | "dependencies" => members.map(|it| (Target::Whole, it.1)).collect(),
        "properties" => members.map(|(key, it)| (Target::Member(key.clone()), it)).collect(),
        "patternProperties" => members.map(|it| (Target::Members, it.1)).collect(),
        "additionalProperties" | "unevaluatedProperties" => vec![(Target::Members, value)],
        "propertyNames" => vec![(Target::Keys, value)],
        "items" | "prefixItems" if value.is_array() => {
            items.enumerate().map(|(index, it)| (Target::Item(index), it)).collect()
        }
        "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
            vec![(Target::Items, value)]
        }
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Patterns<'a> {
    steps: HashMap<&'a str, usize>,
    bytes: usize,
}

impl<'a> Patterns<'a> {
    /// What one match of `pattern` counts for.
    fn steps(&mut self, pattern: &'a str) -> Result<usize, String> {
        if let Some(steps) = self.steps.get(pattern) {
            return Ok(*steps);
        }
        self.bytes += pattern.len();
        if self.bytes > MAX_PATTERN_BYTES {
            return Err(format!("has more than {} KiB of patterns", MAX_PATTERN_BYTES >> 10));
        }
        // What `regex` can parse is matched without backtracking. With no room, it only parses.
        let parsed = regex::RegexBuilder::new(pattern).size_limit(0).build();
        let backtracks = matches!(parsed, Err(regex::Error::Syntax(_)));
        Ok(*self.steps.entry(pattern).or_insert(if backtracks { BACKTRACKING_STEPS } else { 1 }))
    }
}

pub(super) fn invalid(error: impl fmt::Display) -> String {
    format!("is not valid: {error}")
}
