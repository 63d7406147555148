//! No schema that a tool comes with can stall the host or overflow its stack.

use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, Scope};
use praisonai_tests::scratch::assert_mentions;

use crate::dispatch::manager;

/// Calls a tool whose one argument has this schema, which may refer to `defs` by position.
fn call(schema: Value, defs: Vec<Value>, argument: Value) -> Result<(), String> {
    let defs: Map = defs.into_iter().enumerate().map(|(at, def)| (at.to_string(), def)).collect();
    call_with(json!({ "properties": { "it": schema }, "$defs": defs }), argument)
}

fn call_with(schema: Value, argument: Value) -> Result<(), String> {
    let plugin =
        FunctionPlugin::new("odd").tool_with_schema("work", "", schema, |_, _| Ok(1.into()));
    let ran = manager([plugin]).call_tool(&Scope::default(), "work", Map::from([("it", argument)]));
    ran.map(drop).map_err(|error| error.to_string())
}

fn to(def: usize) -> Value {
    json!({ "$ref": format!("#/$defs/{def}") })
}

/// Definitions that each `link` to the next, and a last one.
fn chain(links: usize, link: impl Fn(Value) -> Value, last: Value) -> Vec<Value> {
    (1..=links).map(|next| link(to(next))).chain([last]).collect()
}

fn nest(levels: usize, core: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(core, |inner, _| wrap(inner))
}

fn deep(levels: usize, core: Value) -> Value {
    nest(levels, core, |inner| json!({ "a": inner }))
}

fn text() -> Value {
    json!({ "type": "string" })
}

#[test]
fn a_long_or_cyclic_chain_of_references_is_refused() {
    let descends = json!({ "type": "object", "properties": { "a": to(0) } });
    for defs in [
        chain(5000, |next| next, text()),
        chain(3, |next| next, to(0)),
        chain(30, |next| json!({ "anyOf": [next] }), descends),
    ] {
        let refusal = call(to(0), defs, deep(90, 1.into())).unwrap_err();
        assert_mentions(refusal, &["'work'", "512 subschemas deep", "`$ref`"]);
    }
}

#[test]
fn what_is_just_within_the_limits_fits_the_stack() {
    let links: [fn(Value) -> Value; 3] = [
        |next| json!({ "oneOf": [next] }),
        |next| json!({ "if": true, "then": next }),
        |next| json!({ "anyOf": [next], "unevaluatedProperties": false }),
    ];
    for (link, length) in links.into_iter().flat_map(|link| [(link, 62), (link, 254)]) {
        let defs = chain(length, link, json!({ "properties": { "a": text() } }));
        call(to(0), defs.clone(), deep(1, "a".into())).unwrap();
        let refusal = call(to(0), defs, deep(1, 1.into())).unwrap_err();
        assert!(!refusal.contains("subschemas deep"), "{refusal}");
    }
    let within = |inner| json!({ "items": inner });
    call(to(0), chain(100, |next| nest(90, next, within), text()), 1.into()).unwrap();
    call(to(0), chain(4900, within, text()), 1.into()).unwrap();
}

#[test]
fn ways_that_double_at_each_step_get_a_verdict() {
    for keyword in ["allOf", "anyOf"] {
        for closed in [true, false] {
            let twice =
                |next: Value| json!({ keyword: [next, next], "unevaluatedProperties": closed });
            let defs = chain(60, twice, json!({ "properties": { "a": text() } }));
            call(to(0), defs.clone(), deep(1, "a".into())).unwrap();
            assert_mentions(
                call(to(0), defs, deep(1, 1.into())).unwrap_err(),
                &["miss its schema"],
            );
        }
    }
}

#[test]
fn closing_each_level_is_refused_where_that_doubles_the_work() {
    let closed = |inner| json!({ "anyOf": [inner], "unevaluatedProperties": false });
    let member = |inner| json!({ "properties": { "a": inner } });
    let nested = |levels| call(nest(levels, member(text()), closed), vec![], deep(1, "a".into()));
    nested(5).unwrap();
    assert_mentions(nested(45).unwrap_err(), &["steps"]);

    let recursive = |core| call(to(0), vec![closed(member(to(0)))], deep(30, core));
    recursive(json!({})).unwrap();
    recursive(json!({ "b": 1 })).unwrap_err();
}

#[test]
fn a_recursive_type_takes_the_deepest_arguments() {
    let variant = json!({ "type": "object", "properties": { "a": to(0) } });
    let defs = vec![json!({ "anyOf": [variant, variant, text()] })];
    call(to(0), defs.clone(), deep(98, "a".into())).unwrap();
    let missed = |levels| call(to(0), defs.clone(), deep(levels, 1.into())).unwrap_err();
    assert_mentions(missed(2), &["`it`", "anyOf"]);
    assert_mentions(missed(40), &["miss its schema"]);
}

#[test]
fn references_by_id_and_anchor_are_followed() {
    let node =
        json!({ "$id": "Node", "type": "object", "properties": { "a": { "$ref": "Node" } } });
    let anchored =
        json!({ "$anchor": "n", "type": "object", "properties": { "a": { "$ref": "#n" } } });
    for schema in [
        json!({ "properties": { "it": node } }),
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "properties": { "it": node } }),
        json!({ "$id": "Node", "type": "object", "additionalProperties": { "$ref": "Node" } }),
        json!({ "$id": "urn:work", "properties": { "it": anchored } }),
    ] {
        call_with(schema.clone(), deep(2, json!({}))).unwrap();
        assert_mentions(call_with(schema, deep(2, 1.into())).unwrap_err(), &["`it/a/a`"]);
    }
}

#[test]
fn patterns_may_look_ahead_but_not_for_long() {
    let pattern = |pattern: &str| json!({ "pattern": pattern });
    let address = pattern(r"^(?!\.)(?!.*\.\.)[\w.]+@[a-z.]+$");
    call(address.clone(), vec![], "a.b@c.d".into()).unwrap();
    assert_mentions(call(address, vec![], "a..b@c.d".into()).unwrap_err(), &["does not match"]);

    let (costly, subject) = (pattern(r"^(a|a?)+\1(?=b)"), Value::from("a".repeat(40)));
    assert_mentions(call(costly.clone(), vec![], subject.clone()).unwrap_err(), &["backtrack"]);
    let many = call(json!({ "items": costly }), vec![], vec![subject.clone(); 3000].into());
    assert_mentions(many.unwrap_err(), &["steps", "patterns"]);
    let keys: Map = (0..3000).map(|key| (key.to_string(), 1)).collect();
    let many = call(json!({ "propertyNames": costly }), vec![], keys.into());
    assert_mentions(many.unwrap_err(), &["steps", "patterns"]);
    call(json!({ "items": pattern("^(a+)+$") }), vec![], vec![subject; 3000].into()).unwrap();
}

#[test]
fn a_schema_over_a_limit_is_refused_with_its_plugins_name() {
    let patterns = |count| {
        let patterns =
            (0..count).map(|at| json!({ "pattern": format!(r"(\p{{L}}|x{at}){{150}}y") }));
        json!({ "allOf": patterns.collect::<Vec<_>>() })
    };
    for (schema, cause) in [
        (json!({ "description": "x".repeat(1 << 20) }), "larger than 1 MiB"),
        (json!({ "allOf": vec![true; 10_000] }), "10000 subschemas"),
        (patterns(2000), "16 KiB of patterns"),
        (patterns(500), "not valid"),
        (json!({ "$dynamicRef": "#" }), "`$dynamicRef`"),
        (to(7), "not valid"),
    ] {
        let refusal = call(schema, vec![], "a".into()).unwrap_err();
        assert_mentions(refusal, &["'work'", "its own schema", cause, "plugin 'odd'"]);
    }
}
