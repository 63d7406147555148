//! A plugin's question to the model.

use std::time::Duration;

use praisonai_plugin_abi::Call;
use praisonai_plugin_api::Text;

use crate::registry::Registry;
use crate::scope::{HookModel, HookPrompt, Scope};

/// How long an answer may take, unless the plugin says.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Asks the scope's model, or else `fallback`.
pub(crate) fn ask(
    plugin: &Text,
    fallback: Option<&HookModel>,
    chosen_model: Option<&str>,
    registry: &Registry,
    scope: &Scope,
    call: &Call<'_>,
) -> Result<String, String> {
    let configured_model = chosen_model.or(registry.0.configured_model.as_deref());
    let model = scope.hook_model().or(fallback).ok_or(match configured_model {
        Some(_) => "there is no model here, since this application does not use `plugins.model`",
        None => "there is no model here",
    })?;
    let text = |position| call.field(position).as_str();
    model(&HookPrompt {
        instructions: text(0).unwrap_or_default(),
        question: text(1).unwrap_or_default(),
        model: text(2),
        configured_model,
        timeout: call.field(3).as_u64().map_or(DEFAULT_TIMEOUT, Duration::from_millis),
        context: scope.context(),
        registry: &registry.without_hooks_of(plugin),
        scope,
    })
}
