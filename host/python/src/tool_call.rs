//! The bracket around a tool call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use praisonai_host::payload::AfterTool;
use praisonai_host::{Tool, dispatch};
use praisonai_host_conversation::json::spelled;
use praisonai_plugin_api::{List, Map, Text, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::convert::{Seen, text, to_python};
use crate::errors::{self, Error, Stop, ToolError};
use crate::fork::Owned;
use crate::host::{self, Host};
use crate::interpreter::{awaiting, detached, is_interrupted, lock, offloaded};
use crate::manager::Manager;
use crate::scope::Settings;

/// Which tool is called, and on whose behalf.
pub(crate) struct Request {
    pub tool: Callee,
    /// The id that the model gave the call.
    pub call_id: Option<Text>,
    /// The tools that the model was shown.
    pub offer: Option<List>,
    pub settings: Option<Arc<Settings>>,
}

pub(crate) enum Callee {
    /// A tool that the application runs.
    Own(Tool),
    /// A plugin's tool. It is looked up for each call, since a reload may have changed it.
    Provided(Text),
}

/// A tool call that has passed its guards. Leaving its `with` block, or dropping it, before it has
/// ended tells observers that it was cancelled.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct ToolCall {
    /// The arguments to run the tool with.
    #[pyo3(get)]
    arguments: Py<PyAny>,
    /// Whether an editor changed them.
    #[pyo3(get)]
    edited: bool,
    /// Whether an editor answered. Then the tool must not run, and `run` gives that answer.
    #[pyo3(get)]
    answered: bool,
    bracket: Owned<Bracket>,
}

struct Bracket {
    call: Mutex<Option<dispatch::ToolCall>>,
    /// Set for a plugin's tool, which watches it while it runs.
    is_cancelled: Option<Arc<AtomicBool>>,
    /// Set if the result will come back in a conversation, under this owner and id.
    awaited: Option<(Arc<Host>, (Text, Text))>,
}

impl Bracket {
    fn admit(host: &Arc<Host>, request: Request, input: Map) -> Result<Self, Stop> {
        let Request { tool, call_id, offer, settings } = request;
        let (snapshot, mut scope) = (host.snapshot()?, host.scope(settings.as_deref())?);
        if let Some(offer) = offer {
            scope = scope.with_offer(offer);
        }
        let is_cancelled = matches!(tool, Callee::Provided(_)).then(Arc::<AtomicBool>::default);
        if let Some(flag) = is_cancelled.clone() {
            scope =
                scope.with_cancellation(move || flag.load(Ordering::Relaxed) || is_interrupted());
        }
        let awaited = call_id.clone().map(|id| (host.clone(), (host::owner(scope.context()), id)));
        let bracket = Self { call: Mutex::new(None), is_cancelled, awaited };
        let tool = match &tool {
            Callee::Own(own) => Ok(own),
            Callee::Provided(name) => snapshot.tool(name),
        };
        let id = call_id.unwrap_or_else(dispatch::new_id);
        let call = tool.and_then(|tool| snapshot.admit_tool(&scope, tool, id, input));
        Ok(Self { call: Some(call.inspect_err(|_| bracket.note_passed())?).into(), ..bracket })
    }

    fn take(&self) -> Result<dispatch::ToolCall, Stop> {
        lock(&self.call).take().ok_or_else(|| Error::new_err("This tool call has ended.").into())
    }

    fn note_passed(&self) {
        self.awaited.iter().for_each(|(host, call)| host.note_passed(call.clone()));
    }

    fn finish(
        &self,
        call: dispatch::ToolCall,
        result: Result<Value, String>,
    ) -> Result<AfterTool, Stop> {
        self.note_passed();
        Ok(call.finish(result)?)
    }

    /// Returns the result as it was before `after_tool`, and that event.
    fn run(&self) -> Result<(Value, AfterTool), Stop> {
        let call = self.take()?;
        let result = match (call.answer(), &self.is_cancelled) {
            (Some(answer), _) => Ok(answer.clone()),
            (None, Some(is_cancelled)) => {
                let result = call.job()();
                if is_cancelled.load(Ordering::Relaxed) {
                    return Err(Error::new_err("This tool call was cancelled.").into());
                }
                result
            }
            (None, None) => {
                let advice = "This tool is not a plugin's. Run it yourself, and call finish().";
                return Err(Error::new_err(advice).into());
            }
        };
        Ok((result.clone().unwrap_or_else(Value::from), self.finish(call, result)?))
    }
}

impl ToolCall {
    pub(crate) fn admit<'py>(
        py: Python<'py>,
        manager: &Manager,
        request: Request,
        arguments: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let seen = Seen::mapping(py, arguments)?;
        let (host, input) = (manager.host(), seen.map());
        let (bracket, edited, answered) = detached(py, || {
            let bracket = Bracket::admit(host.get()?, request, input)?;
            let call = bracket.take()?;
            let (edited, answered) = (Value::from(call.input().clone()), call.answer().is_some());
            *lock(&bracket.call) = Some(call);
            Ok((Owned::new(bracket), edited, answered))
        })?;
        Ok(Self {
            edited: edited != seen.value,
            arguments: seen.edited(edited)?,
            answered,
            bracket,
        })
    }

    /// The second half of a call whose tool is running already.
    pub(crate) fn resume(py: Python<'_>, call: dispatch::ToolCall) -> Self {
        let bracket = Bracket { call: Some(call).into(), is_cancelled: None, awaited: None };
        let arguments = PyDict::new(py).into_any().unbind();
        Self { arguments, edited: false, answered: false, bracket: Owned::new(bracket) }
    }
}

#[pymethods]
impl ToolCall {
    /// Runs the plugin's tool, or takes the editor's answer, and passes that through `after_tool`.
    pub(crate) fn run(&self, py: Python<'_>) -> PyResult<ToolResult> {
        let (before, ran) = detached(py, || self.bracket.get()?.run())?;
        Ok(ToolResult::new(to_python(py, &ran.tool_output)?.unbind(), &before, ran))
    }

    /// Passes the result of your own tool through `after_tool`.
    fn finish(&self, output: Bound<'_, PyAny>) -> PyResult<ToolResult> {
        let (py, bracket) = (output.py(), self.bracket.get()?);
        let seen = Seen::new(output)?;
        let value = seen.value.clone();
        let ran = detached(py, || bracket.finish(bracket.take()?, Ok(value)))?;
        Ok(ToolResult::new(seen.edited(&ran.tool_output)?, &seen.value, ran))
    }

    /// Passes the exception of your own tool, or the text of its error, through `after_tool`.
    fn fail(&self, error: &Bound<'_, PyAny>) -> PyResult<ToolResult> {
        let (py, bracket) = (error.py(), self.bracket.get()?);
        let message = match error.cast::<PyString>() {
            Ok(message) => text(message)?.into(),
            Err(_) => errors::describe(error),
        };
        let before = Value::from(&message);
        let ran = detached(py, || bracket.finish(bracket.take()?, Err(message)))?;
        Ok(ToolResult::new(to_python(py, &ran.tool_output)?.unbind(), &before, ran))
    }

    /// Tells observers, and a plugin's tool that is running, that the call was given up. It does
    /// nothing once the call has ended.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        let Ok(bracket) = self.bracket.get() else { return Ok(()) };
        bracket.is_cancelled.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
        detached(py, || {
            drop(bracket.take());
            Ok(())
        })
    }

    /// Ends a call that somebody else will run. `admit_model` judges its result when that comes.
    fn hand_over(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.bracket.get()?.take().map(|call| drop(call.hand_over())))
    }

    fn arun<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        awaiting(this.py(), "run_tool", (this,))
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn afinish<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "finish", args, kwargs)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn afail<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "fail", args, kwargs)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.cancel(_exception.py())
    }

    fn __aenter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        awaiting(this.py(), "enter", (this,))
    }

    #[pyo3(signature = (*exception))]
    fn __aexit__<'py>(
        this: &Bound<'py, Self>,
        exception: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        awaiting(this.py(), "leave", (this, exception))
    }

    /// Whether it has been run, finished or cancelled. It never waits.
    #[getter]
    fn ended(&self) -> bool {
        self.bracket.get().map_or(true, |bracket| lock(&bracket.call).is_none())
    }
}

/// A result that has passed `after_tool`.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct ToolResult {
    /// The result, or the text of the error.
    #[pyo3(get)]
    output: Py<PyAny>,
    /// Whether an editor changed it.
    #[pyo3(get)]
    edited: bool,
    ran: AfterTool,
}

impl ToolResult {
    fn new(output: Py<PyAny>, before: &Value, ran: AfterTool) -> Self {
        Self { output, edited: *before != ran.tool_output, ran }
    }
}

#[pymethods]
impl ToolResult {
    /// Whether the tool failed.
    #[getter]
    fn is_error(&self) -> bool {
        self.ran.is_error
    }

    /// Texts that editors want the model to read with the result.
    #[getter]
    fn added_context(&self) -> Vec<String> {
        self.ran.added_context.iter().map(|added| spelled(added).into()).collect()
    }

    /// What the model should read: the output as text, followed by the added context.
    #[getter]
    fn text(&self) -> String {
        dispatch::with_added_context(spelled(&self.ran.tool_output), &self.ran.added_context).into()
    }

    /// Returns the output, or raises `ToolError` if the tool failed.
    pub(crate) fn value(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self.ran.is_error {
            true => Err(ToolError::new_err(String::from(spelled(&self.ran.tool_output)))),
            false => Ok(self.output.clone_ref(py)),
        }
    }
}
