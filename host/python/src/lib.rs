//! The front for Python: the extension module `praisonai_native._native`.
//!
//! A `manager` holds a `host`, which is one process's plugins. Each call converts its objects
//! with the GIL held, and then runs the plugins without it, through `interpreter`. The package's
//! Python files add only what needs introspection or `asyncio`.

mod convert;
mod errors;
mod event;
mod fork;
mod functions;
mod guard;
mod host;
mod interpreter;
mod logs;
mod manager;
mod model_call;
mod model_request;
mod reports;
mod scope;
mod tool;
mod tool_call;
mod worker;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    praisonai_host_base::PROGRAM.note_wheel();
    fork::watch(module)?;
    logs::forward();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(worker::serve_worker, module)?)?;
    module.add_class::<event::Event>()?;
    module.add_class::<event::Outcome>()?;
    module.add_class::<functions::Functions>()?;
    module.add_class::<guard::Guard>()?;
    module.add_class::<manager::Manager>()?;
    module.add_class::<reports::Passed>()?;
    module.add_class::<reports::PluginInfo>()?;
    module.add_class::<model_call::Answer>()?;
    module.add_class::<model_call::ModelCall>()?;
    module.add_class::<model_call::TextStream>()?;
    module.add_class::<scope::Question>()?;
    module.add_class::<scope::Scope>()?;
    module.add_class::<tool::Tool>()?;
    module.add_class::<tool_call::ToolCall>()?;
    module.add_class::<tool_call::ToolResult>()
}
