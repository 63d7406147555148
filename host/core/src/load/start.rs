//! Starts each plugin that is ready, or keeps the one that already runs.

use std::path::Path;
use std::sync::Arc;

use praisonai_host_base::name;
use praisonai_host_bundle::{ActiveBundle, HookClient};
use praisonai_host_loader::library::{Image, LibraryError};
use praisonai_host_loader::worker::{self, Guest};
use praisonai_host_runtime::{HookModel, LatestRegistry, Link, Running, Services};
use praisonai_plugin_abi::{Handler, Instance, Map, Reply};
use praisonai_plugin_api::manifest::{Manifest, OPTION_WARNINGS};

use super::fingerprint::Fingerprint;
use super::{Loaded, Replaying};
use crate::admit::{self, Inventory, PluginInfo, Problem, ProblemKind, Status};
use crate::config::{Config, Environment, Isolation, PluginSettings, StoreSettings};
use crate::discover::Code;

pub(super) const MISREGISTERED: &str = "it did not register the hooks and tools that its manifest \
    lists; put `export_plugin!` in the crate root, with all of them in that crate";

/// What a load works with.
pub(crate) struct Loader<'a> {
    /// What runs now.
    pub(crate) previous: &'a Loaded,
    /// Whether to restart the plugins whose code or settings have changed.
    pub(crate) refresh: bool,
    /// Whether to continue after a fatal problem, to find the other plugins' problems too.
    pub(crate) is_dry_run: bool,
    /// Whether a disabled plugin, by its key, is to stay loaded.
    pub(crate) is_paused: &'a dyn Fn(&str) -> bool,
    /// The store of the plugins that the policy does not enable.
    pub(crate) store: &'a StoreSettings,
    pub(crate) config: &'a Config,
    pub(crate) replaying: Option<&'a Replaying>,
    pub(crate) latest: &'a LatestRegistry,
    pub(crate) hook_model: Option<&'a HookModel>,
    pub(crate) hook_client: Option<&'a Arc<dyn HookClient>>,
    pub(crate) project: &'a Path,
    pub(crate) environment: &'a Environment,
}

enum Step<'a> {
    Keep(&'a (Arc<Running>, Fingerprint)),
    Start(Box<Fingerprint>),
}

impl Step<'_> {
    /// The library that this step has to read.
    fn library(&self) -> Option<&Path> {
        if let Self::Start(fingerprint) = self { fingerprint.library() } else { None }
    }
}

/// Loads the plugins at the positions in `order`, and records each result in `inventory`. It stops
/// at a fatal problem. Dropping the result unloads them.
pub(crate) fn load(inventory: &mut Inventory, order: &[usize], loader: &Loader<'_>) -> Loaded {
    let steps: Vec<_> = order.iter().map(|&index| loader.step(&inventory.plugins[index])).collect();
    let libraries: Vec<_> = steps.iter().filter_map(Step::library).collect();
    let mut images = Image::read_all(&libraries, loader.environment).into_iter();

    let mut loaded = Loaded::default();
    for (&index, step) in order.iter().zip(steps) {
        let plugin = &mut inventory.plugins[index];
        let image = step.library().and_then(|_| images.next());
        let required = loaded.required_by(&plugin.manifest);
        let required = required.map_err(|name| format!("it requires '{name}', which did not load"));
        let mut kind = ProblemKind::Load;
        let started = required.and_then(|required| match step {
            Step::Keep(entry) => Ok(entry.clone()),
            Step::Start(fingerprint) => {
                let read = image.as_ref().and_then(|it| it.as_ref().ok());
                if let Some((signature, image)) = plugin.signature.as_ref().zip(read) {
                    let checked = signature.check(&plugin.key, image);
                    checked.inspect_err(|_| kind = ProblemKind::Signature)?;
                }
                let fingerprint = fingerprint.with_image(read);
                Ok((loader.start(plugin, image, required)?.into(), fingerprint))
            }
        });
        match started {
            Ok(entry) => {
                plugin.status = Status::Loaded;
                let stated = std::mem::replace(&mut plugin.manifest, entry.0.manifest().clone());
                inventory.problems.extend(missing_client(plugin, loader));
                plugin.option_names = entry.0.about()["options"].decode().ok();
                inventory.problems.extend(option_warnings(plugin, &entry.0));
                let warnings = entry.0.about()["warnings"].decode().unwrap_or_default();
                loaded.push(&plugin.key, entry);
                if plugin.is_python() {
                    admit::judge_started(inventory, index, &stated, warnings);
                }
            }
            Err(cause) => {
                let message = failure_message(plugin, &cause);
                inventory.fail(index, kind, message);
                if !loader.is_dry_run && inventory.problems.last().is_some_and(|it| it.fatal) {
                    break;
                }
            }
        }
    }
    for plugin in inventory.plugins.iter_mut().filter(|plugin| plugin.status == Status::Disabled) {
        if (loader.is_paused)(&plugin.key)
            && let Step::Keep(entry) = loader.step(plugin)
        {
            plugin.status = Status::Paused;
            loaded.push(&plugin.key, entry.clone());
        }
    }
    loaded
}

pub(crate) fn failure_message(plugin: &PluginInfo, cause: &str) -> String {
    let cause = plugin.resolved.hide_in_error(cause);
    let cause = cause.trim_end_matches('.');
    let stop = if cause.ends_with('?') { "" } else { "." };
    format!("Plugin '{}' ({}) failed to load: {cause}{stop}", plugin.name(), plugin.place())
}

fn missing_client(plugin: &PluginInfo, loader: &Loader<'_>) -> Option<Problem> {
    let Ok(Code::Bundle(bundle)) = &plugin.code else { return None };
    (loader.hook_client.is_none() && bundle.needs_hook_client()).then(|| {
        let message = format!(
            "Plugin '{}' has `http` or `mcp_tool` hooks, and this application has no client for \
             them. Outside an agent they fail, and one that can block then denies.",
            plugin.name()
        );
        plugin.problem(ProblemKind::Hook, message)
    })
}

/// The warnings that a plugin reports about its own options.
fn option_warnings(plugin: &PluginInfo, running: &Running) -> Vec<Problem> {
    let Manifest { name, queries, .. } = running.manifest();
    if !queries.iter().any(|query| query == OPTION_WARNINGS) {
        return Vec::new();
    }
    let warnings = running.query(OPTION_WARNINGS, Map::new().into()).and_then(|answer| {
        answer.decode().map_err(|_| format!("`{OPTION_WARNINGS}` must return a list of strings."))
    });
    let problem = |warning: String| {
        let warning = plugin.resolved.hide_in_error(&warning);
        Problem::warning(name, ProblemKind::Options, format!("Plugin '{name}': {warning}"))
    };
    warnings.unwrap_or_else(|failure| vec![failure]).into_iter().map(problem).collect()
}

impl<'a> Loader<'a> {
    fn store(&self, plugin: &PluginInfo) -> &'a StoreSettings {
        self.config.managed_store(&plugin.key).unwrap_or(self.store)
    }

    fn step(&self, plugin: &PluginInfo) -> Step<'a> {
        let fingerprint = || Fingerprint::of(plugin, self.environment, self.store(plugin));
        match self.previous.entry(&plugin.key) {
            Some(entry)
                if entry.1.is_from(plugin)
                    && (!self.refresh || entry.1.is_still(&fingerprint())) =>
            {
                Step::Keep(entry)
            }
            _ => Step::Start(fingerprint().into()),
        }
    }

    fn start(
        &self,
        plugin: &PluginInfo,
        image: Option<Result<Image, LibraryError>>,
        required: Vec<Arc<Running>>,
    ) -> Result<Running, String> {
        let is_confined = plugin.settings.isolation == Isolation::Sandbox;
        let link = Link::new(plugin.name(), required);
        let in_memory = StoreSettings::default();
        let store = if self.replaying.is_some() { &in_memory } else { self.store(plugin) };
        let (store, key) = (store.store()?, plugin.key.clone());
        let services = Services {
            store: Box::new(move |operation, arguments| store.serve(&key, operation, arguments)),
            link: link.clone(),
            latest: self.latest.clone(),
            hook_model: self.hook_model.cloned(),
            models: match &plugin.code {
                Ok(Code::Bundle(bundle)) => bundle.models(&plugin.resolved.options),
                _ => Map::new(),
            },
            may_act: !is_confined,
            // A bundle's hooks are programs of the user's, and linked code is the application's.
            may_ask_model: plugin.settings.allow_model
                || matches!(plugin.code, Ok(Code::Bundle(_) | Code::Linked(_))),
        };
        let image = image.transpose().map_err(|error| error.to_string())?;
        let is_library = image.is_some();
        if image
            .as_ref()
            .is_some_and(|image| !declares_the_same(image.manifest(), &plugin.manifest))
        {
            return Err("it changed while it was being loaded; try again".into());
        }
        let instance = instantiate(plugin, image, services.into_handler(), self);
        let instance =
            instance.inspect_err(|_| link.bind(Vec::new())).map_err(|failure| explain(&failure))?;
        let running =
            Running::new(&plugin.manifest, plugin.resolved.secrets.hide_in_replies(instance), link);
        if is_library && *running.manifest() != plugin.manifest {
            return Err(MISREGISTERED.into());
        }
        Ok(running)
    }
}

fn instantiate(
    plugin: &PluginInfo,
    image: Option<Image>,
    host: Handler,
    &Loader { config, environment, project, replaying, hook_client, .. }: &Loader<'_>,
) -> Result<Instance, Reply> {
    let host = replaying.into_iter().fold(host, |host, it| it.restrict(plugin.name(), host));
    let options = plugin.resolved.options.clone();
    let in_worker = |guest, host, options| {
        let settings = plugin.settings.for_worker(options);
        worker::instantiate(plugin.name(), &settings, guest, host, environment)
    };
    match (&plugin.code, image, plugin.settings.isolation) {
        (Ok(Code::Linked(linked)), _, Isolation::None) => linked.instantiate(host, options),
        (_, Some(image), Isolation::None) => {
            let module = image.open().map_err(|error| Reply::failed(error.to_string()))?;
            module.instantiate()(host, options).into_result()
        }
        (Ok(Code::Bundle(bundle)), _, Isolation::None) => {
            let bundle = ActiveBundle::new(bundle, environment, project, &options)?;
            let instance =
                bundle.instantiate(host, hook_client, plugin.settings.allow_conversation);
            Ok(replaying.into_iter().fold(instance, |it, replay| replay.restrict_scripts(it)))
        }
        (_, Some(image), _) => in_worker(Guest::Library(image), host, options),
        (Ok(Code::Python(code)), ..) => {
            let interpreter = config.interpreter(&plugin.key, plugin.origin, environment);
            in_worker(
                Guest::Python(code.clone(), interpreter.map_err(Reply::failed)?),
                host,
                options,
            )
        }
        _ => Err(Reply::failed("only a library can be isolated")),
    }
}

/// The name is left out, since a package may have renamed the plugin.
fn declares_the_same(library: &Manifest, checked: &Manifest) -> bool {
    let mut library = library.clone();
    library.name.clone_from(&checked.name);
    library == *checked
}

/// The cause of a failed start. For an unknown option, it suggests a similar option or host key.
pub(crate) fn explain(failure: &Reply) -> String {
    let Some(unknown) = failure.value["unknown"].as_str() else {
        return failure.message.to_string();
    };
    let own =
        failure.value["options"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    let own: Vec<_> = own.collect();
    let mut next_step = name::suggestion(unknown, own.iter().chain(PluginSettings::KEYS).copied());
    if next_step.is_empty() {
        next_step = format!(
            " It takes {}.",
            if own.is_empty() { "no options".into() } else { own.join(", ") }
        );
    }
    format!("{}.{next_step}", failure.message)
}
