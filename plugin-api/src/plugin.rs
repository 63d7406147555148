//! A plugin as a value, and how it starts.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use praisonai_plugin_abi::{Call, Export, Handler, Instance, Reply, Status, unwind};

use crate::events::HookSpec;
use crate::glue::{Binding, Bound, Constructor, Header, Registration, State};
use crate::manifest::{HookInfo, Manifest, Record, Role};
use crate::{Host, List, Map, Value};

/// A plugin that is linked into the host, ready to be registered. It comes from the `plugin()`
/// that `export_plugin!` defines, from [`Plugin::from_value`], or from a
/// [`FunctionPlugin`](crate::FunctionPlugin).
#[derive(Clone)]
pub struct Plugin {
    manifest: Manifest,
    items: Vec<Item>,
    constructors: Vec<&'static Constructor>,
    state: Option<State>,
    /// Starts it, if its code is in another process.
    elsewhere: Option<Arc<Start>>,
}

type Start = dyn Fn(Handler, Map) -> Result<Instance, Reply> + Send + Sync;

/// A hook, tool or query that is yet to be bound to a started plugin.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) record: Record,
    pub(crate) bind: Arc<dyn Fn(&Binding) -> Bound + Send + Sync>,
}

impl Plugin {
    /// A plugin whose hooks and tools are the methods of a `#[plugin]` type, and whose state is
    /// `value`. Keep a clone of the `Arc` to read that state.
    pub fn from_value<T: Any + Send + Sync>(name: impl Into<String>, value: Arc<T>) -> Self {
        let owned = |_: &str, owner| owner == Some(TypeId::of::<T>());
        Self::collect(Manifest::new(name), owned).with_state(value)
    }

    /// This plugin with `value` as its state, in place of one built from the config's options.
    #[must_use]
    pub fn with_state<T: Any + Send + Sync>(self, value: Arc<T>) -> Self {
        Self { state: Some(value), ..self }
    }

    /// What the plugin is, and what it provides.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The plugin made of all items in the header's module and below it.
    #[doc(hidden)]
    pub fn from_header(header: &Header) -> Self {
        let manifest = Manifest::from_section(header.record).expect("the macro wrote a header");
        Self::collect(manifest, |module, _| {
            let rest = module.strip_prefix(header.module);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
        })
    }

    /// A plugin whose code is in another process, where `start` instantiates it.
    #[doc(hidden)]
    pub fn elsewhere(
        manifest: Manifest,
        start: impl Fn(Handler, Map) -> Result<Instance, Reply> + Send + Sync + 'static,
    ) -> Self {
        Self { elsewhere: Some(Arc::new(start)), ..Self::new(manifest, Vec::new()) }
    }

    pub(crate) fn collect(
        header: Manifest,
        belongs: impl Fn(&str, Option<TypeId>) -> bool,
    ) -> Self {
        let mut registrations: Vec<_> = inventory::iter::<Registration>()
            .filter(|item| belongs(item.module, item.owner.map(|owner| owner())))
            .collect();
        // The linker's order varies between builds. A record ends with its function's name.
        registrations.sort_by_key(|item| (item.record, item.module));
        let items = registrations.into_iter().map(|item| Item {
            record: serde_json::from_slice(item.record).expect("the macro wrote a record"),
            bind: Arc::new(item.bind),
        });
        let constructors = inventory::iter::<Constructor>()
            .filter(|constructor| belongs(constructor.module, Some((constructor.owner)())));
        Self { constructors: constructors.collect(), ..Self::new(header, items.collect()) }
    }

    pub(crate) fn new(header: Manifest, items: Vec<Item>) -> Self {
        let manifest = header.with_records(items.iter().map(|item| item.record.clone()));
        Self { manifest, items, constructors: Vec::new(), state: None, elsewhere: None }
    }

    /// Starts the plugin, as `PluginModule::instantiate` describes.
    #[doc(hidden)]
    pub fn instantiate(&self, host: Handler, options: Map) -> Result<Instance, Reply> {
        match &self.elsewhere {
            Some(start) => start(host, options),
            None => unwind::catch(|| self.start(Host::new(host), options))?,
        }
    }

    fn start(&self, host: Host, options: Map) -> Result<Instance, Reply> {
        let mut binding = Binding { host: host.separate(), services: host, state: None };
        let mut fields = [options.into()];
        self.run_own("on_config", &binding, &mut fields)?;
        let options = fields[0].as_object().unwrap_or(Map::empty());

        let about = self.check_option_names(options)?;
        binding.state = self.build_state(options, &binding.host).map_err(Reply::failed)?;
        let exports = self.items.iter().map(|item| item.export(&binding)).collect();
        self.run_own("on_init", &binding, &mut [self.manifest.name.as_str().into()])?;
        Ok(Instance { exports, about: about.with("keeps_host", binding.host.is_shared()) })
    }

    /// Checks the names and types of `options` without starting the plugin. If an `on_config` hook
    /// may change them first, nothing can be told.
    #[doc(hidden)]
    pub fn check_options(&self, options: &Map) -> Result<(), Reply> {
        if !self.hooks("on_config").is_empty() {
            return Ok(());
        }
        self.check_option_names(options)?;
        let constructor = self.constructors.first().filter(|_| self.state.is_none());
        constructor.map_or(Ok(()), |only| (only.check_options)(options)).map_err(Reply::failed)
    }

    /// Refuses an unknown key. Otherwise returns what tells the host which keys are known.
    fn check_option_names(&self, options: &Map) -> Result<Map, Reply> {
        let names = self.option_names();
        let names_value = Value::from(names.map(|names| List::from_iter(names.iter().copied())));
        let about = Map::from([("options", names_value)]);
        let is_unknown = |key: &&crate::Text| names.is_some_and(|names| !names.contains(&&***key));
        let Some(key) = options.keys().find(is_unknown) else { return Ok(about) };
        let value = about.with("unknown", key).into();
        Err(Reply { value, ..Reply::failed(format!("unknown option `{key}`")) })
    }

    /// The names of its options. `None` if it accepts any key, as it does if an `on_config` hook
    /// reads them untyped.
    #[doc(hidden)]
    pub fn option_names(&self) -> Option<&'static [&'static str]> {
        if self.elsewhere.is_some() {
            return None;
        }
        let typed = self.constructors.first().map_or(Some(&[][..]), |only| (only.option_names)());
        typed.filter(|names| !names.is_empty() || self.hooks("on_config").is_empty())
    }

    fn build_state(&self, options: &Map, host: &Host) -> Result<Option<State>, String> {
        match (&self.state, self.constructors.as_slice()) {
            (Some(state), _) => Ok(Some(state.clone())),
            (None, []) => Ok(None),
            (None, [only]) => (only.build)(options, host).map(Some),
            (None, _) => Err("it has two `#[plugin]` blocks; merge them into one".into()),
        }
    }

    fn hooks(&self, name: &str) -> Vec<(&HookInfo, &Item)> {
        let hooks = self.items.iter().filter_map(|item| match &item.record {
            Record::Hook(hook) if hook.name == name => Some((hook, item)),
            _ => None,
        });
        let mut hooks: Vec<_> = hooks.collect();
        hooks.sort_by_key(|(hook, _)| (hook.role, hook.priority));
        hooks
    }

    /// Runs a lifecycle hook. Any failure stops the load, whatever the hook's role.
    fn run_own(&self, name: &str, binding: &Binding, fields: &mut [Value]) -> Result<(), Reply> {
        let spec = HookSpec::named(name).expect("a lifecycle hook");
        for (hook, item) in self.hooks(name) {
            let call = Call::new(name, Map::empty(), fields);
            let Some(reply) = (item.bind)(binding).handler.call(&call) else { continue };
            let applied = match reply.status {
                Status::PROCEED if hook.role == Role::Editor => {
                    reply.edits.iter().try_for_each(|edit| spec.apply(fields, edit))
                }
                Status::DENY | Status::FAILED => Err(reply.message.into()),
                _ => Err("it can only proceed or deny".into()),
            };
            applied.map_err(|cause| Reply::failed(format!("{name}: {cause}")))?;
        }
        Ok(())
    }
}

impl Item {
    fn export(&self, binding: &Binding) -> Export {
        let Bound { handler, parameters, output_schema } = (self.bind)(binding);
        let mut record = self.record.to_map();
        if let Some(parameters) = parameters {
            record.insert("parameters", parameters);
        }
        if let Some(output_schema) = output_schema {
            record.insert("output_schema", output_schema);
        }
        Export { record, handler }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plugin").field(&self.manifest.name).finish()
    }
}
