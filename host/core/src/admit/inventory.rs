//! Every plugin that was found, with its status.

use std::path::PathBuf;

use praisonai_host_base::name;
use praisonai_plugin_api::manifest::{HookInfo, Manifest, Role};

use super::{Events, Problem, ProblemKind};
use crate::config::{Authority, Origin, PluginSettings, Resolved};
use crate::discover::{Code, Source};
use crate::installed::signed::RequiredSignature;

/// Every plugin that was found, and every problem with those that are enabled.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Inventory {
    /// The plugins, in order of precedence.
    pub plugins: Vec<PluginInfo>,
    /// The problems.
    pub problems: Vec<Problem>,
    /// The guards that are off, or lack a project's rules, because the project is not trusted.
    pub untrusted_guards: Vec<String>,
    pub(crate) events: Events,
}

/// One plugin that was found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginInfo {
    /// Its manifest. For a plugin that can't be read, this has only a guess at the name.
    pub manifest: Manifest,
    /// Whether the manifest lists all its hooks and tools. That of a `.rs` file does not until it
    /// is built.
    pub complete: bool,
    /// What kind of plugin it is.
    pub source: Source,
    /// Where it was found.
    pub origin: Origin,
    /// Its file or folder.
    pub path: Option<PathBuf>,
    /// What would be loaded, or why it can't be read.
    pub code: Result<Code, String>,
    /// The warnings from reading it.
    pub warnings: Vec<String>,
    /// What the config says about it.
    pub settings: PluginSettings,
    /// Whether it is switched on.
    pub enabled: bool,
    /// Its status.
    pub status: Status,
    /// Its name, normalised for comparison.
    pub key: String,
    /// The managed file that enables it, if one does.
    pub managed_by: Option<PathBuf>,
    pub(crate) authority: Authority,
    /// Its options with their secrets, once it has passed the gates.
    pub(crate) resolved: Resolved,
    /// Whether it was asked for by name.
    pub(crate) named: bool,
    /// Whether it has an editor or a guard, or can't be read well enough to rule that out.
    pub(crate) may_guard: bool,
    /// Whether the config says `optional: false`, so that it must load even if it guards nothing.
    pub(crate) required: bool,
    /// The names of its options, once it is linked or loaded. `None` also if it accepts any key.
    pub(crate) option_names: Option<Vec<String>>,
    /// The signature that its library must have when it is loaded.
    pub(crate) signature: Option<RequiredSignature>,
}

/// Whether a plugin runs, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It is not switched on.
    Disabled,
    /// It is in a project that is not trusted.
    Untrusted,
    /// Another plugin has its name.
    Shadowed,
    /// Pure mode leaves it out, or it is a Python plugin that PraisonAI itself runs.
    Suppressed,
    /// It is switched on, and can't be used; a [`Problem`] says why.
    Failed,
    /// It has passed the gates, and is yet to be loaded.
    Ready,
    /// It is loaded and wired.
    Loaded,
    /// It is loaded and keeps its state, but has been disabled.
    Paused,
    /// The administrator's policy does not allow it.
    Forbidden,
}

impl Inventory {
    /// The plugin with this name. If several have it, this is the one that takes precedence.
    pub fn get(&self, name: &str) -> Option<&PluginInfo> {
        let key = name::key(name);
        let namesakes = self.plugins.iter().filter(|plugin| plugin.key == key);
        namesakes.min_by_key(|plugin| !plugin.holds_its_name())
    }

    /// The plugins' names, each once.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.plugins.iter().filter(|plugin| plugin.holds_its_name()).map(PluginInfo::name)
    }

    /// The problems with one plugin.
    pub fn problems_of(&self, name: &str) -> impl Iterator<Item = &Problem> {
        let key = name::key(name);
        self.problems.iter().filter(move |problem| name::key(&problem.plugin) == key)
    }

    /// Whether one of a plugin's hooks holds conversation text, if that is known yet.
    pub fn requests_conversation(&self, plugin: &PluginInfo) -> Option<bool> {
        let requests = plugin.manifest.hooks.iter().any(|it| self.holds_conversation(&it.name));
        (requests || plugin.complete).then_some(requests)
    }

    /// Whether the event of this name holds conversation text.
    pub fn holds_conversation(&self, event: &str) -> bool {
        self.events.spec(event).is_some_and(|spec| spec.conversation)
    }

    /// Why this hook is skipped even when its plugin loads, if it is.
    pub(crate) fn skip_reason(&self, plugin: &PluginInfo, hook: &HookInfo) -> Option<SkipReason> {
        match self.events.spec(&hook.name).map(|spec| spec.conversation) {
            None => Some(SkipReason::UnknownEvent),
            Some(_) if hook.role == Role::Unknown && plugin.complete => {
                Some(SkipReason::UnknownRole)
            }
            Some(true) if !plugin.conversation_granted() => Some(SkipReason::NoGrant),
            Some(_) => None,
        }
    }

    /// The positions of the plugins that have this status.
    pub(crate) fn positions(&self, status: Status) -> Vec<usize> {
        (0..self.plugins.len()).filter(|&index| self.plugins[index].status == status).collect()
    }

    /// Marks a plugin as failed. The problem is fatal if the plugin is required or may be a guard.
    pub(crate) fn fail(&mut self, index: usize, kind: ProblemKind, message: String) {
        let plugin = &mut self.plugins[index];
        plugin.status = Status::Failed;
        let essential =
            plugin.required || plugin.may_guard || (plugin.named && plugin.code.is_err());
        let fatal = essential && !plugin.settings.may_be_absent();
        self.problems.push(Problem { fatal, ..plugin.problem(kind, message) });
    }
}

/// Why a hook is not wired.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SkipReason {
    UnknownEvent,
    UnknownRole,
    NoGrant,
}

impl SkipReason {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::UnknownEvent => "this host has no such event",
            Self::UnknownRole => "this host has no such role",
            Self::NoGrant => "it lacks the conversation grant",
        }
    }
}

impl PluginInfo {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// A problem with it that is not fatal.
    pub(crate) fn problem(&self, kind: ProblemKind, message: String) -> Problem {
        let is_managed = self.managed_by.is_some();
        Problem { is_managed, ..Problem::warning(self.name(), kind, message) }
    }

    /// Whether its conversation hooks may be wired: it is linked into the host, or has the grant.
    pub fn conversation_granted(&self) -> bool {
        matches!(self.code, Ok(Code::Linked(_))) || self.settings.allow_conversation
    }

    /// Whether its name refers to this plugin. That is false if it is untrusted, shadowed or
    /// forbidden.
    pub fn holds_its_name(&self) -> bool {
        !matches!(self.status, Status::Untrusted | Status::Shadowed | Status::Forbidden)
    }

    /// Its path for a message, or `built in` if it has none.
    pub fn place(&self) -> String {
        self.path.as_ref().map_or("built in".into(), |path| path.display().to_string())
    }
}

impl Status {
    /// The status in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Disabled | Self::Paused => "disabled",
            Self::Untrusted => "blocked",
            Self::Shadowed => "shadowed",
            Self::Suppressed => "suppressed",
            Self::Forbidden => "forbidden",
            Self::Failed => "failed",
            Self::Ready | Self::Loaded => "enabled",
        }
    }
}
