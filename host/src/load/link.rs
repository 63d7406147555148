//! The host's end of a plugin's `Host`.

use std::cell::Cell;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_plugin_abi::{Call, Handler, Reply};
use praisonai_plugin_api::Text;
use praisonai_plugin_api::glue::service;
use tracing::Level;

use super::Running;
use crate::name;

/// How deep calls from plugins to the host may nest, well before a loop overflows the stack.
const DEEPEST: u32 = 8;

/// Serves the calls that go back through the hooks: `call_tool` and `emit`.
pub(crate) type Dispatcher = Arc<dyn Fn(&Call<'_>) -> Reply + Send + Sync>;

/// What one plugin may ask of the host.
pub(super) struct Link {
    plugin: Text,
    required: Mutex<Vec<Arc<Running>>>,
    /// `None` for a sandboxed plugin, which could otherwise act through unconfined tools.
    dispatcher: Option<Dispatcher>,
}

impl Link {
    pub(super) fn new(
        plugin: &str,
        required: Vec<Arc<Running>>,
        dispatcher: Option<Dispatcher>,
    ) -> Arc<Self> {
        Arc::new(Self { plugin: plugin.into(), required: Mutex::new(required), dispatcher })
    }

    /// Points the plugin at the running versions of those that it requires.
    pub(super) fn bind(&self, required: Vec<Arc<Running>>) {
        // The old ones may shut down as they drop, so that happens outside the lock.
        let old = std::mem::replace(&mut *self.required.lock(), required);
        drop(old);
    }

    pub(super) fn handler(self: Arc<Self>) -> Handler {
        Handler::new(move |call| self.serve(call))
    }

    fn serve(&self, call: &Call<'_>) -> Option<Reply> {
        let text = |position| call.field(position).as_str().unwrap_or_default();
        Some(match (call.name(), &self.dispatcher) {
            (service::LOG, _) => {
                log(&self.plugin, call.field(0).as_u64()?, text(1));
                return None;
            }
            (service::LOG_LEVEL, _) => Reply::answer(log_level()),
            (service::QUERY, _) => nested(|| self.query(text(0), text(1), call)),
            (service::CALL_TOOL | service::EMIT, Some(dispatcher)) => nested(|| dispatcher(call)),
            (service::CALL_TOOL | service::EMIT, None) => {
                Reply::failed("a sandboxed plugin can't call tools or fire events")
            }
            (other, _) => {
                Reply::failed(format!("this host has no service '{other}'; update the host"))
            }
        })
    }

    fn query(&self, plugin: &str, query: &str, call: &Call<'_>) -> Reply {
        let required = self.required.lock().iter().find(|it| name::same(&it.name, plugin)).cloned();
        match required {
            Some(required) => required
                .query(query, call.field(2).clone())
                .map_or_else(Reply::failed, Reply::answer),
            None => Reply::failed(format!(
                "Plugin '{}' can't query '{plugin}'. Add it to `requires`.",
                self.plugin
            )),
        }
    }
}

fn nested(serve: impl FnOnce() -> Reply) -> Reply {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

    let depth = DEPTH.get();
    if depth == DEEPEST {
        return Reply::failed(format!(
            "calls to the host are nested {DEEPEST} deep; is there a loop?"
        ));
    }
    DEPTH.set(depth + 1);
    let reply = praisonai_plugin_abi::unwind::catch(serve);
    DEPTH.set(depth);
    reply.unwrap_or_else(Reply::from)
}

/// `tracing` needs each level and target as a constant.
macro_rules! levels {
    ($($number:literal: $level:ident),*) => {
        fn log(plugin: &str, level: u64, message: &str) {
            match level {
                $($number => tracing::event!(target: "plugin", Level::$level, plugin, "{message}"),)*
                _ => {}
            }
        }

        /// The highest level at which plugins' events are wanted, or 0.
        pub(super) fn log_level() -> u64 {
            $(if tracing::event_enabled!(target: "plugin", Level::$level) {
                return $number;
            })*
            0
        }
    };
}

levels!(5: TRACE, 4: DEBUG, 3: INFO, 2: WARN, 1: ERROR);
