//! Applies an editor's changes, within what its hook permits.

use praisonai_plugin_abi::{Edit, Operation};

use super::{FieldKind, HookSpec};
use crate::Value;

impl HookSpec {
    /// Applies one edit to the fields of this hook, or says why it is not permitted.
    #[doc(hidden)]
    #[inline]
    pub fn apply(&self, fields: &mut [Value], edit: &Edit) -> Result<(), String> {
        let position = edit.field as usize;
        let (Some(spec), Some(field)) = (self.fields.get(position), fields.get_mut(position))
        else {
            return Err("it changed a field that this host does not have; update the host".into());
        };
        if !spec.editable {
            return Err(format!("it changed `{}`, which an editor may only read", spec.name));
        }
        apply_to(field, spec.kind, edit).ok_or_else(|| {
            let path: String = edit.path.iter().map(|step| format!("[{step}]")).collect();
            format!(
                "its change to `{}{path}` does not fit; `{0}` is of type {}",
                spec.name,
                spec.kind.name()
            )
        })
    }
}

#[inline]
fn apply_to(field: &mut Value, kind: FieldKind, edit: &Edit) -> Option<()> {
    let value = edit.value.clone();
    match (edit.operation, edit.path.split_last()) {
        (Operation::PUSH, _) => descend(field, &edit.path)?.as_array_mut()?.push(value),
        (Operation::SET, None) if kind.accepts(&value) => *field = value,
        (Operation::SET, Some((last, way))) => match (descend(field, way)?, last) {
            (Value::Object(map), Value::String(key)) => match map.get_mut(key) {
                Some(old) => *old = value,
                None => drop(map.insert(key, value)),
            },
            (list, index) => *child(list, index)? = value,
        },
        (Operation::REMOVE, Some((last, way))) => match (descend(field, way)?, last) {
            (Value::Object(map), Value::String(key)) => drop(map.remove(key)),
            (list, index) => drop(list.as_array_mut()?.remove(as_index(index)?)?),
        },
        _ => return None,
    }
    Some(())
}

#[inline]
fn descend<'a>(value: &'a mut Value, path: &[Value]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, child)
}

fn child<'a>(parent: &'a mut Value, step: &Value) -> Option<&'a mut Value> {
    match parent {
        Value::Object(map) => map.get_mut(step.as_str()?),
        Value::Array(list) => list.as_mut_slice().get_mut(as_index(step)?),
        _ => None,
    }
}

fn as_index(step: &Value) -> Option<usize> {
    step.as_u64()?.try_into().ok()
}
