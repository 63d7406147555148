//! Runs what a bundle has that needs no agent: its hooks, and its prompts' inline shell.

mod active;
mod answer;
mod background;
mod hook;
mod inline;
mod input;
pub(crate) mod model;
mod options;
mod process;

use std::sync::Arc;

use praisonai_plugin_abi::{Export, Handler, Instance, Reply};
use praisonai_plugin_api::Map;
use praisonai_plugin_api::events::{Event, Hook as _};
use praisonai_plugin_api::manifest::{HookInfo, Record};

pub use self::active::ActiveBundle;
use self::hook::Hook;
pub use self::input::FULL_TOOL_NAME;
pub use self::model::HookPrompt;
pub use self::process::kill_scripts;
use super::{Bundle, HookHandler};
use crate::config::Environment;

/// The most of one reason, notice or added context that is passed on.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// Starts a bundle as any plugin, with a hook for each handler that we can run, in declared order.
pub(crate) fn instantiate(
    bundle: &Arc<Bundle>,
    environment: &Environment,
    options: &Map,
) -> Result<Instance, Reply> {
    let (active, background) = (ActiveBundle::new(bundle, environment, options)?, Arc::default());
    let export = |handler: &HookHandler| {
        let record = Record::Hook(HookInfo::new(handler.hook()?, handler.role())).to_map();
        let (bundle, background) = (active.clone(), Arc::clone(&background));
        let hook = Hook { bundle, handler: handler.clone(), background };
        Some(Export { record, handler: Handler::new(move |call| hook.call(Event::view(call))) })
    };
    Ok(Instance {
        exports: bundle.hooks().iter().filter_map(export).collect(),
        about: Map::from([("options", options::names(bundle.manifest()))]),
    })
}

fn excerpt(text: &str) -> String {
    match text.trim() {
        text if text.len() <= MAX_TEXT_BYTES => text.to_owned(),
        text => format!("{} [cut short]", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]),
    }
}
