//! `plugins enable` and `plugins disable`.

use anyhow::{Result, bail};
use praisonai_host::admit::{ProblemKind, Status};
use praisonai_host::config::{self, Grant, Switch};
use praisonai_host::{Inventory, PluginInfo};
use praisonai_host_base::{PROGRAM, name};
use praisonai_host_bundle::Bundle;

use super::describe;
use crate::host::{self, Pure};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The plugin's name
    name: String,
    /// Change your user config, which applies in every project
    #[arg(long)]
    global: bool,
}

#[derive(clap::Args)]
pub struct EnableOptions {
    #[command(flatten)]
    switch: Options,
    /// Let the plugin's hooks see prompts, responses and messages
    #[arg(long)]
    allow_conversation: bool,
    /// Let the plugin send its own requests to the model, with your key
    #[arg(long)]
    allow_model: bool,
}

pub fn enable(options: &EnableOptions) -> Result<()> {
    let manager = Pure::default().manager();
    let inventory = manager.prepare(&options.switch.name)?;
    let plugin = inventory.find(&options.switch.name)?;
    let (name, problems) = (plugin.name(), || inventory.problems_of(plugin.name()));
    let is_obstacle = |kind| match kind {
        ProblemKind::Forbidden => plugin.status == Status::Forbidden,
        kind => kind == ProblemKind::Unreadable,
    };
    if let Some(problem) = problems().find(|problem| is_obstacle(problem.kind)) {
        bail!("{}\nIt was not enabled.", problem.message);
    }
    describe::bundle(plugin).inspect(|bundle| show_programs(bundle));
    describe::warn_of_faults(plugin, plugin.caveats(), &manager.environment());

    let allow_conversation = options.allow_conversation || is_granted_on_asking(&inventory, plugin);
    let built_in = plugin.loads_only_by_name();
    let how = Switch { global: options.switch.global, built_in, allow_conversation };
    let model = options.allow_model.then_some(Grant::Model);
    let edit = config::enable_with(&manager.environment(), name, how, model.as_slice())?;

    if plugin.status == Status::Untrusted {
        tracing::warn!(
            "Plugin '{name}' is in a project that is not trusted, and won't load until you run \
             `{PROGRAM} plugins trust`. Until then, the host refuses to start here."
        );
    }
    let is_settled = |kind| {
        kind == ProblemKind::Untrusted || kind == ProblemKind::MissingGrant && allow_conversation
    };
    for problem in problems().filter(|problem| !is_settled(problem.kind)) {
        tracing::warn!("{}", problem.message);
    }
    output::line(format_args!("Plugin enabled: {name} ({})", output::path(&edit.file)))?;
    let Some(file) = edit.grant_file else { return Ok(()) };
    let grants = [(allow_conversation, "Conversation"), (options.allow_model, "Model access")];
    grants.iter().filter(|(is_given, _)| *is_given).try_for_each(|(_, grant)| {
        output::line(format_args!("{grant} granted: {name} ({})", output::path(&file)))
    })
}

pub fn disable(options: &Options) -> Result<()> {
    let manager = Pure::default().manager();
    let inventory = manager.discover_plugins()?;
    // A name that the user enabled can be disabled, even if its plugin is gone.
    let config = manager.config()?;
    let named = [&config.named(), config.dropped()].concat();
    let (name, built_in) = match inventory.find(&options.name) {
        Ok(plugin) => (plugin.name(), plugin.loads_only_by_name()),
        Err(unknown) => {
            (named.iter().find(|it| name::same(it, &options.name)).ok_or(unknown)?.as_str(), false)
        }
    };
    let how = Switch { global: options.global, built_in, allow_conversation: false };
    let edit = config::disable(&manager.environment(), name, how)?;

    let after = manager.discover_plugins()?;
    let broken = after.problems.iter().filter(|it| it.kind == ProblemKind::Requirement);
    for problem in broken.filter(|problem| !inventory.problems.contains(problem)) {
        tracing::warn!("{}", problem.message);
    }
    output::line(format_args!("Plugin disabled: {name} ({})", output::path(&edit.file)))
}

pub fn show_programs(bundle: &Bundle) {
    let programs = bundle.programs();
    if !programs.is_empty() {
        output::note(format_args!("Bundle '{}' will run:", bundle.name()));
        programs.iter().for_each(|program| output::note(format_args!("  {program}")));
    }
}

fn is_granted_on_asking(inventory: &Inventory, plugin: &PluginInfo) -> bool {
    let name = plugin.name();
    inventory.problems_of(name).any(|problem| problem.kind == ProblemKind::MissingGrant)
        && host::can_ask()
        && host::confirm(&format!(
            "Plugin '{name}' wants to see prompts, responses or messages. Allow it?"
        ))
}
