//! Runs what a bundle has that needs no agent: its hooks, and its prompts' inline shell.

mod active;
mod answer;
mod background;
mod client;
mod excerpt;
mod hook;
mod inline;
mod input;
mod model;
mod options;
mod process;
mod prompt;
mod session;
mod transcript;

use std::sync::Arc;

use praisonai_plugin_abi::{Call, Export, Handler, Instance};
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::manifest::{HookInfo, Record};
use praisonai_plugin_api::{Host, List, Map};

pub use self::active::ActiveBundle;
pub(crate) use self::active::POWERSHELL;
pub use self::client::{HookClient, HookOutcome, HookPost, HookToolCall};
use self::hook::Hook;
pub use self::input::FULL_TOOL_NAME;
pub(crate) use self::options::{DISABLED_PARTS, own_option};
pub use self::process::{MAX_OUTPUT_BYTES, kill_commands};
pub use self::prompt::InlineError;
pub use self::session::SessionState;
use super::{Bundle, HookHandler};

/// The keys for the context of a `terminal` call that put the `bin/` of `bundles` on its `PATH`.
#[doc(hidden)]
pub fn terminal_context<'a>(bundles: impl Iterator<Item = &'a Bundle>) -> Map {
    let dirs = bundles.filter_map(Bundle::bin_dir).map(|dir| dir.display().to_string());
    let dirs = Some(dirs.collect::<List>()).filter(|dirs| !dirs.is_empty());
    dirs.map(|dirs| (praisonai_host_process::BIN_DIRS, dirs)).into_iter().collect()
}

impl ActiveBundle {
    /// Starts it as any plugin, with a hook for each handler that we can run, in declared order.
    #[doc(hidden)]
    pub fn instantiate(
        &self,
        host: Handler,
        client: Option<&Arc<dyn HookClient>>,
        has_conversation_grant: bool,
    ) -> Instance {
        let (host, background) = (Host::new(host), Arc::default());
        let export = |(position, handler): (usize, &HookHandler)| {
            let record = Record::Hook(HookInfo::new(handler.hook()?, handler.role())).to_map();
            let (bundle, background) = (self.clone(), Arc::clone(&background));
            let hook = Hook {
                bundle,
                handler: handler.clone(),
                position,
                background,
                host: host.clone(),
                client: client.cloned(),
                gets_transcript: has_conversation_grant,
            };
            let call =
                move |call: &Call<'_>| Event::with(call, &hook.host, |event| hook.call(event));
            Some(Export { record, handler: Handler::new(call) })
        };
        Instance {
            exports: self.bundle().hooks().iter().enumerate().filter_map(export).collect(),
            about: Map::from([("options", options::names(self.bundle().manifest()))]),
        }
    }
}
