//! Whether the plugins load, and what a hook can't show them.

use praisonai_host::PluginManager;
use praisonai_host::admit::{ProblemKind, Status};
use praisonai_host::api::manifest::Role;
use praisonai_host::dispatch::Front;
use praisonai_host_base::PROGRAM;
use praisonai_host_hook::Agent;

/// The hooks at which an agent's events show text that is on its way to the model.
const TEXT_HOOKS: [&str; 3] = ["user_prompt_submit", "before_agent", "after_tool"];

/// The plugins, as a hook that runs here would load them.
#[derive(Default)]
pub struct Plugins {
    pub problems: Vec<String>,
    pub notes: Vec<String>,
    /// Whether none is enabled, and no problem is the cause.
    pub is_empty: bool,
    /// A sentence for each plugin with guards that no hook event fires.
    uncalled: Vec<String>,
    /// The names of those that edit or guard text on its way to the model.
    text_guards: Vec<String>,
}

impl Plugins {
    pub fn of(manager: &PluginManager) -> Self {
        let snapshot = match manager.load() {
            Ok(snapshot) => snapshot,
            Err(error) => {
                let problem =
                    format!("The plugins don't load, so the hooks block everything: {error}");
                return Self { problems: vec![problem], ..Self::default() };
            }
        };
        let inventory = snapshot.inventory();
        let is_left_out = |kind| match kind {
            ProblemKind::Untrusted => !inventory.untrusted_guards.is_empty(),
            kind => kind == ProblemKind::Suppressed,
        };
        let left_out = inventory.problems.iter().filter(|problem| is_left_out(problem.kind));
        let problems = Vec::from_iter(left_out.map(|problem| problem.message.clone()));
        let loaded = || inventory.plugins.iter().filter(|plugin| plugin.status == Status::Loaded);
        let text_guards =
            loaded().filter(|plugin| {
                plugin.manifest.hooks.iter().any(|hook| {
                    hook.role != Role::Observer && TEXT_HOOKS.contains(&hook.name.as_str())
                })
            });
        let watching = loaded().filter(|plugin| plugin.settings.watch_only).map(|plugin| {
            let name = plugin.name();
            format!(
                "Plugin '{name}' only watches, and stops nothing. See `{PROGRAM} log --summary`."
            )
        });
        Self {
            notes: watching.collect(),
            is_empty: problems.is_empty() && loaded().next().is_none(),
            problems,
            uncalled: snapshot.uncalled_guards(Front::Hook),
            text_guards: text_guards.map(|plugin| plugin.name().to_owned()).collect(),
        }
    }

    pub fn unseen_in(&self, agent: Agent) -> Vec<String> {
        let (guards, texts) = (self.text_guards.join(", "), agent.unguarded_text().join("; "));
        let hidden = (!guards.is_empty() && !texts.is_empty())
            .then(|| format!("This text never reaches {guards}: {texts}."));
        hidden.into_iter().chain(self.uncalled.iter().cloned()).collect()
    }
}
