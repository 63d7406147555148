//! `plugins add` and `plugins install`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use praisonai_host::PluginManager;
use praisonai_host::discover::{Candidate, Code};
use praisonai_host::install::{Fetched, InstallError, Installed, Installer, LockFile, Source};
use praisonai_host_base::name;

use super::installing::{self, Narrowing};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// A library, .rs file, folder, git address, owner/repo or NAME@MARKETPLACE
    #[arg(required_unless_present = "upgrade")]
    source: Option<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Show what it holds, without building, running or installing it
    #[arg(long)]
    dry_run: bool,
    /// Replace the installed plugin. With its name, or with none for all, use the recorded source
    #[arg(long, short = 'U')]
    upgrade: bool,
    /// Suggest enabling it for all projects. It goes into the user's folder either way
    #[arg(long)]
    global: bool,
}

#[derive(clap::Args)]
pub struct InstallOptions {
    /// A .rs file or a library
    file: PathBuf,
    /// Overwrite an existing plugin without asking
    #[arg(long, short)]
    force: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let manager = Pure::default().manager();
    let job = Job { installer: installing::installer(&manager), manager: &manager, options };
    let lock_file = LockFile::read(&manager.environment())?;
    let recorded = options.source.as_deref().and_then(|name| lock_file.find(name));
    match (&options.source, recorded.filter(|_| options.upgrade)) {
        (None, _) | (_, Some(_)) if options.narrowing.is_given() => {
            bail!("--rev and --subdir need a source, not the name of an installed plugin")
        }
        (None, _) => job.upgrade_all(&lock_file),
        (Some(typed), Some((_, record))) if is_another_path(typed, &record.source, &manager) => {
            bail!(
                "'{typed}' is both a path here and a plugin that was installed from {}. \
                 Write ./{typed} for the path, or give that source.",
                record.source
            )
        }
        (_, Some((file, record))) => {
            job.refresh(&record.source)?;
            job.add(job.installer.fetch_again(file)?, &record.source.to_string())
        }
        (Some(typed), None) => {
            let source = options.narrowing.source(typed, &manager)?;
            job.refresh(&source)?;
            let label = if let Source::Path { .. } = source { typed } else { &source.to_string() };
            job.add(job.installer.fetch(&source)?, label)
        }
    }
}

fn is_another_path(typed: &str, recorded: &Source, manager: &PluginManager) -> bool {
    Source::parse(typed, &manager.environment())
        .is_ok_and(|source| matches!(source, Source::Path { .. }) && source != *recorded)
}

struct Job<'a> {
    manager: &'a PluginManager,
    installer: Installer<'a>,
    options: &'a Options,
}

impl Job<'_> {
    /// A plugin that fails costs only its own upgrade.
    fn upgrade_all(&self, lock_file: &LockFile) -> Result<()> {
        if lock_file.plugins().is_empty() {
            return output::line("No plugins have been added");
        }
        let mut fresh = BTreeSet::new();
        installing::try_each(lock_file.plugins(), "upgraded", |(file, record)| {
            if let Source::Marketplace { marketplace, .. } = &record.source
                && !fresh.contains(marketplace)
            {
                self.refresh(&record.source)?;
                fresh.insert(marketplace);
            }
            self.add(self.installer.fetch_again(file)?, &record.source.to_string())
        })
    }

    /// An upgrade starts from the latest catalogue.
    fn refresh(&self, source: &Source) -> Result<()> {
        if let Source::Marketplace { marketplace, .. } = source
            && self.options.upgrade
            && !self.options.dry_run
        {
            self.installer.update_marketplace(&self.installer.marketplace(marketplace)?)?;
        }
        Ok(())
    }

    fn add(&self, fetched: Fetched, label: &str) -> Result<()> {
        if self.options.dry_run {
            return describe("Discovered", &fetched, label);
        }
        output::note(format_args!("Installing {label} ..."));
        // A config that can't be read stops us here, and not after the change.
        self.manager.config()?;
        let fetched = self.installer.verify(fetched)?;
        let installed = self.installer.install(&fetched, self.options.upgrade)?;
        if !installed.changed {
            return output::line(format_args!("Already up to date: {}", installed.path.display()));
        }
        describe("Registered", &fetched, label)?;
        let commit = fetched.commit().map(|commit| format!(" (commit {commit:.12})"));
        let (path, commit) = (installed.path.display(), commit.unwrap_or_default());
        output::line(format_args!("Installed to {path}{commit}"))?;
        advise(self.manager, &fetched, &installed, self.options.global)
    }
}

pub fn install(options: &InstallOptions) -> Result<()> {
    if !options.file.exists() {
        bail!("File not found: {}", options.file.display());
    } else if options.file.is_dir() {
        bail!("{} is a folder; use `praisonai plugins add` for it", options.file.display());
    }
    let manager = Pure::default().manager();
    manager.config()?;
    let installer = installing::installer(&manager);
    let source = Source::parse(&options.file.to_string_lossy(), &manager.environment())?;
    let fetched = installer.fetch(&source)?.with_own_file_name();
    let installed = match installer.install(&fetched, options.force) {
        Err(InstallError::Exists { path, .. }) => {
            let file = path.file_name().unwrap_or_default().display();
            if !installing::confirm(&format!("Plugin {file} already exists. Overwrite?"))? {
                return Ok(());
            }
            installer.install(&fetched, true)?
        }
        installed => installed?,
    };
    for plugin in fetched.plugins() {
        let (name, path) = (&plugin.manifest.name, installed.path.display());
        output::line(format_args!("✓ Installed '{name}' to {path}"))?;
    }
    advise(&manager, &fetched, &installed, false)
}

fn describe(verb: &str, fetched: &Fetched, label: &str) -> Result<()> {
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
    Ok(())
}

fn row(plugin: &Candidate) -> [String; 3] {
    let manifest = &plugin.manifest;
    let mut hooks: Vec<_> = manifest.hooks.iter().map(|hook| hook.name.as_str()).collect();
    hooks.dedup();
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
fn advise(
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
                "'{name}' is enabled. Run `praisonai plugins reload` to load it in running hosts."
            ));
        } else {
            let name = name::shell_word(name);
            let flag = if global { " --global" } else { "" };
            output::note(format_args!("Next: praisonai plugins enable {name}{flag}"));
        }
    }
    // An upgrade can need a new grant, or drop a plugin that is enabled.
    let fatal = inventory.problems.iter().filter(|problem| problem.fatal);
    fatal.for_each(|problem| tracing::warn!("{}", problem.message));
    Ok(())
}
