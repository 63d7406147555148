//! Serves a host from the worker of a Python plugin. `praisonai_native/_worker` loads the plugin.

use std::ffi::OsString;
use std::path::PathBuf;

use praisonai_host_loader::worker::serve_python;
use praisonai_host_runtime::host_failure;
use praisonai_plugin_abi::{Call, Edit, Export, Handler, Instance, Operation, Reply, Status};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::{List, Map, Value};
use pyo3::prelude::*;

use crate::convert::{to_python, to_value};

/// What `start` returns: each export's record and function with the plugin's warnings, or a failure.
#[derive(FromPyObject)]
enum Started<'py> {
    Running(Vec<(Bound<'py, PyAny>, Py<PyAny>)>, Vec<String>),
    Failed(Bound<'py, PyAny>),
}

/// Never returns. Python's interpreter is held only while the plugin's code runs.
#[pyfunction]
pub(crate) fn serve_worker(
    py: Python<'_>,
    flag: OsString,
    folders: Vec<PathBuf>,
    start: Py<PyAny>,
) {
    py.detach(|| {
        serve_python(&flag, folders, |setup, options| {
            Python::attach(|py| instantiate(start.bind(py), setup, options).map_err(failure))?
        })
    })
}

fn instantiate(
    start: &Bound<'_, PyAny>,
    setup: &Map,
    options: Map,
) -> PyResult<Result<Instance, Reply>> {
    let py = start.py();
    let arguments = (to_python(py, &setup.clone().into())?, to_python(py, &options.into())?);
    let (exports, warnings) = match start.call1(arguments)?.extract()? {
        Started::Running(exports, warnings) => (exports, warnings),
        Started::Failed(reply) => return Ok(Err(reply_of(&reply, None)?)),
    };
    let exports = exports.into_iter().map(|(record, function)| export(&record, function));
    let about = Map::from([("keeps_host", false)]).with("warnings", List::from_iter(warnings));
    Ok(Ok(Instance { exports: exports.collect::<PyResult<_>>()?, about }))
}

fn export(record: &Bound<'_, PyAny>, function: Py<PyAny>) -> PyResult<Export> {
    let record = to_value(record)?.as_object().cloned().unwrap_or_default();
    let spec =
        record["name"].as_str().and_then(HookSpec::named).filter(|_| record["kind"] == "hook");
    let handler = Handler::new(move |call| {
        Python::attach(|py| {
            answer(function.bind(py), spec, call).unwrap_or_else(|it| Some(failure(it)))
        })
    });
    Ok(Export { record, handler })
}

/// A hook gets its event's fields by name, and a tool its arguments.
fn answer(
    function: &Bound<'_, PyAny>,
    spec: Option<&HookSpec>,
    call: &Call<'_>,
) -> PyResult<Option<Reply>> {
    let fields: Map = match spec {
        None => call.field(0).as_object().cloned().unwrap_or_default(),
        Some(spec) => (spec.fields.iter().enumerate())
            .map(|(position, field)| match call.field(position) {
                Value::Null => (field.name, field.kind.empty()),
                value => (field.name, value.clone()),
            })
            .collect(),
    };
    let py = function.py();
    let context = to_python(py, &call.context().clone().into())?;
    let reply = function.call1((to_python(py, &fields.into())?, context))?;
    (!reply.is_none()).then(|| reply_of(&reply, spec)).transpose()
}

fn reply_of(reply: &Bound<'_, PyAny>, spec: Option<&HookSpec>) -> PyResult<Reply> {
    let part = |name: &str| to_value(&reply.getattr(name)?);
    let message = part("message")?.to_text();
    let status = match part("status")?.as_str() {
        Some("proceed") => Status::PROCEED,
        Some("deny") => Status::DENY,
        Some("ask") => Status::ASK,
        Some("answer") => Status::ANSWER,
        Some("approve") => Status::APPROVE,
        Some("misused") => return Ok(host_failure(message)),
        _ => Status::FAILED,
    };
    let mut edits = Vec::new();
    for (name, value) in part("changes")?.as_object().into_iter().flat_map(Map::iter) {
        let Some(field) = spec.and_then(|spec| spec.position(name)) else {
            return Ok(host_failure(format!(
                "it changed `{name}`, which this event does not have"
            )));
        };
        let (field, operation, value) = (field as u32, Operation::SET, value.clone());
        edits.push(Edit { field, operation, path: Vec::new().into(), value });
    }
    Ok(Reply { value: part("value")?, edits: edits.into(), ..Reply::new(status, message) })
}

fn failure(error: PyErr) -> Reply {
    Reply::failed(error.to_string())
}
