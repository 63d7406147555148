//! Python functions as a plugin's hooks and tools.

use praisonai_plugin_api::{self as api, FunctionPlugin, Verdict};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::convert::{Seen, map_to_python, to_value};
use crate::event::{Event, Outcome};
use crate::interpreter::attached;

/// A plugin made of Python functions, each of which blocks until it is done.
#[pyclass(module = "praisonai_native._native")]
pub(crate) struct Functions {
    plugin: FunctionPlugin,
    /// The name of each hook that it has.
    pub hooks: Vec<String>,
}

impl Functions {
    pub(crate) fn plugin(&self) -> FunctionPlugin {
        self.plugin.clone()
    }
}

#[pymethods]
impl Functions {
    #[new]
    #[pyo3(signature = (name, *, version="", description=""))]
    fn new(name: &str, version: &str, description: &str) -> PyResult<Self> {
        praisonai_host_base::name::check(name).map_err(PyValueError::new_err)?;
        let plugin = FunctionPlugin::new(name).description(description);
        let plugin = if version.is_empty() { plugin } else { plugin.version(version) };
        Ok(Self { plugin, hooks: Vec::new() })
    }

    /// Adds a hook, which is called with an `Event`.
    #[pyo3(signature = (hook, function, *, role, tool=None, priority=None, once=false))]
    fn add_hook(
        &mut self,
        hook: &str,
        function: Py<PyAny>,
        role: &str,
        tool: Option<&str>,
        priority: Option<i32>,
        once: bool,
    ) -> PyResult<()> {
        let plugin = self.plugin();
        let plugin = match role {
            "editor" => plugin.on(hook, move |event| {
                call_hook(&function, event, |returned| {
                    Ok(returned.map_or_else(api::Outcome::proceed, |it| it.outcome.clone()))
                })
            }),
            "guard" => plugin.on(hook, move |event| {
                call_hook(&function, event, |returned| {
                    let verdict = returned.map_or(Some(Verdict::allow()), |it| it.verdict.clone());
                    verdict.ok_or("a guard can only deny or ask. To do more, set role='editor'")
                })
            }),
            "observer" => plugin.on(hook, move |event| {
                call_hook(&function, event, |returned| match returned {
                    Some(_) => Err("an observer decides nothing. Set role='guard' or 'editor'"),
                    None => Ok(()),
                })
            }),
            _ => {
                let message = format!("role is 'guard', 'editor' or 'observer', and not '{role}'");
                return Err(PyValueError::new_err(message));
            }
        };
        let plugin = tool.into_iter().fold(plugin, FunctionPlugin::matching);
        let plugin = priority.into_iter().fold(plugin, FunctionPlugin::priority);
        self.plugin = if once { plugin.once() } else { plugin };
        self.hooks.push(hook.into());
        Ok(())
    }

    /// Adds a tool, which is called with keyword arguments that fit the JSON Schema `parameters`.
    #[pyo3(signature = (name, function, *, description, parameters, needs_approval=false))]
    fn add_tool(
        &mut self,
        name: &str,
        function: Py<PyAny>,
        description: &str,
        parameters: &Bound<'_, PyAny>,
        needs_approval: bool,
    ) -> PyResult<()> {
        let schema = Seen::mapping(parameters.py(), Some(parameters))?;
        let plugin =
            self.plugin().tool_with_schema(name, description, schema.value, move |_, input| {
                attached(|py| {
                    to_value(&function.bind(py).call((), Some(&map_to_python(py, input)?))?)
                })
            });
        self.plugin = if needs_approval { plugin.needs_approval() } else { plugin };
        Ok(())
    }
}

/// Anything but `None` or an outcome fails the hook, so that `return False` allows nothing.
fn call_hook<T>(
    function: &Py<PyAny>,
    event: &api::events::Event,
    read: impl FnOnce(Option<&Outcome>) -> Result<T, &'static str>,
) -> Result<T, String> {
    attached(|py| {
        let returned = Event::lend(py, event, |event| function.call1(py, (event,)))?.into_bound(py);
        let outcome = returned.cast::<Outcome>().ok().map(Bound::get);
        if outcome.is_none() && !returned.is_none() {
            let kind = returned.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "a hook returns None or an Outcome, not {kind}"
            )));
        }
        read(outcome).map_err(PyTypeError::new_err)
    })
}
