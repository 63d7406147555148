//! An editor's changes, against a model that has no sharing and no shortcuts.

use praisonai_host::api::events::{FieldKind, HOOKS, HookSpec};
use praisonai_plugin_abi::{Edit, Operation, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

#[derive(Clone, Debug, PartialEq)]
enum Model {
    Number(i64),
    Text(&'static str),
    List(Vec<Model>),
    /// In the order of insertion.
    Map(Vec<(&'static str, Model)>),
}

impl Model {
    fn value(&self) -> Value {
        match self {
            Self::Number(number) => (*number).into(),
            Self::Text(text) => (*text).into(),
            Self::List(items) => Value::Array(items.iter().map(Self::value).collect()),
            Self::Map(entries) => {
                Value::Object(entries.iter().map(|(key, item)| (*key, item.value())).collect())
            }
        }
    }

    fn fits(&self, kind: FieldKind) -> bool {
        matches!(
            (self, kind),
            (_, FieldKind::Any)
                | (Self::Number(0..), FieldKind::Count)
                | (Self::Number(_), FieldKind::Number)
                | (Self::Text(_), FieldKind::String)
                | (Self::List(_), FieldKind::Array)
                | (Self::Map(_), FieldKind::Object)
        )
    }

    /// A changed copy, or `None` if the change does not fit.
    fn changed(&self, operation: Operation, path: &[Self], new: &Self) -> Option<Self> {
        let mut copy = self.clone();
        match (&mut copy, path, operation) {
            (copy, [], Operation::SET) => *copy = new.clone(),
            (Self::List(items), [], Operation::PUSH) => items.push(new.clone()),
            (Self::List(items), [Self::Number(index), rest @ ..], _) => {
                let index = usize::try_from(*index).ok().filter(|index| *index < items.len())?;
                match (rest, operation) {
                    ([], Operation::REMOVE) => drop(items.remove(index)),
                    _ => items[index] = items[index].changed(operation, rest, new)?,
                }
            }
            (Self::Map(entries), [Self::Text(key), rest @ ..], _) => {
                match (entries.iter().position(|(name, _)| name == key), rest, operation) {
                    (_, [], Operation::REMOVE) => entries.retain(|(name, _)| name != key),
                    (None, [], Operation::SET) => entries.push((key, new.clone())),
                    (at, ..) => entries[at?].1 = entries[at?].1.changed(operation, rest, new)?,
                }
            }
            _ => return None,
        }
        Some(copy)
    }
}

/// Keys and indices are few, so that a random path often leads somewhere.
fn step() -> impl Strategy<Value = Model> {
    prop_oneof![
        (-1..3_i64).prop_map(Model::Number),
        select(&["a", "b", "0"][..]).prop_map(Model::Text)
    ]
}

fn model() -> impl Strategy<Value = Model> {
    step().prop_recursive(3, 24, 3, |inner| {
        let map = (Just(["a", "b"]).prop_shuffle(), vec(inner.clone(), 0..3))
            .prop_map(|(keys, items)| Model::Map(keys.into_iter().zip(items).collect()));
        prop_oneof![vec(inner, 0..4).prop_map(Model::List), map]
    })
}

fn json(fields: &[Value]) -> Vec<String> {
    fields.iter().map(Value::to_json).collect()
}

#[test]
fn an_edit_changes_what_the_model_says_and_a_refused_one_changes_nothing() {
    let hooks = HOOKS.iter().chain([&HookSpec::CUSTOM]);
    let hooks = hooks.filter(|hook| hook.fields.iter().any(|field| field.editable));
    // The last operation is one that this host does not know.
    let edit = (any::<Index>(), (0..4_u8).prop_map(Operation), vec(step(), 0..3), model());
    let cases = (select(Vec::from_iter(hooks)), vec(model(), 12), vec(edit, 60));
    let applied = [(); 4].map(|()| std::cell::Cell::new(0));
    let config = ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let checked = TestRunner::new(config).run(&cases, |(hook, mut models, edits)| {
        models.resize(hook.fields.len(), Model::Number(0));
        let values = |models: &[Model]| models.iter().map(Model::value).collect::<Vec<_>>();
        let mut fields = values(&models);
        for (field, operation, path, new) in edits {
            let at = field.index(models.len() + 1);
            let replaces = operation == Operation::SET && path.is_empty();
            let spec =
                hook.fields.get(at).filter(|it| it.editable && (!replaces || new.fits(it.kind)));
            let expected = spec.and_then(|_| models[at].changed(operation, &path, &new));
            let (shared, before) = (fields.clone(), json(&fields));

            let edit = Edit {
                field: at as u32,
                operation,
                path: values(&path).into(),
                value: new.value(),
            };
            prop_assert_eq!(hook.apply(&mut fields, &edit).is_ok(), expected.is_some());
            if let Some(expected) = expected {
                models[at] = expected;
                applied[usize::from(operation.0)].update(|count| count + 1);
            }
            prop_assert_eq!(json(&fields), json(&values(&models)));
            prop_assert_eq!(json(&shared), before, "a clone must not change");
        }
        Ok(())
    });
    checked.unwrap();
    assert!(applied[..3].iter().all(|count| count.get() > 100), "too few applied: {applied:?}");
}
