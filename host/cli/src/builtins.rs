//! The plugins that are linked into the command. Each is off until it is enabled by name.

use praisonai_host::Builder;

pub fn offer(builder: Builder) -> Builder {
    builder
        .builtin(praisonai_plugin_caching::plugin())
        .builtin(praisonai_plugin_logging::plugin())
        .builtin(praisonai_plugin_loop_detection::plugin())
        .builtin(praisonai_plugin_metrics::plugin())
        .builtin(praisonai_plugin_pii_guardrail::plugin())
        .builtin(praisonai_plugin_rate_limit::plugin())
        .builtin(praisonai_plugin_tool_policy::plugin())
        .builtin(praisonai_plugin_workspace::plugin())
        .fallback(praisonai_plugin_budget::plugin())
}
