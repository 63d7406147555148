//! Applies the plugins' edits to a copy of an object, and keeps all that they left alone.

use foldhash::HashMap;
use praisonai_plugin_api::{List, Map, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::read::Shape;
use super::{to_python, to_value};

/// `original`, which plugins were shown as `seen`, as they have edited it.
pub(super) fn restore<'py>(
    original: &Bound<'py, PyAny>,
    seen: &Value,
    edited: &Value,
) -> PyResult<Bound<'py, PyAny>> {
    if seen == edited {
        return Ok(original.clone());
    }
    let py = original.py();
    let plain = match (seen, edited) {
        (Value::Object(seen), Value::Object(map)) => match Shape::of(original)? {
            Shape::Dict(dict) => entries(&dict, seen, map)?.into_any(),
            _ => to_python(py, edited)?,
        },
        (Value::Array(seen), Value::Array(list)) => match Shape::of(original)? {
            Shape::Items(tuple) if tuple.len() == seen.len() => {
                items(&tuple, seen, list)?.into_any()
            }
            _ => to_python(py, edited)?,
        },
        _ if seen.type_name() == edited.type_name() => to_python(py, edited)?,
        // A notice in place of a record, say. The old type has no form for it.
        _ => return to_python(py, edited),
    };
    match plain.get_type().is(original.get_type()) {
        true => Ok(plain),
        false => super::objects(py)?.call_method1("rebuild", (original, plain)),
    }
}

fn entries<'py>(
    dict: &Bound<'py, PyDict>,
    seen: &Map,
    edited: &Map,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, seen) = (dict.py(), HashMap::from_iter(seen.iter()));
    let by_text = dict.iter().map(|entry| Ok((to_value(&entry.0)?.to_text(), entry)));
    let originals: HashMap<_, _> = by_text.collect::<PyResult<_>>()?;
    let restored = PyDict::new(py);
    for (key, value) in edited.iter() {
        match originals.get(key).zip(seen.get(key)) {
            Some(((key, original), seen)) => {
                restored.set_item(key, restore(original, seen, value)?)
            }
            None => restored.set_item(key.as_str(), to_python(py, value)?),
        }?;
    }
    Ok(restored)
}

fn items<'py>(
    tuple: &Bound<'py, PyTuple>,
    seen: &List,
    edited: &List,
) -> PyResult<Bound<'py, PyList>> {
    let restored = edited.iter().zip(origins(seen, edited)).map(|(item, origin)| match origin {
        Some(at) => restore(&tuple.get_item(at)?, &seen[at], item),
        None => to_python(tuple.py(), item),
    });
    PyList::new(tuple.py(), restored.collect::<PyResult<Vec<_>>>()?)
}

/// For each edited item, the position of the one that it came from, if any. Editors insert and
/// remove messages, so an item may have moved.
fn origins(seen: &[Value], edited: &[Value]) -> Vec<Option<usize>> {
    let has_stayed = |at: usize| seen.len() == edited.len() && seen[at] == edited[at];
    let mut origins = Vec::from_iter((0..edited.len()).map(|at| has_stayed(at).then_some(at)));
    let mut unclaimed = HashMap::<&Value, Vec<usize>>::default();
    for at in (0..seen.len()).rev().filter(|at| origins.get(*at).is_none_or(Option::is_none)) {
        unclaimed.entry(&seen[at]).or_default().push(at);
    }
    for (origin, item) in origins.iter_mut().zip(edited).filter(|(origin, _)| origin.is_none()) {
        *origin = unclaimed.get_mut(item).and_then(Vec::pop);
    }
    // What is left was edited. It is paired from the end, since a new message mostly comes first.
    let mut rest = Vec::from_iter(unclaimed.into_values().flatten());
    rest.sort_unstable();
    origins.iter_mut().rev().filter(|origin| origin.is_none()).for_each(|it| *it = rest.pop());
    origins
}
