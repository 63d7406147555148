//! The base class of `PluginManager`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use praisonai_host::config::{Environment, Selection};
use praisonai_host::dispatch::Front;
use praisonai_host::{Builder, Error, Follow, Inventory, PluginManager, Snapshot};
use praisonai_host_base::name;
use praisonai_plugin_api::events::{HOOKS, HookSpec};
use praisonai_plugin_api::{Text, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::convert::{Seen, text, to_python};
use crate::errors::{self, Stop};
use crate::fork::Owned;
use crate::functions::Functions;
use crate::host::{self, Host, Recipe};
use crate::interpreter::{detached, lock, offloaded};
use crate::model_call::{self, ModelCall};
use crate::reports::{Passed, PluginInfo};
use crate::scope::{Scope, Settings, as_approver};
use crate::tool::Tool;
use crate::tool_call::{self, Callee, ToolCall};

/// Finds, checks and loads plugins, and fires events through them.
#[pyclass(frozen, subclass, module = "praisonai_native._native")]
pub(crate) struct Manager {
    /// It is locked only briefly and with the GIL held, so that a fork never finds it locked.
    state: Mutex<State>,
    /// The application's own events.
    events: Vec<String>,
}

struct State {
    recipe: Recipe,
    host: Arc<Owned<Arc<Host>>>,
}

impl Manager {
    /// This process's host.
    #[inline]
    pub(crate) fn host(&self) -> Arc<Owned<Arc<Host>>> {
        let mut state = lock(&self.state);
        if state.host.is_inherited() {
            praisonai_host_runtime::renew_ids();
            state.host = Owned::new(Host::new(state.recipe.clone()).into()).into();
        }
        state.host.clone()
    }

    fn with_host<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Host) -> Result<T, Stop> + Send,
    ) -> PyResult<T> {
        let host = self.host();
        detached(py, || work(host.get()?))
    }

    /// Changes the set of plugins, and notes how for forked processes.
    fn change<T: Send>(
        &self,
        py: Python<'_>,
        change: impl Fn(&PluginManager) -> Result<T, Error> + Send + Sync + 'static,
    ) -> PyResult<T> {
        let changed = self.with_host(py, |host| Ok(change(host.manager()?)?))?;
        lock(&self.state).recipe.changes.push(Arc::new(move |manager| change(manager).map(drop)));
        Ok(changed)
    }

    fn start(
        &self,
        py: Python<'_>,
        start: fn(&PluginManager) -> Result<Arc<Snapshot>, Error>,
    ) -> PyResult<()> {
        self.with_host(py, |host| {
            start(host.manager()?)?;
            host.snapshot().map(drop)
        })?;
        lock(&self.state).recipe.is_shut_down = false;
        Ok(())
    }

    /// A hook with a mistyped name would never fire.
    fn check_hook(&self, hook: &str) -> PyResult<()> {
        let known =
            HOOKS.iter().map(|spec| spec.name).chain(self.events.iter().map(String::as_str));
        if known.clone().any(|name| name == hook) {
            return Ok(());
        }
        let suggestion = name::suggestion(hook, known);
        Err(PyValueError::new_err(format!("There is no hook '{hook}'.{suggestion}")))
    }
}

#[pymethods]
impl Manager {
    #[new]
    #[pyo3(signature = (
        *, config=true, pure=None, journal=true, follow=true, watch=false, approver=None,
        events=Vec::new(), conversation_events=Vec::new(), python_plugins=true,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        py: Python<'_>,
        config: bool,
        pure: Option<bool>,
        journal: bool,
        follow: bool,
        watch: bool,
        approver: Option<Bound<'_, PyAny>>,
        events: Vec<String>,
        conversation_events: Vec<String>,
        python_plugins: bool,
    ) -> PyResult<Self> {
        let all_events = [&events[..], &conversation_events].concat();
        if let Some(taken) = all_events.iter().find(|name| HookSpec::named(name).is_some()) {
            return Err(PyValueError::new_err(format!("'{taken}' is the name of a built-in hook")));
        }
        // A worker is the command, since a copy of this process would be the interpreter.
        let command: PathBuf =
            py.import("praisonai_native._command")?.call_method0("find")?.extract()?;
        let mut environment = Environment::from_process().with_worker_program(command);
        if !python_plugins && environment.var("PRAISONAI_PYTHON").is_none() {
            // The entry points that PraisonAI runs are those of this Python.
            let python: String = py.import("sys")?.getattr("executable")?.extract()?;
            environment = environment.with_var("PRAISONAI_PYTHON", python);
        }
        let builder = praisonai_host_builtins::offer(PluginManager::builder())
            .environment(environment)
            .journal(journal)
            .progress(|line| tracing::info!("{line}"))
            .hook_model(host::ask_model)
            .hook_client(host::BundleClient::default());
        let builder = if config { builder } else { builder.without_config() };
        let builder = if python_plugins { builder } else { builder.inside_praisonai() };
        let builder = pure.into_iter().fold(builder, Builder::pure);
        let builder = events.into_iter().fold(builder, Builder::event);
        let recipe = Recipe {
            builder: conversation_events.into_iter().fold(builder, Builder::conversation_event),
            follow: if watch { Some(Follow::Files) } else { follow.then_some(Follow::Requests) },
            approver: approver.map(as_approver).transpose()?,
            changes: Vec::new(),
            is_shut_down: false,
        };
        let host = Owned::new(Host::new(recipe.clone()).into()).into();
        Ok(Self { state: State { recipe, host }.into(), events: all_events })
    }

    /// Loads the enabled plugins now, and raises `LoadError` if the start is refused.
    fn load(&self, py: Python<'_>) -> PyResult<()> {
        self.start(py, PluginManager::load)
    }

    /// Swaps in what has changed on disk. After a `LoadError`, the last good set goes on running.
    fn reload(&self, py: Python<'_>) -> PyResult<()> {
        self.start(py, PluginManager::reload)
    }

    /// Shuts all plugins down. Every event is then denied, until `load` is called.
    fn shutdown(&self, py: Python<'_>) -> PyResult<()> {
        lock(&self.state).recipe.is_shut_down = true;
        self.with_host(py, |host| Ok(host.manager()?.shutdown()?))
    }

    /// Switches a plugin on, whatever the config says. No file changes.
    fn enable(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.change(py, move |manager| manager.enable(&name))
    }

    /// Unwires a plugin, which keeps its state. No file changes.
    fn disable(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.change(py, move |manager| manager.disable(&name))
    }

    fn _register(&self, py: Python<'_>, functions: &Functions) -> PyResult<()> {
        functions.hooks.iter().try_for_each(|hook| self.check_hook(hook))?;
        let plugin = functions.plugin();
        self.change(py, move |manager| manager.register(plugin.clone()))
    }

    /// Whether the config enables a plugin by this name. It loads no plugin.
    fn _is_named(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        self.with_host(py, |host| Ok(host.manager()?.config()?.selection(name) == Selection::Named))
    }

    /// Shuts a plugin down, and forgets it if it is a function that was registered.
    fn unregister(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.change(py, move |manager| manager.unregister(&name))
    }

    /// Loads the one plugin at `path`: a library, a `.rs` file, a package or a bundle.
    fn load_plugin(&self, py: Python<'_>, path: PathBuf) -> PyResult<PluginInfo> {
        let path = std::path::absolute(path)?;
        self.change(py, move |manager| {
            let plugin = manager.load_plugin(&path)?;
            Ok(PluginInfo::new(&plugin, manager.snapshot().inventory()))
        })
    }

    /// Every plugin that is found, enabled or not. It loads none.
    fn plugins(&self, py: Python<'_>) -> PyResult<Vec<PluginInfo>> {
        let list =
            |all: &Inventory| all.plugins.iter().map(|it| PluginInfo::new(it, all)).collect();
        self.with_host(py, |host| {
            let manager = host.manager()?;
            Ok(match manager.loaded_names().is_empty() {
                true => list(&manager.discover_plugins()?),
                false => list(manager.snapshot().inventory()),
            })
        })
    }

    /// The tools of the enabled plugins.
    fn tools(this: &Bound<'_, Self>) -> PyResult<Vec<Tool>> {
        let tools = this.get().with_host(this.py(), |host| {
            let snapshot = host.snapshot()?;
            snapshot.check_running("before_tool_definitions")?;
            Ok(Vec::from_iter(snapshot.tools().cloned()))
        })?;
        Ok(tools.into_iter().map(|tool| Tool { manager: this.clone().unbind(), tool }).collect())
    }

    /// Asks a plugin one of its queries.
    #[pyo3(signature = (plugin, name, arguments=None))]
    fn query<'py>(
        &self,
        py: Python<'py>,
        plugin: &str,
        name: &str,
        arguments: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let arguments = Seen::mapping(py, arguments)?.map();
        let answer =
            self.with_host(py, |host| Ok(host.snapshot()?.query(plugin, name, arguments)))?;
        to_python(py, &answer.map_err(errors::Error::new_err)?)
    }

    /// Whether firing this hook would reach a plugin, or be denied for want of plugins.
    fn has_hooks(&self, py: Python<'_>, hook: &str) -> PyResult<bool> {
        self.check_hook(hook)?;
        self.with_host(py, |host| Ok(host.snapshot()?.has_hooks_named(hook)))
    }

    /// Whether this hook can be changed or denied.
    fn is_guarded(&self, py: Python<'_>, hook: &str) -> PyResult<bool> {
        self.check_hook(hook)?;
        self.with_host(py, |host| Ok(host.snapshot()?.is_guarded_named(hook)))
    }

    /// A sentence for each plugin that guards a hook which only `emit` would fire.
    fn uncalled_guards(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with_host(py, |host| Ok(host.snapshot()?.uncalled_guards(Front::Python)))
    }

    /// Fires a hook, or an event of the application's own. Raises `Denied`.
    #[pyo3(signature = (hook, fields=None, *, scope=None))]
    fn emit<'py>(
        &self,
        py: Python<'py>,
        hook: &str,
        fields: Option<&Bound<'py, PyAny>>,
        scope: Option<&Scope>,
    ) -> PyResult<Passed> {
        let (seen, settings) = (Seen::mapping(py, fields)?, Settings::of(py, scope)?);
        let mut fields = seen.map();
        let passed = self.with_host(py, |host| {
            let fired =
                host.snapshot()?.emit_named(&host.scope(settings.as_deref())?, hook, &mut fields);
            Ok(fired.map_err(PyValueError::new_err)??)
        })?;
        Ok(Passed {
            fields: seen.edited(fields)?,
            edited: passed.edited,
            approved: passed.approved,
            answer: to_python(py, &passed.answer.unwrap_or_default().1)?.unbind(),
        })
    }

    /// Passes a call through its guards. `tool` is a plugin's `Tool`, or the name of one of your
    /// own, whose arguments must fit `parameters` if you give that schema.
    #[pyo3(signature = (tool, arguments, *, call_id=None, description="", parameters=None, scope=None))]
    fn admit_tool<'py>(
        &self,
        tool: &Bound<'py, PyAny>,
        arguments: &Bound<'py, PyAny>,
        call_id: Option<&Bound<'py, PyString>>,
        description: &str,
        parameters: Option<&Bound<'py, PyAny>>,
        scope: Option<&Scope>,
    ) -> PyResult<ToolCall> {
        let py = tool.py();
        let tool = match tool.cast::<Tool>() {
            Ok(provided) => Callee::Provided(provided.get().tool.name().clone()),
            Err(_) => {
                let schema = parameters.map(|it| Seen::mapping(py, Some(it))).transpose()?;
                let schema = schema.map_or(Value::Null, |it| it.value);
                Callee::Own(praisonai_host::Tool::new(text(tool.cast()?)?, description, schema))
            }
        };
        let call_id = call_id.map(text).transpose()?.filter(|id| !id.is_empty());
        let settings = Settings::of(py, scope)?;
        let offer = settings.as_ref().and_then(|it| it.offer.clone());
        ToolCall::admit(
            py,
            self,
            tool_call::Request { tool, call_id, offer, settings },
            Some(arguments),
        )
    }

    /// Passes a whole conversation, and the request for its next answer, through their hooks.
    #[pyo3(signature = (messages, *, model="", params=None, tools=None, judge_results=true, scope=None))]
    fn admit_model<'py>(
        &self,
        messages: &Bound<'py, PyAny>,
        model: &str,
        params: Option<&Bound<'py, PyAny>>,
        tools: Option<&Bound<'py, PyAny>>,
        judge_results: bool,
        scope: Option<&Scope>,
    ) -> PyResult<ModelCall> {
        let py = messages.py();
        let request = model_call::Request {
            model: Text::from(model),
            messages: Seen::sequence(py, Some(messages))?,
            params: Seen::mapping(py, params)?,
            tools: Seen::sequence(py, tools)?,
            judge_results,
        };
        // Guards look for text by a message's role, and would pass over one that has none.
        if let Some(at) =
            request.messages.list().iter().position(|it| it["role"].as_str().is_none())
        {
            let fault = format!("message {at} has no 'role'; give each as Chat Completions has it");
            return Err(PyValueError::new_err(fault));
        }
        ModelCall::admit(&self.host(), Settings::of(py, scope)?.as_deref(), request)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn aemit<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "emit", args, kwargs)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn aadmit_tool<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "admit_tool", args, kwargs)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn aadmit_model<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        offloaded(this, "admit_model", args, kwargs)
    }
}
