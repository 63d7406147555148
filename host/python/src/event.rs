//! What a Python hook gets, and what it returns.
#![allow(unsafe_code)]

use std::sync::Mutex;
use std::time::Duration;

use praisonai_plugin_api::events::{self, BeforeTool, Ending, Hook, HookSpec, Subject};
use praisonai_plugin_api::{self as api, Effects, Map, Text, Verdict};
use pyo3::exceptions::{PyAttributeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::convert::{Seen, map_to_python, text, to_python, to_value};
use crate::errors::{Error, Stop};
use crate::interpreter::{detached, lock};

/// An event. Its fields are attributes, and each read gives a copy: to change one, return `set`.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct Event {
    /// The name of the hook.
    #[pyo3(get)]
    hook: String,
    /// For an observer: why the action was stopped, if it was.
    #[pyo3(get)]
    ending: Option<&'static str>,
    fields: Map,
    context: Map,
    /// The host's event, until the hook returns. Python may keep this object for longer.
    lent: Mutex<Option<&'static events::Event>>,
}

impl Event {
    /// Lends `event` to Python while `hook` runs.
    pub(crate) fn lend<T>(
        py: Python<'_>,
        event: &events::Event,
        hook: impl FnOnce(&Bound<'_, Self>) -> PyResult<T>,
    ) -> PyResult<T> {
        struct Loan<'py>(Bound<'py, Event>);

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                let lent = &self.0.get().lent;
                match lent.try_lock() {
                    Ok(mut lent) => *lent = None,
                    Err(_) => self.0.py().detach(|| *lock(lent) = None),
                }
            }
        }

        let ending = event.ending().map(|ending| match ending {
            Ending::Denied { .. } => "denied",
            Ending::Cancelled => "cancelled",
            _ => "failed",
        });
        let (fields, context) = (event.to_map(), event.context().as_map().clone());
        let object = Self { hook: event.hook().into(), ending, fields, context, lent: None.into() };
        let loan = Loan(Bound::new(py, object)?);
        // SAFETY: the reference is used only under the lock, by `with_lent`, which lets none of it
        // escape. `loan` takes it back under that lock before this function ends, even by a panic.
        *lock(&loan.0.get().lent) = Some(unsafe { &*std::ptr::from_ref(event) });
        hook(&loan.0)
    }

    fn with_lent<T: Send>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&events::Event) -> T + Send,
    ) -> PyResult<T> {
        let has_ended = || Stop::from(Error::new_err("The hook of this event has returned."));
        detached(py, || {
            let lent = lock(&self.lent);
            lent.map(read).ok_or_else(has_ended)
        })
    }

    fn effects<T: Send>(&self, py: Python<'_>, read: fn(&Effects) -> T) -> PyResult<T> {
        let spec = HookSpec::named(&self.hook).filter(|it| it.subject == Some(Subject::Tool));
        if spec.and_then(|spec| spec.position("tool_input")).is_none() {
            return Err(Error::new_err(format!("{} holds no tool call.", self.hook)));
        }
        // Each such event has the tool's name and arguments where `before_tool` has them.
        self.with_lent(py, |event| read(BeforeTool::view(event).effects()))
    }
}

fn strings(texts: &[Text]) -> Vec<String> {
    texts.iter().map(Text::to_string).collect()
}

#[pymethods]
impl Event {
    fn __getattr__<'py>(&self, py: Python<'py>, field: &str) -> PyResult<Bound<'py, PyAny>> {
        let unknown = || {
            let names = Vec::from_iter(self.fields.keys().map(Text::as_str)).join(", ");
            PyAttributeError::new_err(format!(
                "{} has no field '{field}'. It has {names}.",
                self.hook
            ))
        };
        to_python(py, self.fields.get(field).ok_or_else(unknown)?)
    }

    /// All the fields, by name.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        map_to_python(py, &self.fields)
    }

    /// The session, run and agent that it belongs to.
    #[getter]
    fn context<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        map_to_python(py, &self.context)
    }

    /// Each program that the call would run, followed by its arguments.
    fn commands(&self, py: Python<'_>) -> PyResult<Vec<Vec<String>>> {
        let words = |it: &api::Command| [vec![it.name().into()], strings(it.args())].concat();
        Ok(self.effects(py, |effects| effects.commands.clone())?.iter().map(words).collect())
    }

    /// The absolute paths that the call would read.
    fn reads(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.effects(py, |effects| strings(&effects.reads))
    }

    /// The absolute paths that the call would create, change or remove.
    fn writes(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.effects(py, |effects| strings(&effects.writes))
    }

    /// Whether part of the call could not be read.
    fn is_opaque(&self, py: Python<'_>) -> PyResult<bool> {
        self.effects(py, |effects| effects.is_opaque)
    }

    /// The outcome that changes these fields, for an editor to return.
    #[pyo3(signature = (**fields))]
    fn set(&self, py: Python<'_>, fields: Option<&Bound<'_, PyAny>>) -> PyResult<Outcome> {
        let fields = Seen::mapping(py, fields)?.map();
        let edits = self.with_lent(py, |event| {
            let edits = fields.iter().map(|(field, value)| event.set(field, value));
            edits.fold(api::Outcome::proceed(), api::Outcome::and)
        });
        edits.map(Outcome::of_editor)
    }

    fn __repr__(&self) -> String {
        format!("<Event {}>", self.hook)
    }
}

/// What a hook wants done. A hook that returns `None` has no objection.
#[pyclass(frozen, module = "praisonai_native")]
pub(crate) struct Outcome {
    pub outcome: api::Outcome,
    /// The same, if a guard may return it.
    pub verdict: Option<Verdict>,
}

impl Outcome {
    fn of_editor(outcome: api::Outcome) -> Self {
        Self { outcome, verdict: None }
    }

    fn of_guard(verdict: Verdict) -> Self {
        Self { outcome: verdict.clone().into(), verdict: Some(verdict) }
    }
}

#[pymethods]
impl Outcome {
    /// Stops the action. `retry_after`, in seconds, marks the denial as temporary.
    #[staticmethod]
    #[pyo3(signature = (reason, *, retry_after=None))]
    fn deny(reason: &Bound<'_, PyString>, retry_after: Option<f64>) -> PyResult<Self> {
        let delay = retry_after.map(Duration::try_from_secs_f64).transpose();
        let delay =
            delay.map_err(|error| PyValueError::new_err(format!("retry_after: {error}")))?;
        Ok(Self::of_guard(
            delay.into_iter().fold(Verdict::deny(text(reason)?), Verdict::retry_after),
        ))
    }

    /// Goes on only if the approver agrees. Where there is none, this denies.
    #[staticmethod]
    fn ask(question: &Bound<'_, PyString>) -> PyResult<Self> {
        Ok(Self::of_guard(Verdict::ask(text(question)?)))
    }

    /// For an editor: answers in place of the tool or the model.
    #[staticmethod]
    fn answer(answer: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self::of_editor(api::Outcome::answer(to_value(answer)?)))
    }

    /// For an editor of `on_permission_ask`: grants the approval.
    #[staticmethod]
    fn approve() -> Self {
        Self::of_editor(api::Outcome::approve())
    }

    /// For an editor: the changes of both, and the stricter decision.
    fn __and__(&self, other: &Self) -> Self {
        Self::of_editor(self.outcome.clone().and(other.outcome.clone()))
    }
}
