//! The hooks of one event, in the order in which they run.

use std::sync::Arc;

use praisonai_host_tools::pattern::Names;
use praisonai_plugin_abi::Handler;
use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::manifest::Role;

use crate::authority::Authority;
use crate::running::Running;

/// The position of the tool's name in an event about a tool call, and of a phase's name.
pub(crate) const SUBJECT: usize = 0;
/// The position of the call's id in an event about a tool call.
pub(crate) const CALL_ID: usize = 1;
/// The position of the arguments in an event about a tool call.
pub(crate) const TOOL_INPUT: usize = 2;

/// The hooks of one event, in the order in which they run.
#[derive(Clone)]
pub struct Chain {
    pub(crate) name: Text,
    pub(crate) spec: &'static HookSpec,
    /// Whether the event holds a tool's name and its arguments.
    pub(crate) holds_call: bool,
    /// Whether a matcher names a tool as some agent does, and not as we do.
    pub(crate) matches_other_names: bool,
    /// Whether it has an editor or a guard that does more than watch.
    can_deny: bool,
    /// Whether a recorder wants each of its events.
    pub(crate) keeps_events: bool,
    /// Whether a recorder needs its fields as they were before any edit.
    pub(crate) keeps_original: bool,
    pub(crate) editors: Vec<WiredHook>,
    pub(crate) guards: Vec<WiredHook>,
    pub(crate) observers: Vec<WiredHook>,
    /// The hooks of enabled plugins that are not wired, each with its reason, for traces.
    pub(crate) skipped: Vec<(Text, Role, &'static str)>,
}

/// One hook of a running plugin, and how it is called.
#[derive(Clone)]
pub struct WiredHook {
    pub(crate) handler: Arc<Handler>,
    pub(crate) matcher: Option<Names>,
    pub(crate) plugin: Text,
    pub(crate) role: Role,
    pub(crate) once: bool,
    pub(crate) knows_views: bool,
    /// Whether its replies are only recorded.
    pub(crate) watch_only: bool,
    /// Whether the action goes on if it fails.
    pub fails_open: bool,
    /// Whether it is an editor that does a guard's work too. It may approve a tool call, and it is
    /// called again if a later editor changes the arguments.
    pub also_guards: bool,
    /// Whether it has a matcher of its own, and gives no reply to a tool name that does not fit it.
    pub matches_itself: bool,
    /// Who enabled its plugin.
    pub authority: Authority,
}

impl WiredHook {
    /// The hook at this position in the plugin's manifest.
    pub fn new(plugin: &Running, position: usize) -> Self {
        let hook = &plugin.manifest().hooks[position];
        Self {
            handler: plugin.hooks[position].clone(),
            matcher: hook.matcher.as_deref().map(Names::new),
            plugin: plugin.name.clone(),
            role: hook.role,
            once: hook.once,
            knows_views: plugin.knows_views(),
            watch_only: false,
            fails_open: false,
            also_guards: false,
            matches_itself: false,
            authority: Authority::User,
        }
    }

    #[inline(always)]
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.matcher.as_ref().is_none_or(|names| names.matches(name))
    }
}

impl Chain {
    /// An event with no hooks yet.
    pub fn new(name: &str, spec: &'static HookSpec) -> Self {
        Self {
            name: name.into(),
            spec,
            holds_call: spec.position("tool_input") == Some(TOOL_INPUT),
            matches_other_names: false,
            can_deny: false,
            keeps_events: false,
            keeps_original: false,
            editors: Vec::new(),
            guards: Vec::new(),
            observers: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Adds a hook after the others of its role.
    pub fn push(&mut self, hook: WiredHook) {
        self.can_deny |= matches!(hook.role, Role::Editor | Role::Guard) && !hook.watch_only;
        match hook.role {
            Role::Editor => self.editors.push(hook),
            Role::Guard => self.guards.push(hook),
            _ => self.observers.push(hook),
        }
    }

    /// Notes a hook that is not wired, so that a trace can say why it did not run.
    pub fn push_skipped(&mut self, plugin: &str, role: Role, reason: &'static str) {
        self.skipped.push((plugin.into(), role, reason));
    }

    pub(crate) fn remove(&mut self, plugin: &Text) {
        for hooks in [&mut self.editors, &mut self.guards, &mut self.observers] {
            hooks.retain(|hook| hook.plugin != *plugin);
        }
    }

    pub(crate) fn hooks(&self) -> impl Iterator<Item = &WiredHook> {
        self.editors.iter().chain(&self.guards).chain(&self.observers)
    }

    /// Whether any hook can change or stop the action.
    pub(crate) fn can_deny(&self) -> bool {
        self.can_deny
    }

    /// Whether the event holds a conversation or a tool's result.
    pub(crate) fn is_private(&self) -> bool {
        self.spec.conversation || self.spec.position("tool_output").is_some()
    }

    pub(crate) fn is_wired(&self) -> bool {
        self.can_deny || self.keeps_events || self.hooks().next().is_some()
    }
}
