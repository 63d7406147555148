//! Takes out the parts of a bundle that its options switch off, before any gate sees them.

use super::{PluginInfo, Problem, ProblemKind, Status, gates};
use crate::discover::Code;

/// Returns a problem for each name that switches nothing off.
pub(super) fn take_out(plugin: &mut PluginInfo) -> Vec<Problem> {
    let Ok(Code::Bundle(whole)) = &plugin.code else { return Vec::new() };
    let Some((bundle, faults)) = whole.without_disabled_parts(&plugin.settings.options) else {
        return Vec::new();
    };
    plugin.manifest.hooks = bundle.plugin_manifest().hooks;
    let code = Code::Bundle(bundle.into());
    plugin.may_guard = gates::may_guard(&plugin.manifest, &code);
    plugin.code = Ok(code);
    let problem =
        |fault| plugin.problem(ProblemKind::Config, format!("Plugin '{}': {fault}", plugin.name()));
    faults.into_iter().filter(|_| plugin.status == Status::Ready).map(problem).collect()
}
