//! `@plugins.guarded`: a Python function in the tool bracket.

use praisonai_host::Tool;
use praisonai_host::dispatch::{self, new_id};
use praisonai_host::payload::AfterTool;
use praisonai_host_conversation::json::spelled;
use praisonai_plugin_api::Value;
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::convert::{Seen, to_python};
use crate::errors::{self, Stop, ToolError};
use crate::fork::Owned;
use crate::interpreter::{awaiting, detached};
use crate::manager::Manager;
use crate::scope::Settings;
use crate::tool_call::{Callee, Request, ToolCall};

/// A function's name and parameters, read once, so that a call needs no introspection.
#[pyclass(frozen, module = "praisonai_native._native")]
pub(crate) struct Guard {
    manager: Py<Manager>,
    tool: Tool,
    /// Whether the first parameter is `self` or `cls`, which plugins are not shown.
    is_method: bool,
    /// The other parameters that may be given by position.
    positional: Vec<Py<PyString>>,
    /// The name of `*args`.
    rest: Option<Py<PyString>>,
    defaults: Py<PyDict>,
}

type Arguments<'py> = (Bound<'py, PyTuple>, Bound<'py, PyDict>);

#[pymethods]
impl Guard {
    #[new]
    fn new(
        manager: Py<Manager>,
        name: &str,
        is_method: bool,
        positional: Vec<Py<PyString>>,
        rest: Option<Py<PyString>>,
        defaults: Py<PyDict>,
    ) -> Self {
        let tool = Tool::new(name, "", Value::Null);
        Self { manager, tool, is_method, positional, rest, defaults }
    }

    /// The whole bracket around a plain function.
    fn call<'py>(
        this: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
        args: Bound<'py, PyTuple>,
        kwargs: Bound<'py, PyDict>,
    ) -> PyResult<Py<PyAny>> {
        let (py, guard) = (this.py(), this.get());
        let seen = Seen::new(guard.by_name(&args, &kwargs)?.into_any())?;
        let (host, settings, input) =
            (guard.manager.get().host(), Settings::of(py, None)?, seen.map());
        let (call, wants_result) = detached(py, || {
            let (snapshot, scope) =
                (host.get()?.snapshot()?, host.get()?.scope(settings.as_deref())?);
            let call = snapshot.admit_tool(&scope, &guard.tool, new_id(), input)?;
            Ok((Owned::new(call), snapshot.has_hooks::<AfterTool>()))
        })?;
        if let Some(answer) = call.get()?.answer().cloned() {
            return Ok(to_python(py, &finish(py, call, Ok(answer))?)?.unbind());
        }
        let input = Value::from(call.get()?.input().clone());
        let (args, kwargs) = match input == seen.value {
            true => (args, kwargs),
            false => guard.by_position(&args, seen.edited(input)?.cast_bound(py)?)?,
        };
        let output = match function.call(args, Some(&kwargs)) {
            Ok(output) => output,
            // Anything else, such as `KeyboardInterrupt`, cancels the call as that is dropped.
            Err(error) if error.is_instance_of::<PyException>(py) => {
                return Err(fail(py, call, error));
            }
            Err(interrupt) => return Err(interrupt),
        };
        if !wants_result {
            return finish(py, call, Ok(Value::Null)).map(|_| output.unbind());
        }
        // A plain function may wrap an async one, and then its result is yet to come.
        if has_method(&output, intern!(py, "__await__"))? {
            let call = ToolCall::resume(py, call.into_inner()?);
            return awaiting(py, "finish_tool", (this, call, output)).map(Bound::unbind);
        }
        match guard.refuse_iterator(&output).and_then(|()| Seen::new(output)) {
            Ok(seen) => seen.edited(finish(py, call, Ok(seen.value.clone()))?),
            Err(error) => Err(fail(py, call, error)),
        }
    }

    /// Raises if a result yields its content later, where the guards of results would not see it.
    fn refuse_iterator(&self, output: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = output.py();
        if !has_method(output, intern!(py, "__next__"))?
            && !has_method(output, intern!(py, "__anext__"))?
        {
            return Ok(());
        }
        let host = self.manager.get().host();
        if detached(py, || Ok(host.get()?.snapshot()?.is_guarded::<AfterTool>()))? {
            let fault = "returned an iterator, whose items no guard would see. Return a list";
            return Err(self.misfit(fault.into()));
        }
        Ok(())
    }

    /// The first half, for an async function.
    fn admit<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<ToolCall> {
        let py = args.py();
        let request = Request {
            tool: Callee::Own(self.tool.clone()),
            call_id: None,
            offer: None,
            settings: Settings::of(py, None)?,
        };
        ToolCall::admit(py, self.manager.get(), request, Some(self.by_name(args, kwargs)?.as_any()))
    }

    /// The arguments of a call that was given `args`, and now has those in `edited`.
    fn by_position<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        edited: &Bound<'py, PyDict>,
    ) -> PyResult<Arguments<'py>> {
        let (py, kwargs) = (args.py(), edited.copy()?);
        let mut values = Vec::from_iter(args.iter().take(self.is_method.into()));
        let rest =
            self.rest.as_ref().map(|name| kwargs.call_method1("pop", (name, ()))).transpose()?;
        for name in &self.positional {
            let Some(value) = kwargs.get_item(name)?.or(self.defaults.bind(py).get_item(name)?)
            else {
                return Err(self.misfit(format!("has no value for '{name}'")));
            };
            kwargs.call_method1("pop", (name, py.None()))?;
            values.push(value);
        }
        if let Some(rest) = rest.filter(|rest| !rest.is_none()) {
            values.extend(rest.extract::<Vec<_>>()?);
        }
        Ok((PyTuple::new(py, values)?, kwargs))
    }
}

impl Guard {
    /// Every value that the function would get, by name.
    fn by_name<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, first) = (args.py(), usize::from(self.is_method));
        let named = PyDict::new(py);
        for (name, value) in self.positional.iter().zip(args.iter_borrowed().skip(first)) {
            named.set_item(name, value)?;
        }
        let most = first + self.positional.len();
        match &self.rest {
            Some(name) => named.set_item(name, args.get_slice(most, args.len()))?,
            None if args.len() > most => {
                return Err(
                    self.misfit(format!("takes {most} by position, and got {}", args.len()))
                );
            }
            None => {}
        }
        for (name, value) in kwargs {
            if named.contains(&name)? {
                return Err(self.misfit(format!("got two values for '{name}'")));
            }
            named.set_item(name, value)?;
        }
        let defaults = self.defaults.bind(py);
        if !defaults.is_empty() {
            named.update_if_missing(defaults.as_mapping())?;
        }
        Ok(named)
    }

    #[cold]
    fn misfit(&self, fault: String) -> PyErr {
        PyTypeError::new_err(format!("{}() {fault}", self.tool.name()))
    }
}

/// A lookup that fails is slow, so the usual results skip it.
#[inline]
fn has_method(output: &Bound<'_, PyAny>, name: &Bound<'_, PyString>) -> PyResult<bool> {
    if output.is_exact_instance_of::<PyString>()
        || output.is_exact_instance_of::<PyDict>()
        || output.is_exact_instance_of::<PyList>()
        || output.is_none()
    {
        return Ok(false);
    }
    output.get_type().hasattr(name)
}

/// Returns the output as `after_tool` has left it.
fn finish(
    py: Python<'_>,
    call: Owned<dispatch::ToolCall>,
    result: Result<Value, String>,
) -> PyResult<Value> {
    let (call, has_failed) = (call.into_inner()?, result.is_err());
    detached(py, || match call.finish(result)? {
        // The result was past a limit.
        ran if ran.is_error && !has_failed => {
            Err(Stop::from(ToolError::new_err(String::from(spelled(&ran.tool_output)))))
        }
        ran => Ok(ran.tool_output),
    })
}

/// Shows `after_tool` an exception, and returns the one to raise: the same, unless its text was
/// edited or denied.
fn fail(py: Python<'_>, call: Owned<dispatch::ToolCall>, error: PyErr) -> PyErr {
    let message = errors::describe(error.value(py));
    match finish(py, call, Err(message.clone())) {
        Ok(passed) if passed == *message => error,
        Ok(edited) => {
            let replaced = ToolError::new_err(String::from(spelled(&edited)));
            replaced.set_cause(py, Some(error));
            replaced
        }
        Err(denied) => denied,
    }
}
