//! A bundle's agents, as subagents.

use std::sync::Arc;

use praisonai_host_base::name;
use praisonai_host_bundle::{ActiveBundle, Agent, Coverage, ToolRule};
use praisonai_plugin_api::{Context, Map};

use super::{full_name, skills};
use crate::clip::paragraphs;
use crate::{Run, Subagent, ToolLimit};

/// One that can't be read costs only itself.
pub(super) fn all(bundles: &[ActiveBundle], run: &Run) -> Vec<Subagent> {
    let agents = bundles
        .iter()
        .flat_map(|bundle| bundle.bundle().agents().iter().map(move |it| (bundle, it)));
    agents.filter_map(|(bundle, agent)| subagent(bundles, bundle, agent, run)).collect()
}

fn subagent(
    bundles: &[ActiveBundle],
    bundle: &ActiveBundle,
    agent: &Agent,
    run: &Run,
) -> Option<Subagent> {
    let name = full_name(bundle, &agent.name);
    let warn = |error: &_| tracing::warn!("Agent '{name}' is skipped: {error}");
    let body =
        bundle.variables(run.context()).substitute(&agent.document.body().inspect_err(warn).ok()?);
    let known = agent.skills.iter().filter_map(|wanted| {
        let own = full_name(bundle, wanted);
        let (bundle, skill) = skills::all(bundles).find(|(bundle, skill)| {
            let name = full_name(bundle, &skill.name);
            name::same(&name, wanted) || name::same(&name, &own)
        })?;
        skills::triggered_body(bundle, skill, run)
    });
    let rules = |written: &Vec<String>| written.iter().map(|rule| ToolRule::new(rule)).collect();
    let (allowed, barred) = (agent.tools.as_ref().map(rules), rules(&agent.disallowed_tools));
    Some(Subagent {
        description: agent.document.description().into(),
        instructions: paragraphs([body].into_iter().chain(known).map(Into::into)),
        limit: Some(Arc::new(Rules { bundle: bundle.clone(), allowed, barred })),
        max_steps: agent.max_turns,
        name: name.into(),
        ..Subagent::default()
    })
}

/// `Read` and `Edit` are one tool here, and `Bash(git *)` is part of one, so calls are checked too.
struct Rules {
    bundle: ActiveBundle,
    allowed: Option<Vec<ToolRule>>,
    barred: Vec<ToolRule>,
}

impl ToolLimit for Rules {
    fn offers(&self, tool: &str) -> bool {
        self.allowed.as_ref().is_none_or(|rules| rules.iter().any(|rule| rule.concerns(tool)))
            && !self.barred.iter().any(|rule| rule.is_all_of(tool))
    }

    fn permits(&self, tool: &str, input: &Map, context: &Context) -> bool {
        let folders = self.bundle.folders(context);
        let most =
            |rules: &[ToolRule]| rules.iter().map(|rule| rule.covers(tool, input, folders)).max();
        self.allowed.as_deref().is_none_or(|rules| most(rules) == Some(Coverage::Whole))
            && most(&self.barred) <= Some(Coverage::None)
    }
}
