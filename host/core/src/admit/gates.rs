//! The gates that an enabled plugin must pass: readable, the core range, its hooks, its isolation,
//! and the conversation grant.

use praisonai_host_base::{PROGRAM, name};
use praisonai_host_bundle::Warning;
use praisonai_plugin_api::manifest::{CORE_VERSION, HookInfo, Manifest};
use semver::{Version, VersionReq};

use super::inventory::SkipReason;
use super::{Events, Inventory, PluginInfo, Problem, ProblemKind, Status};
use crate::config::Isolation;
use crate::discover::{Candidate, Code, Found};

/// Checks the last plugin in `inventory`, which `found` describes.
pub(super) fn pass(inventory: &mut Inventory, found: &Found) {
    let index = inventory.plugins.len() - 1;
    let plugin = &inventory.plugins[index];
    if plugin.status != Status::Ready {
        return;
    }
    let judged = match found {
        Found::Plugin(candidate) => check_core(candidate)
            .and_then(|()| check_hooks(plugin, &inventory.events))
            .and_then(|()| check_isolation(plugin)),
        Found::Unreadable(unreadable) => {
            let cause = unreadable.error.trim_end_matches(['.', '\n']);
            let message =
                format!("Plugin '{}' ({}) can't be read: {cause}.", plugin.name(), plugin.place());
            Err((ProblemKind::Unreadable, message))
        }
    };
    match judged {
        Ok(()) => {
            let problems = [unknown_hooks(inventory, plugin), missing_grant(inventory, plugin)];
            inventory.problems.extend(problems.into_iter().flatten());
        }
        Err((kind, message)) => inventory.fail(index, kind, message),
    }
}

/// Whether this host's version is in each of a plugin's core ranges.
pub fn check_core(candidate: &Candidate) -> Result<(), (ProblemKind, String)> {
    let name = &candidate.manifest.name;
    let installed = Version::parse(CORE_VERSION).expect("cargo checked the version");
    for range in candidate.core_ranges() {
        let cause = match VersionReq::parse(range) {
            Ok(required) if required.matches(&installed) => continue,
            Ok(_) => format!(
                "requires core {range}, installed {installed}. Update the plugin or the host."
            ),
            Err(error) => format!(
                "its core range `{range}` does not parse: {error}. Write it like `>=1.0, <2`."
            ),
        };
        return Err((ProblemKind::CoreRange, format!("Plugin '{name}' disabled: {cause}")));
    }
    Ok(())
}

/// Whether a plugin has an editor or a guard. A bundle whose hooks file is broken may have one.
pub(super) fn may_guard(manifest: &Manifest, code: &Code) -> bool {
    broken_hooks(code).is_some() || manifest.hooks.iter().any(|hook| hook.role.can_deny())
}

fn broken_hooks(code: &Code) -> Option<&Warning> {
    if let Code::Bundle(bundle) = code { bundle.broken_hooks() } else { None }
}

/// The macros rule out a hook that does not fit its event, but closures are checked only here.
fn check_hooks(plugin: &PluginInfo, events: &Events) -> Result<(), (ProblemKind, String)> {
    if let Some(broken) = plugin.code.as_ref().ok().and_then(broken_hooks) {
        let message = format!(
            "Plugin '{}' can't load, because its hooks can't be read: {broken}",
            plugin.name()
        );
        return Err((ProblemKind::Hook, message));
    }
    for hook in &plugin.manifest.hooks {
        let Some(spec) = events.spec(&hook.name) else { continue };
        let cause = if hook.role.can_deny() && spec.denial.is_none() {
            "has only observers. Make it return nothing."
        } else if hook.matcher.is_some() && spec.subject.is_none() {
            "is not about a tool or a phase. Remove its matcher."
        } else if hook.matcher.as_deref().is_some_and(is_mistaken) {
            "has a matcher that is not names joined by `|`, with `*` for any text. \
             Write it like `read_*|write_file`."
        } else {
            continue;
        };
        let message = format!("Plugin '{}' can't load: {} {cause}", plugin.name(), hook.name);
        return Err((ProblemKind::Hook, message));
    }
    Ok(())
}

fn check_isolation(plugin: &PluginInfo) -> Result<(), (ProblemKind, String)> {
    let cause = match &plugin.code {
        _ if plugin.settings.isolation == Isolation::None => return Ok(()),
        Ok(Code::Linked(_)) => "it is linked into the host, so it can't be isolated",
        Ok(Code::Bundle(_)) => "a bundle can't be isolated, only a library or a `.rs` file",
        _ => return Ok(()),
    };
    let message = format!("Plugin '{}' can't load: {cause}; remove `isolation`.", plugin.name());
    Err((ProblemKind::Load, message))
}

/// Whether a matcher looks like a regular expression or a list with commas. It would match nothing,
/// so the hook would never run.
fn is_mistaken(matcher: &str) -> bool {
    matcher.trim().is_empty()
        || matcher.contains(".*")
        || matcher.contains(|c| r",^$+?\()[]{}".contains(c))
}

pub(super) fn unknown_hooks(inventory: &Inventory, plugin: &PluginInfo) -> Option<Problem> {
    let sentences = plugin.manifest.hooks.iter().filter_map(|hook| {
        let skipped =
            inventory.skip_reason(plugin, hook).filter(|it| *it != SkipReason::NoGrant)?;
        let known = inventory.events.all().map(|(name, _)| name).filter(|name| *name != hook.name);
        let suggestion = name::suggestion(&hook.name, known);
        Some(format!(" Its hook '{}' is skipped: {}.{suggestion}", hook.name, skipped.describe()))
    });
    let sentences: String = sentences.collect();
    let message = format!("Plugin '{}' has hooks that will not run.{sentences}", plugin.name());
    (!sentences.is_empty()).then(|| Problem::warning(plugin.name(), ProblemKind::Hook, message))
}

pub(super) fn missing_grant(inventory: &Inventory, plugin: &PluginInfo) -> Option<Problem> {
    let is_ungranted =
        |hook: &&HookInfo| inventory.skip_reason(plugin, hook) == Some(SkipReason::NoGrant);
    let ungranted: Vec<_> = plugin.manifest.hooks.iter().filter(is_ungranted).collect();
    let mut hooks: Vec<_> = ungranted.iter().map(|hook| hook.name.as_str()).collect();
    hooks.dedup();
    let (name, guards) = (plugin.name(), ungranted.iter().any(|hook| hook.role.can_deny()));
    let fix = match &plugin.managed_by {
        Some(file) => format!("Give it `allow_conversation: true` in {}", file.display()),
        None => format!(
            "Run `{PROGRAM} plugins enable {} --allow-conversation`",
            name::shell_word(name)
        ),
    };
    let message =
        format!("Plugin '{name}' needs the conversation grant for {}. {fix}.", hooks.join(", "));
    let fatal = (guards || plugin.required) && !plugin.settings.may_be_absent();
    (!hooks.is_empty())
        .then(|| Problem { fatal, ..plugin.problem(ProblemKind::MissingGrant, message) })
}
