//! The plugins that are linked into the command and the Python package. Each is off until it is
//! enabled by name.

use praisonai_host::{Builder, Plugin};

fn reserved() -> Vec<Plugin> {
    vec![
        praisonai_plugin_caching::plugin(),
        praisonai_plugin_logging::plugin(),
        praisonai_plugin_loop_detection::plugin(),
        praisonai_plugin_metrics::plugin(),
        praisonai_plugin_pii_guardrail::plugin(),
        praisonai_plugin_rate_limit::plugin(),
        praisonai_plugin_tool_policy::plugin(),
        praisonai_plugin_workspace::plugin(),
    ]
}

/// A user's own plugin of the same name takes the place of one of these.
fn fallbacks() -> Vec<Plugin> {
    vec![praisonai_plugin_budget::plugin()]
}

/// Every built-in.
pub fn all() -> Vec<Plugin> {
    [reserved(), fallbacks()].concat()
}

/// Offers every built-in to a manager.
pub fn offer(builder: Builder) -> Builder {
    let builder = reserved().into_iter().fold(builder, Builder::builtin);
    fallbacks().into_iter().fold(builder, Builder::fallback)
}
