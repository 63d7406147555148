//! Runs what a bundle has that needs no agent: its hooks, and its prompts' inline shell.

mod active;
mod answer;
mod background;
mod excerpt;
mod hook;
mod inline;
mod input;
mod model;
mod options;
mod process;
mod prompt;

use std::sync::Arc;

use praisonai_plugin_abi::{Call, Export, Handler, Instance};
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::manifest::{HookInfo, Record};
use praisonai_plugin_api::{Host, Map};

pub use self::active::ActiveBundle;
use self::hook::Hook;
pub use self::input::FULL_TOOL_NAME;
pub use self::process::kill_commands;
pub use self::prompt::InlineError;
use super::HookHandler;

impl ActiveBundle {
    /// Starts it as any plugin, with a hook for each handler that we can run, in declared order.
    #[doc(hidden)]
    pub fn instantiate(&self, host: Handler) -> Instance {
        let (host, background) = (Host::new(host), Arc::default());
        let export = |handler: &HookHandler| {
            let record = Record::Hook(HookInfo::new(handler.hook()?, handler.role())).to_map();
            let (bundle, background) = (self.clone(), Arc::clone(&background));
            let hook = Hook { bundle, handler: handler.clone(), background, host: host.clone() };
            let call =
                move |call: &Call<'_>| Event::with(call, &hook.host, |event| hook.call(event));
            Some(Export { record, handler: Handler::new(call) })
        };
        Instance {
            exports: self.bundle().hooks().iter().filter_map(export).collect(),
            about: Map::from([("options", options::names(self.bundle().manifest()))]),
        }
    }
}
