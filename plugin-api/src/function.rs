//! A plugin made of closures.

use std::fmt::Display;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::events::{Event, Hook};
use crate::glue::{Arguments, Binding, Bound, Encodable, Output, Returned, schema_of};
use crate::manifest::{HookInfo, Manifest, Record, ToolInfo};
use crate::plugin::Item;
use crate::{Context, HookReturn, Map, Plugin, Value};

/// A plugin made of closures, for a host application to register.
///
/// ```
/// use praisonai_plugin_api::{FunctionPlugin, prelude::*};
///
/// let plugin = FunctionPlugin::new("careful")
///     .hook(|_: &BeforeTool| Verdict::ask("Delete it?"))
///     .matching("delete_*")
///     .hook(|call: &AfterTool| println!("{} ran", call.tool_name()));
/// ```
#[derive(Clone)]
#[must_use = "a plugin does nothing until it is registered"]
pub struct FunctionPlugin {
    header: Manifest,
    items: Vec<Item>,
}

impl FunctionPlugin {
    /// A plugin with a name and nothing else.
    pub fn new(name: impl Into<String>) -> Self {
        Self { header: Manifest::new(name), items: Vec::new() }
    }

    /// Sets its version.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.header.version = version.into();
        self
    }

    /// Says what it does.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.header.description = description.into();
        self
    }

    /// Sets the core versions that it works with.
    pub fn core(mut self, range: impl Into<String>) -> Self {
        self.header.core = range.into();
        self
    }

    /// Names a plugin that must load first, as `name` or `name range`.
    pub fn requires(mut self, requirement: impl Into<String>) -> Self {
        self.header.requires.push(requirement.into());
        self
    }

    /// Names a plugin that can't be loaded beside it.
    pub fn conflicts(mut self, plugin: impl Into<String>) -> Self {
        self.header.conflicts.push(plugin.into());
        self
    }

    /// Names something that it changes.
    pub fn modifies(mut self, target: impl Into<String>) -> Self {
        self.header.modifies.push(target.into());
        self
    }

    /// Names a list option that adds up across config files, instead of being replaced.
    pub fn additive_option(mut self, option: impl Into<String>) -> Self {
        self.header.additive_options.push(option.into());
        self
    }

    /// Names a list option that users may add to when an administrator has enabled the plugin.
    pub fn restrictive_option(mut self, option: impl Into<String>) -> Self {
        self.header.restrictive_options.push(option.into());
        self
    }

    /// Adds a hook. The closure's argument says which, and its return type says in what role.
    pub fn hook<E: Hook, R: HookReturn>(
        self,
        hook: impl Fn(&E) -> R + Send + Sync + 'static,
    ) -> Self {
        let spec = const { E::SPEC.expect("`&Event` fits any hook; name one with `on`") };
        self.add_hook(spec.name, hook)
    }

    /// Adds a hook by name, which may be an event of the host application's own.
    pub fn on<R: HookReturn>(
        self,
        name: &str,
        hook: impl Fn(&Event) -> R + Send + Sync + 'static,
    ) -> Self {
        self.add_hook(name, hook)
    }

    /// Sets the priority of the hook that was just added. Lower runs first.
    ///
    /// # Panics
    /// If the last thing added was not a hook.
    pub fn priority(mut self, priority: i32) -> Self {
        self.last_hook().priority = priority;
        self
    }

    /// Limits the hook that was just added to some tools or phases, as in `read_*|write_file`.
    ///
    /// # Panics
    /// If the last thing added was not a hook.
    pub fn matching(mut self, matcher: impl Into<String>) -> Self {
        self.last_hook().matcher = Some(matcher.into());
        self
    }

    /// Shows the hook that was just added each tool call under only one of its names.
    ///
    /// # Panics
    /// If the last thing added was not a hook.
    pub fn once(mut self) -> Self {
        self.last_hook().once = true;
        self
    }

    /// Adds a tool whose arguments are the fields of a struct.
    pub fn tool<A: DeserializeOwned + JsonSchema, T: Serialize, E: Display>(
        self,
        name: &str,
        description: &str,
        tool: impl Fn(A) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        let record = Record::Tool(ToolInfo::new(name, description));
        self.add_function(record, schema_of::<A>(), move |arguments| {
            let arguments = arguments.values.decode().map_err(|error| error.to_string())?;
            Output(Returned(tool(arguments)).into_result()?).into_value()
        })
    }

    /// Adds a tool whose arguments are described by a JSON Schema.
    pub fn tool_with_schema(
        self,
        name: &str,
        description: &str,
        parameters: Value,
        tool: impl Fn(&Context, &Map) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        let record = Record::Tool(ToolInfo::new(name, description));
        self.add_function(record, parameters, move |arguments| {
            tool(arguments.context, arguments.values.as_object().unwrap_or(Map::empty()))
        })
    }

    /// Makes each call of the tool that was just added need approval.
    ///
    /// # Panics
    /// If the last thing added was not a tool.
    pub fn needs_approval(mut self) -> Self {
        match self.items.last_mut().map(|item| &mut item.record) {
            Some(Record::Tool(tool)) => tool.needs_approval = true,
            _ => panic!("`needs_approval` follows a tool"),
        }
        self
    }

    /// Adds a question that plugins which require this one may ask.
    pub fn query(
        self,
        name: &str,
        query: impl Fn(&Value) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        let record = Record::Query { name: name.into() };
        self.add_function(record, Map::new().into(), move |arguments| query(arguments.values))
    }

    fn add_hook<E: Hook, R: HookReturn>(
        self,
        name: &str,
        hook: impl Fn(&E) -> R + Send + Sync + 'static,
    ) -> Self {
        let hook = Arc::new(hook);
        self.add(Record::Hook(HookInfo::new(name, R::ROLE)), move |binding| {
            let hook = hook.clone();
            Bound::hook(binding, move |event| hook(event))
        })
    }

    fn add_function(
        self,
        record: Record,
        parameters: Value,
        function: impl Fn(Arguments<'_>) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(function);
        self.add(record, move |_| {
            let function = function.clone();
            Bound::function(parameters.clone(), move |arguments| function(arguments))
        })
    }

    fn add(
        mut self,
        record: Record,
        bind: impl Fn(&Binding) -> Bound + Send + Sync + 'static,
    ) -> Self {
        self.items.push(Item { record, bind: Arc::new(bind) });
        self
    }

    fn last_hook(&mut self) -> &mut HookInfo {
        match self.items.last_mut().map(|item| &mut item.record) {
            Some(Record::Hook(hook)) => hook,
            _ => panic!("`priority`, `matching` and `once` follow a hook"),
        }
    }
}

impl From<FunctionPlugin> for Plugin {
    fn from(plugin: FunctionPlugin) -> Self {
        Self::new(plugin.header, plugin.items)
    }
}
