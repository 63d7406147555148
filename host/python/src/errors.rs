//! The host's errors as the exceptions of `_errors.py`.

use praisonai_host::Denial;
use praisonai_host::dispatch::DenialKind;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(praisonai_native._errors, Error);
import_exception!(praisonai_native._errors, Denied);
import_exception!(praisonai_native._errors, LimitError);
import_exception!(praisonai_native._errors, LoadError);
import_exception!(praisonai_native._errors, ToolError);

/// Why work that ran without the GIL has stopped.
pub(crate) enum Stop {
    Denied(Denial),
    Tool(praisonai_host::ToolError),
    Raised(PyErr),
}

impl From<Denial> for Stop {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

impl From<praisonai_host::ToolError> for Stop {
    fn from(error: praisonai_host::ToolError) -> Self {
        Self::Tool(error)
    }
}

impl From<praisonai_host::Error> for Stop {
    fn from(error: praisonai_host::Error) -> Self {
        Self::Raised(LoadError::new_err(error.to_string()))
    }
}

impl From<PyErr> for Stop {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

impl Stop {
    #[cold]
    pub(crate) fn into_exception(self, py: Python<'_>) -> PyErr {
        let made = match self {
            Self::Raised(error) => return error,
            Self::Denied(denial) => denied(py, denial.to_string(), &denial, false),
            Self::Tool(error) => {
                let is_withheld = matches!(error, praisonai_host::ToolError::Withheld(_));
                match error.denial() {
                    Some(denial) => denied(py, error.to_string(), denial, is_withheld),
                    None => return ToolError::new_err(error.to_string()),
                }
            }
        };
        made.unwrap_or_else(|failure| failure)
    }
}

fn denied(py: Python<'_>, message: String, denial: &Denial, is_withheld: bool) -> PyResult<PyErr> {
    let error = Denied::new_err(message);
    let kind = match denial.kind {
        DenialKind::Failed => "failed",
        DenialKind::Unapproved => "unapproved",
        DenialKind::NotRunning => "not_running",
        _ => "denied",
    };
    let exception = error.value(py);
    exception.setattr("plugin", denial.plugin.as_str())?;
    exception.setattr("reason", denial.reason.as_str())?;
    exception.setattr("hook", denial.hook.as_str())?;
    exception.setattr("kind", kind)?;
    exception.setattr("retry_after", denial.retry_after.map(|it| it.as_secs_f64()))?;
    exception.setattr("ends_run", denial.ends_run)?;
    exception.setattr("withheld", is_withheld)?;
    exception.setattr("record", denial.record.map(|id| id.to_string()))?;
    Ok(error)
}

/// An exception's type and message, as the last line of a traceback has them.
pub(crate) fn describe(exception: &Bound<'_, PyAny>) -> String {
    let kind = exception.get_type().name().map(|it| it.to_string()).unwrap_or_default();
    match exception.str().map(|it| it.to_string_lossy().into_owned()) {
        Ok(message) if !message.is_empty() => format!("{kind}: {message}"),
        _ => kind,
    }
}
