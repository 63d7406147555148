//! The restrictions on plugins while they judge recorded events.

use std::sync::Arc;

use praisonai_plugin_abi::{Handler, Instance, Reply};
use praisonai_plugin_api::glue::service;

/// Plugins that judge recorded events. They get a store in memory, no journal, no tool and no model.
#[derive(Clone)]
pub struct Replaying {
    /// Whether bundles' hooks run.
    pub runs_scripts: bool,
    /// Called with the name of a plugin that asks for a tool or a model.
    pub on_refusal: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Replaying {
    /// The services of `host` that do nothing outside the process.
    pub(super) fn restrict(&self, plugin: &str, host: Handler) -> Handler {
        let (plugin, on_refusal) = (plugin.to_owned(), self.on_refusal.clone());
        Handler::new(move |call| match call.name() {
            service::CALL_TOOL | service::ASK_MODEL => {
                on_refusal(&plugin);
                Some(Reply::failed("a replay runs no tool and asks no model"))
            }
            _ => host.call(call),
        })
    }

    /// A bundle whose hooks do nothing, unless they may run. It stays loaded, since other plugins
    /// may require it.
    pub(super) fn restrict_scripts(&self, mut bundle: Instance) -> Instance {
        for export in bundle.exports.iter_mut().filter(|_| !self.runs_scripts) {
            export.handler = Handler::new(|_| None);
        }
        bundle
    }
}
