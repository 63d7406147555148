//! A plugin that has started.

use std::sync::Arc;

use praisonai_plugin_abi::{Call, Export, Handler, Instance};
use praisonai_plugin_api::manifest::{Manifest, Record};
use praisonai_plugin_api::{Map, Text, Value};

use super::link::Link;
use crate::Tool;

/// A started plugin. Snapshots share it, and when the last of them goes, no call can be in flight,
/// so that is when `on_shutdown` runs.
pub(crate) struct Running {
    pub(crate) name: Text,
    /// The header that was admitted, with what the plugin really registered.
    pub(crate) manifest: Manifest,
    /// In the order of the manifest's hooks.
    pub(crate) hooks: Vec<Arc<Handler>>,
    pub(crate) tools: Vec<(Tool, Arc<Handler>)>,
    pub(super) queries: Vec<(String, Handler)>,
    pub(crate) about: Map,
    pub(super) link: Arc<Link>,
}

impl Running {
    pub(super) fn new(admitted: &Manifest, instance: Instance, link: Arc<Link>) -> Self {
        let name = Text::from(&admitted.name);
        let (mut hooks, mut tools, mut queries, mut records) = (vec![], vec![], vec![], vec![]);
        for Export { record, handler } in instance.exports {
            let record = Value::from(record);
            let decoded = record.decode().unwrap_or(Record::Unknown);
            match decoded.clone() {
                Record::Hook(hook) => hooks.push((hook, Arc::new(handler))),
                Record::Tool(tool) => {
                    let defined =
                        Tool::new(tool.name, tool.description, record["parameters"].clone());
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

    /// Asks the plugin one of its queries.
    pub(crate) fn query(&self, query: &str, arguments: Value) -> Result<Value, String> {
        let plugin = &self.name;
        let Some((_, handler)) = self.queries.iter().find(|(name, _)| name == query) else {
            let suggestion =
                crate::name::suggestion(query, self.manifest.queries.iter().map(String::as_str));
            return Err(format!("Plugin '{plugin}' has no query '{query}'.{suggestion}"));
        };
        invoke(handler, query, Map::empty(), arguments)
            .map_err(|cause| format!("Query '{query}' of plugin '{plugin}' failed: {cause}"))
    }
}

/// Calls a tool or a query.
pub(crate) fn invoke(
    handler: &Handler,
    name: &str,
    context: &Map,
    arguments: Value,
) -> Result<Value, Text> {
    match handler.call(&Call::new(name, context, &[arguments])) {
        None => Ok(Value::Null),
        Some(reply) if reply.status == praisonai_plugin_abi::Status::ANSWER => Ok(reply.value),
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
