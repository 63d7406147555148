//! Python objects as the JSON that plugins see, and plugins' edits as Python objects again.

mod read;
mod restore;

use praisonai_plugin_api::{List, Map, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PyMapping, PyString};

pub(crate) use read::{text, to_value};

/// An object, and how plugins were shown it.
pub(crate) struct Seen<'py> {
    pub object: Bound<'py, PyAny>,
    pub value: Value,
}

impl<'py> Seen<'py> {
    pub(crate) fn new(object: Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(Self { value: to_value(&object)?, object })
    }

    /// A new `dict` with the entries of a mapping, so that the caller's own is never handed out.
    pub(crate) fn mapping(py: Python<'py>, mapping: Option<&Bound<'py, PyAny>>) -> PyResult<Self> {
        let dict = PyDict::new(py);
        if let Some(mapping) = mapping {
            dict.update(mapping.cast::<PyMapping>()?)?;
        }
        Self::new(dict.into_any())
    }

    /// Likewise a new `list`.
    pub(crate) fn sequence(py: Python<'py>, items: Option<&Bound<'py, PyAny>>) -> PyResult<Self> {
        Self::new(match items {
            Some(one) if one.is_instance_of::<PyString>() || one.is_instance_of::<PyDict>() => {
                let kind = one.get_type().name()?;
                return Err(PyTypeError::new_err(format!("expected a list, and got a {kind}")));
            }
            Some(items) => py.get_type::<PyList>().call1((items,))?,
            None => PyList::empty(py).into_any(),
        })
    }

    pub(crate) fn map(&self) -> Map {
        self.value.as_object().cloned().unwrap_or_default()
    }

    pub(crate) fn list(&self) -> List {
        self.value.as_array().cloned().unwrap_or_default()
    }

    /// The object with the plugins' edits. Each part that they left alone is the same object as before.
    pub(crate) fn edited(&self, edited: impl Into<Value>) -> PyResult<Py<PyAny>> {
        restore::restore(&self.object, &self.value, &edited.into()).map(Bound::unbind)
    }
}

/// A value as `json.loads` would give it.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match value.as_i64() {
            Some(integer) => integer.into_bound_py_any(py),
            None if number.as_str().contains(['.', 'e', 'E']) => {
                value.as_f64().into_bound_py_any(py)
            }
            None => py.get_type::<PyInt>().call1((number.as_str(),)),
        },
        Value::String(text) => text.as_str().into_bound_py_any(py),
        Value::Array(items) => {
            let items: PyResult<Vec<_>> = items.iter().map(|item| to_python(py, item)).collect();
            items?.into_bound_py_any(py)
        }
        Value::Object(map) => map_to_python(py, map).map(Bound::into_any),
    }
}

pub(crate) fn map_to_python<'py>(py: Python<'py>, map: &Map) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    map.iter().try_for_each(|(key, value)| dict.set_item(key.as_str(), to_python(py, value)?))?;
    Ok(dict)
}

/// `_objects.py`, which knows the types that JSON does not have.
fn objects(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: pyo3::sync::PyOnceLock<Py<PyModule>> = pyo3::sync::PyOnceLock::new();
    let import = || py.import("praisonai_native._objects").map(Bound::unbind);
    Ok(MODULE.get_or_try_init(py, import)?.bind(py))
}
