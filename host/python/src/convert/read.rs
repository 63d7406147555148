//! Reads any Python object as a value.

use praisonai_plugin_abi::MAX_DEPTH;
use praisonai_plugin_api::{Map, Text, Value};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::errors::LimitError;

/// A list may hold the same object many times over, so its own size says nothing of these.
const MAX_BYTES: usize = 256 << 20;
const MAX_PARTS: usize = 4 << 20;
/// Stands for an object within itself.
const CYCLE: &str = "<cycle>";

/// How plugins see an object.
#[inline]
pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Reader { bytes: 0, parts: 0 }.read(object, None)
}

/// A string, with the replacement character for each lone surrogate.
#[inline]
pub(crate) fn text(string: &Bound<'_, PyString>) -> PyResult<Text> {
    string.to_str().map(Text::from).or_else(|_| {
        let encode = string.py().get_type::<PyString>().getattr("encode")?;
        let bytes = encode.call1((string, "utf-16-le", "surrogatepass"))?;
        let (units, _) = bytes.cast::<PyBytes>()?.as_bytes().as_chunks();
        let units = Vec::from_iter(units.iter().copied().map(u16::from_le_bytes));
        Ok(String::from_utf16_lossy(&units).into())
    })
}

/// A container that is being read, and those around it.
struct Ancestor<'a> {
    address: usize,
    depth: usize,
    parent: Option<&'a Ancestor<'a>>,
}

struct Reader {
    bytes: usize,
    parts: usize,
}

impl Reader {
    fn read(
        &mut self,
        object: &Bound<'_, PyAny>,
        parent: Option<&Ancestor<'_>>,
    ) -> PyResult<Value> {
        if let Some(value) = scalar(object)? {
            self.spend(value.as_str().or(value.as_number().map(|it| it.as_str())).unwrap_or(""))?;
            return Ok(value);
        }
        self.spend("")?;
        let address = object.as_ptr().addr();
        if std::iter::successors(parent, |it| it.parent).any(|it| it.address == address) {
            return Ok(CYCLE.into());
        }
        let depth = parent.map_or(1, |parent| parent.depth + 1);
        if depth > MAX_DEPTH {
            return Err(refusal(format!("is nested deeper than {MAX_DEPTH} levels")));
        }
        let this = Some(&Ancestor { address, depth, parent });
        match Shape::of(object)? {
            Shape::Dict(dict) => self.read_dict(&dict, this),
            Shape::Items(items) => {
                let mut values = Vec::with_capacity(items.len());
                for item in items.iter_borrowed() {
                    values.push(self.read(&item, this)?);
                }
                Ok(values.into())
            }
            Shape::Other(view) => self.read(&view, this),
        }
    }

    fn read_dict(
        &mut self,
        dict: &Bound<'_, PyDict>,
        this: Option<&Ancestor<'_>>,
    ) -> PyResult<Value> {
        let mut entries = Vec::with_capacity(dict.len());
        for (key, value) in dict {
            let key = self.read(&key, this)?.to_text();
            entries.push((key, self.read(&value, this)?));
        }
        let count = entries.len();
        match Map::from_iter(entries) {
            map if map.len() == count => Ok(map.into()),
            // A guard would see only one of their values.
            _ => Err(refusal("has two keys that are the same as text, such as 1 and '1'".into())),
        }
    }

    fn spend(&mut self, text: &str) -> PyResult<()> {
        (self.bytes, self.parts) = (self.bytes + text.len(), self.parts + 1);
        if self.bytes > MAX_BYTES {
            return Err(refusal(format!("is larger than {} MiB", MAX_BYTES >> 20)));
        }
        if self.parts > MAX_PARTS {
            return Err(refusal(format!("has more than {MAX_PARTS} parts")));
        }
        Ok(())
    }
}

#[cold]
fn refusal(fault: String) -> PyErr {
    LimitError::new_err(format!("Plugins can't be shown a value that {fault}."))
}

#[inline]
fn scalar(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    Ok(Some(if let Ok(string) = object.cast_exact::<PyString>() {
        text(string)?.into()
    } else if object.is_none() {
        Value::Null
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        flag.is_true().into()
    } else if let Ok(integer) = object.cast_exact::<PyInt>() {
        integer.extract::<i64>().map(Value::from).or_else(|_| huge(integer))?
    } else if let Ok(float) = object.cast_exact::<PyFloat>() {
        match float.value() {
            float if float.is_finite() => float.into(),
            float if float.is_nan() => "NaN".into(),
            float => if float > 0.0 { "Infinity" } else { "-Infinity" }.into(),
        }
    } else {
        return Ok(None);
    }))
}

/// Python's own limit on digits applies, since writing them out takes quadratic time.
fn huge(integer: &Bound<'_, PyInt>) -> PyResult<Value> {
    let digits = integer.str().ok().and_then(|digits| digits.to_str().ok()?.parse().ok());
    digits.ok_or_else(|| refusal("is an integer with more digits than Python writes out".into()))
}

/// What an object that is no scalar holds. It is a copy, since Python code that runs while it is
/// read could change the original.
pub(super) enum Shape<'py> {
    Dict(Bound<'py, PyDict>),
    Items(Bound<'py, PyTuple>),
    /// The scalar that stands for it.
    Other(Bound<'py, PyAny>),
}

impl<'py> Shape<'py> {
    pub(super) fn of(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Some(shape) = Self::of_builtin(object)? {
            return Ok(shape);
        }
        let py = object.py();
        let view = super::objects(py)?.call_method1(intern!(py, "view"), (object,))?;
        Ok(Self::of_builtin(&view)?.unwrap_or(Self::Other(view)))
    }

    fn of_builtin(object: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        Ok(if let Ok(dict) = object.cast_exact::<PyDict>() {
            Some(Self::Dict(dict.copy()?))
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            Some(Self::Items(list.to_tuple()))
        } else {
            object.cast_exact::<PyTuple>().ok().cloned().map(Self::Items)
        })
    }
}
