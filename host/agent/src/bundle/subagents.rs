//! A bundle's agents, as subagents.

use std::sync::Arc;

use praisonai_host_base::name;
use praisonai_host_bundle::{ActiveBundle, Agent, Coverage, ToolRule};
use praisonai_plugin_api::{Context, Map};

use super::invocation::{Call, model_for};
use super::{full_name, skills};
use crate::clip::paragraphs;
use crate::{Error, Run, Subagent, ToolLimit};

const GENERAL: &str = "general-purpose";

/// One that can't be read costs only itself.
pub(super) fn all(bundles: &[ActiveBundle], run: &Run) -> Vec<Subagent> {
    let agents = bundles
        .iter()
        .flat_map(|bundle| bundle.bundle().agents().iter().map(move |it| (bundle, it)));
    agents.filter_map(|(bundle, agent)| subagent(bundles, bundle, agent, run)).collect()
}

/// Who carries out a skill that has `context: fork`: an agent of a bundle, or one of those that
/// Claude Code has built in.
pub(super) fn for_skill(
    bundles: &[ActiveBundle],
    call: &Call<'_>,
    run: &Run,
) -> Result<Subagent, Error> {
    let wanted = call.invocation.agent.as_deref().unwrap_or(GENERAL);
    let names = [full_name(call.bundle, wanted), wanted.to_owned()];
    let mut agents = bundles
        .iter()
        .flat_map(|bundle| bundle.bundle().agents().iter().map(move |it| (bundle, it)));
    let own = agents.find(|(bundle, it)| {
        names.iter().any(|name| name::same(name, &full_name(bundle, &it.name)))
    });
    let built_in = |barred| Subagent {
        name: full_name(call.bundle, call.name).into(),
        limit: Some(Arc::new(Rules { bundle: call.bundle.clone(), allowed: None, barred })),
        ..Subagent::default()
    };
    let found = match (own, wanted.to_lowercase().as_str()) {
        (Some((bundle, agent)), _) => subagent(bundles, bundle, agent, run),
        (None, GENERAL) => Some(built_in(Vec::new())),
        (None, "explore" | "plan") => Some(built_in(vec![ToolRule::new("Edit")])),
        (None, _) => None,
    };
    found.ok_or_else(|| {
        Error::Invalid(format!("its `agent` is '{wanted}', and there is no such agent"))
    })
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
    let model = model_for(bundle, agent.model.as_deref());
    let model =
        model.inspect_err(|error| tracing::warn!("Agent '{name}' is skipped: {error}")).ok()?;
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
        model,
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
