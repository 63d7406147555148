//! A plugin's tool, as a callable.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::to_python;
use crate::interpreter::awaiting;
use crate::manager::Manager;
use crate::scope::Settings;
use crate::tool_call::{Callee, Request, ToolCall};

/// A plugin's tool. Calling it passes all the hooks.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct Tool {
    pub manager: Py<Manager>,
    pub tool: praisonai_host::Tool,
}

#[pymethods]
impl Tool {
    /// The name that a model calls it by.
    #[getter]
    fn name(&self) -> &str {
        self.tool.name()
    }

    /// What it does.
    #[getter]
    fn description(&self) -> &str {
        self.tool.description()
    }

    /// The JSON Schema of its arguments.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.tool.parameters())
    }

    /// The plugin that provides it.
    #[getter]
    fn plugin(&self) -> &str {
        self.tool.plugin()
    }

    /// Whether each call needs approval.
    #[getter]
    fn needs_approval(&self) -> bool {
        self.tool.needs_approval()
    }

    #[pyo3(signature = (**arguments))]
    fn __call__(
        &self,
        py: Python<'_>,
        arguments: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let request = Request {
            tool: Callee::Provided(self.tool.name().clone()),
            call_id: None,
            offer: None,
            settings: Settings::of(py, None)?,
        };
        let call = ToolCall::admit(py, self.manager.get(), request, arguments)?;
        call.run(py)?.value(py)
    }

    /// Calls it without blocking the event loop.
    #[pyo3(signature = (**arguments))]
    fn acall<'py>(
        this: &Bound<'py, Self>,
        arguments: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let arguments = arguments.unwrap_or_else(|| PyDict::new(this.py()));
        awaiting(this.py(), "call_tool", (&this.get().manager, this, arguments))
    }

    fn __repr__(&self) -> String {
        format!("<Tool {} of plugin {}>", self.tool.name(), self.tool.plugin())
    }
}
