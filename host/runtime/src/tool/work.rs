//! Measures what it can take to check arguments against a schema, before that is tried.

use std::collections::BTreeMap;
use std::ptr;

use praisonai_plugin_api::{List, Map, Value};

use super::outline::{Outline, Target};

/// Room for the deepest JSON, with five subschemas to a level.
const MAX_DEPTH: usize = 512;
const MAX_STEPS: usize = 10_000_000;
/// Listing mismatches takes far more stack and memory for each step than judging does.
const MAX_EXPLAINED_DEPTH: usize = 128;
const MAX_EXPLAINED_STEPS: usize = 200_000;
/// How many more times `unevaluatedProperties` and its like may go through a subschema.
const REVISITS: usize = 2;
/// How many bytes, items or members of a value make one step.
const WIDTH_PER_STEP: usize = 256;
/// How many keys can be compared with a name in one step.
const KEYS_PER_STEP: usize = 32;

#[derive(Debug, thiserror::Error)]
pub(super) enum Excess {
    #[error(
        "checking them leads more than {MAX_DEPTH} subschemas deep; \
         look in the tool's schema for a loop or a long chain of `$ref`s"
    )]
    Depth,
    #[error(
        "checking them takes more than {MAX_STEPS} steps; send fewer values, \
         or simplify the tool's schema and its patterns"
    )]
    Steps,
}

/// The work if every way through the schema is taken, as it is to list mismatches. The verdict
/// alone takes less, since the validator then remembers what a `$ref` gave for a value.
#[derive(Clone, Copy)]
pub(super) struct Work {
    depth: usize,
    steps: usize,
    /// Those that lie behind no `$ref`, and so are never remembered.
    inline_steps: usize,
}

impl Work {
    pub(super) fn allows_explaining(self) -> bool {
        self.depth <= MAX_EXPLAINED_DEPTH && self.steps <= MAX_EXPLAINED_STEPS
    }
}

/// The size up to which no arguments can be too much work. If one way leads to each subschema, it
/// is applied at most once to each part of them, and they have fewer parts and keys than bytes.
pub(super) fn small_size(outline: &Outline) -> usize {
    let subschemas = &outline.subschemas;
    if subschemas.len() > MAX_DEPTH || subschemas.iter().any(|it| it.is_shared || it.revisits) {
        return 0;
    }
    let steps = subschemas.iter().map(|it| 1 + it.steps + it.steps_per_key + it.entries);
    MAX_STEPS / steps.sum::<usize>()
}

/// Fails if even the verdict is too much work.
pub(super) fn measure(outline: &Outline, arguments: &Value) -> Result<Work, Excess> {
    Walk { outline, known: BTreeMap::new(), steps: 0 }.visit(0, arguments, 0)
}

struct Walk<'a> {
    outline: &'a Outline,
    known: BTreeMap<(usize, *const Value), Work>,
    /// What the verdict takes.
    steps: usize,
}

impl Walk<'_> {
    fn visit(&mut self, position: usize, value: &Value, depth: usize) -> Result<Work, Excess> {
        let (subschema, key) =
            (&self.outline.subschemas[position], (position, ptr::from_ref(value)));
        let known = self.known.get(&key).copied();
        if depth + known.map_or(1, |work| work.depth) > MAX_DEPTH {
            return Err(Excess::Depth);
        }
        if let Some(work) = known {
            return Ok(work);
        }
        let items = value.as_array().unwrap_or(List::empty());
        let members = value.as_object().unwrap_or(Map::empty());
        let keys = members.len();
        let width = value.as_str().map_or(items.len() + keys, str::len);
        let steps = subschema.steps_per_key.saturating_mul(keys);
        let steps = steps.saturating_add(subschema.steps + width / WIDTH_PER_STEP);
        // Looking up a name goes through the keys.
        let steps = steps.saturating_add(subschema.entries.saturating_mul(keys) / KEYS_PER_STEP);
        let mut work = Work { depth: 1, steps: 0, inline_steps: 0 };
        self.spend(&mut work, steps)?;
        for (target, inner) in &subschema.applies {
            let mut apply = |part: &Value| {
                let inner = self.visit(*inner, part, depth + 1)?;
                let inline =
                    if matches!(target, Target::Referred) { 0 } else { inner.inline_steps };
                work.depth = work.depth.max(inner.depth + 1);
                work.steps = work.steps.saturating_add(inner.steps);
                work.inline_steps = work.inline_steps.saturating_add(inline);
                match target {
                    Target::Keys => self.spend(&mut work, inner.steps.saturating_mul(keys)),
                    _ if subschema.revisits => {
                        self.spend(&mut work, inline.saturating_mul(REVISITS))
                    }
                    _ => Ok(()),
                }
            };
            match target {
                Target::Whole | Target::Referred => apply(value),
                Target::Member(name) => value.get(name).map_or(Ok(()), apply),
                Target::Members => members.values().try_for_each(apply),
                // Null stands for each key, since neither has parts.
                Target::Keys => apply(&Value::Null),
                Target::Item(index) => items.get(*index).map_or(Ok(()), apply),
                Target::Items => items.iter().try_for_each(apply),
            }?;
        }
        if subschema.is_shared {
            self.known.insert(key, work);
        }
        Ok(work)
    }

    fn spend(&mut self, work: &mut Work, steps: usize) -> Result<(), Excess> {
        for count in [&mut self.steps, &mut work.steps, &mut work.inline_steps] {
            *count = count.saturating_add(steps);
        }
        if self.steps <= MAX_STEPS { Ok(()) } else { Err(Excess::Steps) }
    }
}
