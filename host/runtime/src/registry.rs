//! One immutable set of wired hooks and tools.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use praisonai_host_base::name;
use praisonai_host_tools::Vocabulary;
use praisonai_plugin_abi::Handler;
use praisonai_plugin_api::events::{HOOKS, Payload};
use praisonai_plugin_api::{Map, Text};

use crate::chain::Chain;
use crate::denial::{Denial, DenialKind};
use crate::record::Recorder;
use crate::recording::Recorders;
use crate::running::{Link, Running};
use crate::tool::Tool;
use crate::tool_error::ToolError;

const _: () = assert!(HOOKS.len() <= u64::BITS as usize, "each hook has a bit in `wired`");

/// The hooks and tools that were wired at one instant. It never changes, so dispatch takes no
/// lock. Clones share it, and its plugins keep running for as long as any clone is held.
#[derive(Clone)]
pub struct Registry(pub(crate) Arc<Contents>);

/// What a [`Registry`] is made from.
#[derive(Default)]
pub struct Wiring {
    /// The built-in hooks in the order of `HOOKS`, then the application's events.
    pub chains: Vec<Chain>,
    /// The running plugins in the order in which they started, and whether each is switched on.
    pub plugins: Vec<(Arc<Running>, bool)>,
    /// The names that tools go by.
    pub vocabulary: Vocabulary,
    /// The folder that `~` stands for in a tool call.
    pub home: String,
    /// The model that the config names for plugins' questions.
    pub configured_model: Option<Text>,
    /// More keys for the context in which the tool `terminal` runs.
    pub terminal_context: Map,
    /// Who is told of each decision.
    pub recorders: Vec<Arc<dyn Recorder>>,
    /// Set if there are both managed guards and aliases of the user's.
    pub unaliased: Option<Unaliased>,
}

/// The administrator's guards, with only the administrator's aliases.
///
/// A user's alias can make a tool look like a harmless command, which a list of allowed commands
/// would let through. So a call of such a tool has to pass these guards without the alias too.
#[derive(Clone)]
pub struct Unaliased {
    /// The tools that have an alias of the user's.
    pub tools: Vec<Text>,
    /// Of the hooks of `before_tool`, it has only theirs.
    pub registry: Registry,
}

#[derive(Clone)]
pub(crate) struct Contents {
    pub(crate) chains: Vec<Chain>,
    wired: u64,
    /// Each name with all who provide it. More than one is a conflict.
    tools: BTreeMap<Text, Vec<ProvidedTool>>,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) home: String,
    pub(crate) configured_model: Option<Text>,
    pub(crate) terminal_context: Map,
    pub(crate) unaliased: Option<Unaliased>,
    /// Why everything is denied, if the plugins are not running.
    refusal: Option<Text>,
    plugins: Plugins,
    pub(crate) recorders: Arc<Recorders>,
}

/// A plugin's tool.
#[derive(Clone)]
pub(crate) struct ProvidedTool {
    pub(crate) tool: Tool,
    pub(crate) handler: Arc<Handler>,
    /// Whether the plugin keeps a `Host`, and so may call back from a thread of its own.
    pub(crate) may_call_host: bool,
}

/// Plugins shut down in the reverse of the order in which they started.
#[derive(Clone)]
struct Plugins(Vec<Arc<Running>>);

impl Drop for Plugins {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

impl Registry {
    /// A registry of these hooks, and of the tools of the plugins that are switched on.
    pub fn new(wiring: Wiring) -> Self {
        Self(Contents::new(wiring).into())
    }

    /// A registry that denies everything: with no plugins running, no guard can be consulted.
    pub fn refusing(reason: impl Into<Text>) -> Self {
        Self::refusing_recorded(reason, Vec::new())
    }

    /// The same, with recorders for its denials.
    pub fn refusing_recorded(reason: impl Into<Text>, recorders: Vec<Arc<dyn Recorder>>) -> Self {
        let chains = HOOKS.iter().map(|spec| Chain::new(spec.name, spec)).collect();
        let empty = Contents::new(Wiring { chains, recorders, ..Wiring::default() });
        Self(Contents { wired: u64::MAX, refusal: Some(reason.into()), ..empty }.into())
    }

    /// Whether its plugins are running. If they are not, it denies every event.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.0.refusal.is_none()
    }

    /// A bit for each built-in hook that has to be dispatched, by its position in `HOOKS`.
    #[doc(hidden)]
    pub fn wired_bits(&self) -> u64 {
        self.0.wired
    }

    /// Whether firing this event would reach any hook.
    #[inline]
    pub fn has_hooks<P: Payload>(&self) -> bool {
        self.0.wired & (1 << P::INDEX) != 0
    }

    /// Whether an editor or a guard of this event is wired, so that what it carries must be held
    /// back until it has fired.
    #[inline]
    pub fn is_guarded<P: Payload>(&self) -> bool {
        self.chain::<P>().can_deny()
    }

    /// [`has_hooks`](Self::has_hooks) for an event by name. It is true while everything is denied.
    pub fn has_hooks_named(&self, event: &str) -> bool {
        !self.is_running() || self.0.chains.iter().any(|it| it.name == event && it.is_wired())
    }

    /// [`is_guarded`](Self::is_guarded) for an event by name. It is true while everything is denied.
    pub fn is_guarded_named(&self, event: &str) -> bool {
        !self.is_running() || self.0.chains.iter().any(|it| it.name == event && it.can_deny())
    }

    /// The tools on offer, by name. A name that two plugins use is not among them.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        let unique = self.0.tools.values().filter(|providers| providers.len() == 1);
        unique.map(|providers| &providers[0].tool)
    }

    /// The tool with this name.
    pub fn tool(&self, name: &str) -> Result<&Tool, ToolError> {
        self.provided(name).map(|provided| &provided.tool)
    }

    pub(crate) fn provided(&self, name: &str) -> Result<&ProvidedTool, ToolError> {
        self.check_running("before_tool")?;
        match self.0.tools.get(name).map(Vec::as_slice) {
            Some([provided]) => Ok(provided),
            Some(providers) => {
                let plugins: Vec<_> =
                    providers.iter().map(|it| it.tool.plugin().as_str()).collect();
                let plugins = plugins.join("' and '");
                Err(ToolError::Unknown(format!(
                    "Plugins '{plugins}' each have a tool named '{name}'. Disable one."
                )))
            }
            None => {
                let suggestion = name::suggestion(name, self.tools().map(|it| it.name().as_str()));
                Err(ToolError::Unknown(format!(
                    "No enabled plugin has a tool named '{name}'.{suggestion}"
                )))
            }
        }
    }

    /// The same plugins and tools, with the hooks of `plugin` taken out.
    #[doc(hidden)]
    #[must_use]
    pub fn without_hooks_of(&self, plugin: &Text) -> Self {
        let mut contents = Contents::clone(&self.0);
        contents.chains.iter_mut().for_each(|chain| chain.remove(plugin));
        Self(contents.into())
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.0.tools.contains_key(name)
    }

    pub(crate) fn plugins(&self) -> impl Iterator<Item = &Running> {
        self.0.plugins.0.iter().map(Arc::as_ref)
    }

    /// Whether the plugin at the other end of `link` is one of these.
    pub(crate) fn holds(&self, link: &Arc<Link>) -> bool {
        self.0.plugins.0.iter().any(|plugin| Arc::ptr_eq(plugin.link(), link))
    }

    #[inline]
    pub(crate) fn chain<P: Payload>(&self) -> &Chain {
        &self.0.chains[P::INDEX]
    }

    /// The denial that `hook` gets, if the plugins are not running.
    #[inline]
    pub fn check_running(&self, hook: &str) -> Result<(), Denial> {
        match &self.0.refusal {
            Some(reason) => Err(Denial::new(DenialKind::NotRunning, Text::empty(), hook, reason)),
            None => Ok(()),
        }
    }
}

impl Contents {
    fn new(
        Wiring {
            mut chains,
            plugins,
            vocabulary,
            home,
            configured_model,
            terminal_context,
            recorders,
            unaliased,
        }: Wiring,
    ) -> Self {
        let mut tools = BTreeMap::<_, Vec<_>>::new();
        for (plugin, _) in plugins.iter().filter(|(_, is_on)| *is_on) {
            for (tool, handler) in &plugin.tools {
                tools.entry(tool.name().clone()).or_default().push(ProvidedTool {
                    tool: tool.clone(),
                    handler: handler.clone(),
                    may_call_host: plugin.may_call_host(),
                });
            }
        }
        for chain in chains.iter_mut().filter(|chain| chain.holds_call) {
            let matchers = chain.hooks().filter_map(|hook| hook.matcher.as_ref());
            let found = matchers.flat_map(|it| it.literals()).any(|name| vocabulary.knows(name));
            chain.matches_other_names = found;
        }
        for chain in chains.iter_mut().take(HOOKS.len()).filter(|_| !recorders.is_empty()) {
            chain.keeps_events = recorders.iter().any(|it| it.keeps_event(chain.spec));
            chain.keeps_original = chain.keeps_events || chain.name == "before_tool";
        }
        let bits = chains.iter().take(HOOKS.len()).map(|chain| u64::from(chain.is_wired()));
        let wired = bits.enumerate().map(|(index, bit)| bit << index).sum();
        let plugins = Plugins(plugins.into_iter().map(|(plugin, _)| plugin).collect());
        let recorders = Recorders::new(recorders).into();
        Self {
            chains,
            wired,
            tools,
            vocabulary,
            home,
            configured_model,
            terminal_context,
            unaliased,
            refusal: None,
            plugins,
            recorders,
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.plugins.0.iter().map(|plugin| &plugin.name);
        f.debug_tuple("Registry").field(&Vec::from_iter(names)).finish()
    }
}
