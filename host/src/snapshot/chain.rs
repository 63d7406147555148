//! The hooks of one event, in the order in which they run.

use std::sync::Arc;

use praisonai_plugin_abi::Handler;
use praisonai_plugin_api::Text;
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::manifest::Role;

use super::Matcher;
use crate::admit::Status;
use crate::config::OnError;
use crate::load::Loaded;
use crate::order::Turn;

pub(crate) struct Chain {
    pub(crate) name: Text,
    pub(crate) spec: &'static HookSpec,
    pub(crate) editors: Vec<Wired>,
    /// Bundles' blocking handlers.
    pub(crate) scripts: Vec<Wired>,
    pub(crate) guards: Vec<Wired>,
    pub(crate) observers: Vec<Wired>,
    /// The hooks of enabled plugins that are not wired, each with its reason, for traces.
    pub(crate) skipped: Vec<(Text, Role, &'static str)>,
}

pub(crate) struct Wired {
    pub(crate) handler: Arc<Handler>,
    pub(crate) matcher: Option<Matcher>,
    pub(crate) plugin: Text,
    pub(crate) role: Role,
    pub(crate) fails_open: bool,
    /// Whether it is a bundle's blocking handler.
    pub(crate) is_script: bool,
}

impl Chain {
    pub(super) fn new(
        name: &str,
        spec: &'static HookSpec,
        turns: &[Turn<'_>],
        loaded: &Loaded,
    ) -> Self {
        let (editors, scripts, guards, observers, skipped) = Default::default();
        let mut chain =
            Self { name: name.into(), spec, editors, scripts, guards, observers, skipped };
        for turn in turns.iter().filter(|_| !spec.lifecycle) {
            let (plugin, role) = (turn.plugin, turn.hook.role);
            match (turn.skipped, loaded.get(&plugin.key)) {
                (None, Some(running)) => chain.stage_of(turn).push(Wired {
                    handler: running.hooks[turn.position].clone(),
                    matcher: turn.hook.matcher.as_deref().map(Matcher::new),
                    plugin: running.name.clone(),
                    fails_open: plugin.settings.on_error == OnError::Continue,
                    is_script: turn.is_script(),
                    role,
                }),
                (Some(reason), _) if plugin.status != Status::Disabled => {
                    chain.skipped.push((plugin.name().into(), role, reason));
                }
                _ => {}
            }
        }
        chain
    }

    fn stage_of(&mut self, turn: &Turn<'_>) -> &mut Vec<Wired> {
        match turn.hook.role {
            Role::Editor if turn.is_script() => &mut self.scripts,
            Role::Editor => &mut self.editors,
            Role::Guard => &mut self.guards,
            _ => &mut self.observers,
        }
    }

    /// Whether any hook can change or stop the action.
    pub(crate) fn can_deny(&self) -> bool {
        !(self.editors.is_empty() && self.scripts.is_empty() && self.guards.is_empty())
    }

    pub(super) fn is_wired(&self) -> bool {
        self.can_deny() || !self.observers.is_empty()
    }
}
