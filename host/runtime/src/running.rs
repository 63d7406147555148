//! A plugin that has started.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host_base::name;
use praisonai_plugin_abi::{Call, Export, Handler, Instance, Status};
use praisonai_plugin_api::manifest::{Manifest, Record};
use praisonai_plugin_api::{Map, Text, Value};

use crate::tool::{Tool, portable};

/// A started plugin. Registries share it. When the last of them is dropped, no call can be in
/// flight, so that is when `on_shutdown` runs.
pub struct Running {
    pub(crate) name: Text,
    manifest: Manifest,
    /// In the order of the manifest's hooks.
    pub(crate) hooks: Vec<Arc<Handler>>,
    pub(crate) tools: Vec<(Tool, Arc<Handler>)>,
    queries: Vec<(String, Handler)>,
    about: Map,
    link: Arc<Link>,
}

/// A plugin's identity towards the host. It exists before the plugin starts, since a plugin may
/// call the host while it does.
pub struct Link {
    pub(crate) plugin: Text,
    required: Mutex<Vec<Arc<Running>>>,
}

impl Link {
    /// The link of a plugin that may query the `required` ones.
    pub fn new(plugin: &str, required: Vec<Arc<Running>>) -> Arc<Self> {
        Arc::new(Self { plugin: plugin.into(), required: Mutex::new(required) })
    }

    /// Points the plugin at the running versions of those that it requires.
    pub fn bind(&self, required: Vec<Arc<Running>>) {
        // The old ones may shut down as they drop, so that happens outside the lock.
        let old = std::mem::replace(&mut *self.required.lock(), required);
        drop(old);
    }

    pub(crate) fn required(&self, plugin: &str) -> Option<Arc<Running>> {
        self.required.lock().iter().find(|it| name::same(&it.name, plugin)).cloned()
    }
}

impl Running {
    /// The plugin that was admitted with this manifest, and has started as `instance`.
    pub fn new(admitted: &Manifest, instance: Instance, link: Arc<Link>) -> Self {
        let name = Text::from(&admitted.name);
        let (mut hooks, mut tools, mut queries, mut records) = (vec![], vec![], vec![], vec![]);
        for Export { record, handler } in instance.exports {
            let record = Value::from(record);
            let decoded = record.decode().unwrap_or(Record::Unknown);
            match decoded.clone() {
                Record::Hook(hook) => hooks.push((hook, Arc::new(handler))),
                Record::Tool(tool) => {
                    let defined =
                        Tool::new(tool.name, tool.description, portable(&record["parameters"]))
                            .with_output_schema(portable(&record["output_schema"]));
                    tools.push((
                        defined.with_approval(tool.needs_approval).with_plugin(&name),
                        handler.into(),
                    ));
                }
                Record::Query { name } => queries.push((name, handler)),
                _ => {}
            }
            records.push(decoded);
        }
        hooks.sort_by(|(one, _), (other, _)| one.cmp(other));
        let mut header = admitted.clone();
        (header.hooks, header.tools, header.queries) = Default::default();
        Self {
            manifest: header.with_records(records),
            hooks: hooks.into_iter().map(|(_, handler)| handler).collect(),
            about: instance.about,
            name,
            tools,
            queries,
            link,
        }
    }

    /// The header that was admitted, with what the plugin really registered.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What the plugin said about itself when it started.
    pub fn about(&self) -> &Map {
        &self.about
    }

    /// Its tools.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().map(|(tool, _)| tool)
    }

    /// Its link.
    pub fn link(&self) -> &Arc<Link> {
        &self.link
    }

    pub(crate) fn has_query(&self, query: &str) -> bool {
        self.queries.iter().any(|(name, _)| name == query)
    }

    /// Asks the plugin one of its queries.
    pub fn query(&self, query: &str, arguments: Value) -> Result<Value, String> {
        let plugin = &self.name;
        let Some((_, handler)) = self.queries.iter().find(|(name, _)| name == query) else {
            let suggestion =
                name::suggestion(query, self.manifest.queries.iter().map(String::as_str));
            return Err(format!("Plugin '{plugin}' has no query '{query}'.{suggestion}"));
        };
        invoke(handler, query, Map::empty(), &arguments)
            .map_err(|cause| format!("Query '{query}' of plugin '{plugin}' failed: {cause}"))
    }

    /// Whether its SDK knows that a tool call has several names. The first to do so was also the
    /// first to say whether the plugin keeps its `Host`.
    pub(crate) fn knows_views(&self) -> bool {
        self.about.get("keeps_host").is_some()
    }

    /// A plugin that does not say is taken to.
    pub(crate) fn may_call_host(&self) -> bool {
        self.about["keeps_host"].as_bool() != Some(false)
    }
}

/// Calls a tool or a query.
#[inline(always)]
pub(crate) fn invoke(
    handler: &Handler,
    name: &str,
    context: &Map,
    arguments: &Value,
) -> Result<Value, Text> {
    match handler.call(&Call::new(name, context, std::slice::from_ref(arguments))) {
        None => Ok(Value::Null),
        Some(reply) if reply.status == Status::ANSWER => Ok(reply.value),
        Some(reply) => Err(reply.message),
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let fields = [self.name.clone().into()];
        let call = Call::new("on_shutdown", Map::empty(), &fields);
        let hooks = self.manifest.hooks.iter().zip(&self.hooks);
        for (_, handler) in hooks.filter(|(hook, _)| hook.name == call.name()) {
            if let Some(failure) = handler.call(&call) {
                tracing::warn!("Plugin '{}' failed in on_shutdown: {}", self.name, failure.message);
            }
        }
        // A library keeps its link for ever, which must not keep what it required alive.
        self.link.bind(Vec::new());
    }
}
