//! The steps from a fetched plugin to an installed one, which `add`, `sync` and `rollback` share.

use anyhow::{Result, bail};
use praisonai_host::PluginManager;
use praisonai_host::discover::{Candidate, Code};
use praisonai_host::install::{Change, Fetched, Installed, Installer, Review};
use praisonai_host_base::{PROGRAM, name};

use super::describe::hook_names;
use crate::{host, output};

// The flag of each command that can replace a plugin.
#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Do not ask before a downgrade, or a change that weakens a guard or reads more of the conversation
    #[arg(long, short, alias = "force")]
    yes: bool,
}

impl Consent {
    fn get(self, review: &Review) -> Result<()> {
        match review.check_harmless() {
            Err(_) if self.yes => Ok(()),
            Err(error) if !host::can_ask() => bail!("{error}. Add --yes to accept that."),
            Err(_) if !host::confirm("Accept the changes that are marked with `!`?") => {
                bail!("Cancelled. Nothing was changed.")
            }
            _ => Ok(()),
        }
    }
}

/// The settings for installing fetched plugins.
pub struct Installation<'a> {
    pub manager: &'a PluginManager,
    pub installer: &'a Installer<'a>,
    pub replace: bool,
    pub consent: Consent,
    /// Whether to suggest enabling it for all projects.
    pub global: bool,
}

impl Installation<'_> {
    /// Verifies, shows what changes, asks if need be, and installs. `label` names the source.
    pub fn run(&self, fetched: Fetched, label: &str) -> Result<()> {
        output::note(format_args!("Installing {label} ..."));
        // If the config can't be read, fail before anything is changed.
        self.manager.config()?;
        let fetched = self.installer.verify(fetched)?;
        let review = self.installer.review(&fetched, self.replace)?;
        show_changes(review.changes())?;
        self.consent.get(&review)?;
        let installed = self.installer.install_reviewed(&fetched, &review)?;
        if !installed.changed {
            return output::line(format_args!("Already up to date: {}", installed.path.display()));
        }
        describe("Registered", &fetched, label)?;
        let commit = fetched.commit().map(|commit| format!(" (commit {commit:.12})"));
        let (path, commit) = (installed.path.display(), commit.unwrap_or_default());
        output::line(format_args!("Installed to {path}{commit}"))?;
        advise(self.manager, &fetched, &installed, self.global)
    }
}

/// Ignores a closed stdout. Otherwise the command would exit with success without upgrading.
pub fn show_changes(changes: &[Change]) -> Result<()> {
    let lines = changes.iter().map(|change| {
        let mark = if change.needs_confirmation { '!' } else { ' ' };
        format!("\n{mark} {}", output::one_line(&change.to_string()))
    });
    match String::from_iter(lines) {
        lines if lines.is_empty() => Ok(()),
        lines => output::ignore_closed(output::line(format_args!("Changes:{lines}"))),
    }
}

pub fn describe(verb: &str, fetched: &Fetched, label: &str) -> Result<()> {
    let unbuilt = fetched.unbuilt_crate().map(|name| [name, "crate", "?"].map(String::from));
    let rows: Vec<_> = fetched.plugins().iter().map(row).chain(unbuilt).collect();
    output::line(format_args!("{verb} {} plugin(s) from {label}", rows.len()))?;
    output::table(["Plugin", "Type", "Hooks"], rows)?;
    for plugin in fetched.plugins() {
        let name = &plugin.manifest.name;
        plugin.warnings.iter().for_each(|warning| tracing::warn!("{name}: {warning}"));
        if let Code::Bundle(bundle) = &plugin.code {
            super::switch::show_programs(bundle);
        }
    }
    match fetched.key() {
        Some(key) => output::line(format_args!("Signed with {key}")),
        None if fetched.is_archive() => output::line("Not signed"),
        None => Ok(()),
    }
}

fn row(plugin: &Candidate) -> [String; 3] {
    let manifest = &plugin.manifest;
    let hooks = hook_names(manifest);
    let kind = match (&plugin.code, hooks.is_empty(), manifest.tools.is_empty()) {
        (Code::Bundle(_), ..) => "bundle",
        _ if !plugin.is_complete() => "single_file",
        (_, true, false) => "tool",
        (_, false, false) => "hook, tool",
        (_, _, true) => "hook",
    };
    let none = if plugin.is_complete() { "-" } else { "?" };
    [
        manifest.name.clone(),
        kind.into(),
        if hooks.is_empty() { none.into() } else { hooks.join(", ") },
    ]
}

/// Says what is left to do before the new plugins run.
pub fn advise(
    manager: &PluginManager,
    fetched: &Fetched,
    installed: &Installed,
    global: bool,
) -> Result<()> {
    if let Some(kept) = &installed.kept {
        output::note(format_args!("Your earlier version is kept as {}", kept.display()));
    }
    let inventory = manager.discover_plugins()?;
    for name in fetched.plugins().iter().map(|plugin| &plugin.manifest.name) {
        let Some(holder) = inventory.get(name) else { continue };
        if holder.path.as_ref().is_none_or(|path| !path.starts_with(&installed.path)) {
            let place = holder.path.as_ref().map_or("a built-in".into(), |it| it.to_string_lossy());
            tracing::warn!("'{name}' is shadowed by {place}, which has the same name.");
        } else if holder.enabled {
            output::note(format_args!(
                "'{name}' is enabled. Run `{PROGRAM} plugins reload` to load it in running hosts."
            ));
        } else {
            let name = name::shell_word(name);
            let flag = if global { " --global" } else { "" };
            output::note(format_args!("Next: {PROGRAM} plugins enable {name}{flag}"));
        }
    }
    // An upgrade can need a new grant, or drop a plugin that is enabled.
    let fatal = inventory.problems.iter().filter(|problem| problem.fatal);
    fatal.for_each(|problem| tracing::warn!("{}", problem.message));
    Ok(())
}
