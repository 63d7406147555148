//! The bracket around a model request, as Python's classes.

use std::sync::{Arc, Mutex};

use praisonai_host::payload::BeforeLlm;
use praisonai_host::{Registry, dispatch};
use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::Ending;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::convert::{self, Seen};
use crate::errors::{Error, Stop};
use crate::fork::Owned;
use crate::host::Host;
use crate::interpreter::{awaiting, detached, lock, offloaded};
use crate::model_request::Open;
use crate::scope::Settings;

/// A request as the application gave it.
pub(crate) struct Request<'py> {
    pub model: Text,
    pub messages: Seen<'py>,
    pub params: Seen<'py>,
    pub tools: Seen<'py>,
    pub judge_results: bool,
}

/// A request until it has ended. It is locked only without the GIL, since hooks run under the lock.
struct Bracket(Mutex<Option<Open>>);

impl Bracket {
    fn with<T>(&self, work: impl FnOnce(&mut Open) -> T) -> Result<T, Stop> {
        lock(&self.0).as_mut().map(work).ok_or_else(has_ended)
    }

    fn take(&self) -> Result<Open, Stop> {
        lock(&self.0).take().ok_or_else(has_ended)
    }

    fn stop(&self, ending: Ending<'_>) {
        self.take().into_iter().for_each(|open| open.stop(ending));
    }
}

impl Drop for Bracket {
    fn drop(&mut self) {
        self.stop(Ending::Cancelled);
    }
}

fn has_ended() -> Stop {
    Error::new_err("This model request has ended.").into()
}

/// A model request that has passed its hooks. An exception in its `with` block tells observers that
/// it failed. Any other end before `finish` tells them that it was cancelled.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct ModelCall {
    /// The conversation to send.
    #[pyo3(get)]
    messages: Py<PyAny>,
    /// The other parameters to send.
    #[pyo3(get)]
    params: Py<PyAny>,
    /// The tools to offer.
    #[pyo3(get)]
    tools: Py<PyAny>,
    /// Whether an editor changed any of these.
    #[pyo3(get)]
    edited: bool,
    /// Whether an editor answered. Then make no request, and call `finish` with no arguments.
    #[pyo3(get)]
    answered: bool,
    bracket: Owned<Bracket>,
}

impl ModelCall {
    pub(crate) fn admit(
        host: &Owned<Arc<Host>>,
        settings: Option<&Settings>,
        request: Request<'_>,
    ) -> PyResult<Self> {
        let Request { model, messages, params, tools, judge_results } = request;
        let given = BeforeLlm {
            model,
            request_id: Text::new(),
            messages: messages.list(),
            params: params.map(),
            tools: tools.list(),
        };
        let (passed, answered, bracket) = detached(messages.object.py(), || {
            let open = Open::admit(host.get()?, settings, &given, judge_results)?;
            let (passed, answered) = (open.call.request().clone(), open.call.answer().is_some());
            Ok((passed, answered, Owned::new(Bracket(Some(open).into()))))
        })?;
        Ok(Self {
            edited: (&passed.messages, &passed.params, &passed.tools)
                != (&given.messages, &given.params, &given.tools),
            messages: messages.edited(passed.messages)?,
            params: params.edited(passed.params)?,
            tools: tools.edited(passed.tools)?,
            answered,
            bracket,
        })
    }

    fn stop(&self, py: Python<'_>, ending: Ending<'static>) -> PyResult<()> {
        detached(py, || {
            self.bracket.get().into_iter().for_each(|bracket| bracket.stop(ending));
            Ok(())
        })
    }
}

#[pymethods]
impl ModelCall {
    /// Whether all text is held back until `finish`.
    #[getter]
    fn holding(&self, py: Python<'_>) -> PyResult<bool> {
        detached(py, || self.bracket.get()?.with(|open| open.call.is_holding()))
    }

    /// Holds all text back until `finish`. Call it before the first piece.
    fn hold(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.bracket.get()?.with(|open| open.call.hold()))
    }

    /// Feeds a piece of a streamed answer, and returns the text that may be shown now.
    fn piece(&self, text: &Bound<'_, PyString>) -> PyResult<String> {
        let (py, text) = (text.py(), convert::text(text)?);
        detached(py, || Ok(self.bracket.get()?.with(|open| open.piece(text))??.into()))
    }

    /// Passes the answer through its hooks. `text` is what has not been fed to `piece`.
    #[pyo3(signature = (text=None, *, tool_calls=None, finish_reason=None, usage=None, has_extras=false, follow_ups=0))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn finish<'py>(
        &self,
        py: Python<'py>,
        text: Option<&Bound<'py, PyString>>,
        tool_calls: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&str>,
        usage: Option<&Bound<'py, PyAny>>,
        has_extras: bool,
        follow_ups: u64,
    ) -> PyResult<Answer> {
        let calls = Seen::sequence(py, tool_calls)?;
        let usual_reason = if calls.list().is_empty() { "stop" } else { "tool_calls" };
        let answer = dispatch::Answer {
            text: text.map(convert::text).transpose()?.unwrap_or_default(),
            tool_calls: calls.list(),
            finish_reason: finish_reason.unwrap_or(usual_reason).into(),
            usage: Seen::mapping(py, usage)?.map(),
        };
        let reply = detached(py, || {
            let mut open = self.bracket.get()?.take()?;
            if has_extras {
                open.call.mark_extras();
            }
            Ok(open.finish(answer, follow_ups)?)
        })?;
        Ok(Answer {
            text: reply.text.into(),
            unsent: reply.unsent.into(),
            tool_calls: calls.edited(reply.tool_calls)?,
            finish_reason: reply.finish_reason.into(),
            edited: reply.edited,
            follow_up: reply.follow_up.into(),
        })
    }

    /// Tells observers that the request failed. It does nothing once the request has ended.
    fn fail(&self, py: Python<'_>) -> PyResult<()> {
        self.stop(py, Ending::Failed)
    }

    /// Tells observers that the request was given up. It does nothing once the request has ended.
    fn cancel(&self, py: Python<'_>) -> PyResult<()> {
        self.stop(py, Ending::Cancelled)
    }

    /// A stream of other text from the model, such as its reasoning. `signed` says that the
    /// provider signs it, so that the model can't use it once it is edited.
    #[pyo3(signature = (*, signed=false))]
    fn text_stream(&self, py: Python<'_>, signed: bool) -> PyResult<TextStream> {
        detached(py, || {
            let start =
                |open: &mut Open| Registry::text_stream(&open.caller.snapshot, &open.caller.scope);
            let mut stream = self.bracket.get()?.with(start)?;
            if signed {
                stream.mark_signed();
            }
            Ok(TextStream(Owned::new(stream.into())))
        })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn apiece<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "piece", args, kwargs)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn afinish<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "finish", args, kwargs)
    }

    fn afail<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "fail", &PyTuple::empty(this.py()), None)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&self, exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let has_failed = exception.iter().any(|it| it.is_instance_of::<PyException>());
        self.stop(exception.py(), if has_failed { Ending::Failed } else { Ending::Cancelled })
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

    /// Whether it has finished, failed or been cancelled. It never waits.
    #[getter]
    fn ended(&self) -> bool {
        self.bracket.get().map_or(true, |bracket| bracket.0.try_lock().is_ok_and(|it| it.is_none()))
    }
}

/// An answer that has passed its hooks.
#[pyclass(frozen, get_all, module = "praisonai_native")]
pub(crate) struct Answer {
    /// All of its text.
    text: String,
    /// The end of that, which `piece` has not released.
    unsent: String,
    /// The calls that it asks for. Each is yet to pass `admit_tool`.
    tool_calls: Py<PyAny>,
    /// `stop`, `tool_calls`, `length`, or another word of the provider's.
    finish_reason: String,
    /// Whether an editor changed it.
    edited: bool,
    /// Unless it is empty, a prompt with which an editor wants the agent to go on.
    follow_up: String,
}

/// One text on its way through the `llm_chunk` hooks.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct TextStream(Owned<Mutex<dispatch::TextStream>>);

#[pymethods]
impl TextStream {
    /// Feeds a piece, and returns the text that has passed. The last piece returns all that is left.
    #[pyo3(signature = (text, *, last=false))]
    fn piece(&self, text: &Bound<'_, PyString>, last: bool) -> PyResult<String> {
        let (py, text) = (text.py(), convert::text(text)?);
        detached(py, || {
            let mut stream = lock(self.0.get()?);
            Ok(if last { stream.last(text) } else { stream.piece(text) }?.into())
        })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn apiece<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "piece", args, kwargs)
    }
}
