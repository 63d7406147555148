//! `plugins add` and `plugins install`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use praisonai_host::PluginManager;
use praisonai_host::install::{
    FetchOptions, Fetched, InstallError, Installer, LockFile, PublicKey, Source,
};
use praisonai_host_base::PROGRAM;

use super::installation::{Consent, Installation, advise, describe, show_changes};
use super::installing::{self, SourcePart};
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// An archive or its URL, a library, .rs file, folder, git address, owner/repo or NAME@MARKETPLACE
    #[arg(required_unless_present = "upgrade")]
    source: Option<String>,
    #[command(flatten)]
    part: SourcePart,
    /// The minisign public key, or its file, that the archive must be signed with
    #[arg(long, value_name = "PUBLIC", requires = "source")]
    key: Option<String>,
    /// Install the plugin under this name
    #[arg(long = "as", value_name = "NAME", requires = "source")]
    alias: Option<String>,
    /// Show what the source contains, without building, running or installing it
    #[arg(long)]
    dry_run: bool,
    /// Upgrade an installed plugin. Give its name or a new source, or nothing to upgrade all
    #[arg(long, short = 'U')]
    upgrade: bool,
    #[command(flatten)]
    consent: Consent,
    /// Suggest `enable --global` as the next step. This does not change where the plugin is installed
    #[arg(long)]
    global: bool,
}

#[derive(clap::Args)]
pub struct InstallOptions {
    /// A .rs file, a library or an archive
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
    let key = options.key.as_deref().map(public_key).transpose()?;
    match (&options.source, recorded.filter(|_| options.upgrade)) {
        (None, _) | (_, Some(_)) if options.part.is_given() => {
            bail!("--rev and --subdir need a source, not the name of an installed plugin")
        }
        (_, Some(_)) if options.alias.is_some() => {
            bail!("--as needs a source, not the name of an installed plugin")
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
            job.add(job.installer.fetch_again_with_key(file, key)?, &record.source.to_string())
        }
        (Some(typed), None) => {
            let source = options.part.source(typed, &manager)?;
            job.refresh(&source)?;
            let label = if let Source::Path { .. } = source { typed } else { &source.to_string() };
            let mut wanted = FetchOptions::default();
            (wanted.key, wanted.alias) = (key, options.alias.clone());
            job.add(job.installer.fetch_with(&source, &wanted)?, label)
        }
    }
}

/// Parses the text as a key before trying it as a path, so that a file with the key's name can't
/// replace the key.
fn public_key(typed: &str) -> Result<PublicKey> {
    typed.parse().or_else(|cause| match Path::new(typed) {
        path if path.exists() => PublicKey::read(path).map_err(|cause| anyhow!("{typed}: {cause}")),
        _ => bail!("--key names no file, and {cause}"),
    })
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
    /// If one plugin fails, the others are still upgraded.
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

    /// Before an upgrade from a marketplace, fetches its latest catalogue.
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
        let Options { dry_run, upgrade, consent, global, .. } = *self.options;
        if !dry_run {
            let (manager, installer) = (self.manager, &self.installer);
            return Installation { manager, installer, replace: upgrade, consent, global }
                .run(fetched, label);
        }
        describe("Discovered", &fetched, label)?;
        if upgrade && fetched.unbuilt_crate().is_none() {
            show_changes(&self.installer.changes(&fetched)?)?;
        }
        Ok(())
    }
}

pub fn install(options: &InstallOptions) -> Result<()> {
    if !options.file.exists() {
        bail!("File not found: {}", options.file.display());
    } else if options.file.is_dir() {
        bail!("{} is a folder; use `{PROGRAM} plugins add` for it", options.file.display());
    }
    let manager = Pure::default().manager();
    manager.config()?;
    let installer = installing::installer(&manager);
    let source = Source::parse(&options.file.to_string_lossy(), &manager.environment())?;
    let fetched = installer.fetch(&source)?;
    let fetched = if fetched.is_archive() { fetched } else { fetched.with_own_file_name() };
    let (review, replaced) = match installer.review(&fetched, false) {
        Err(InstallError::Exists { path, .. }) => (installer.review(&fetched, true)?, Some(path)),
        review => (review?, None),
    };
    show_changes(review.changes())?;
    if let Some(path) = replaced.filter(|_| !options.force) {
        let file = path.file_name().unwrap_or_default().display();
        if !installing::confirm(&format!("Plugin {file} already exists. Overwrite?"))? {
            return Ok(());
        }
    }
    let installed = installer.install_reviewed(&fetched, &review)?;
    for plugin in fetched.plugins() {
        let (name, path) = (&plugin.manifest.name, installed.path.display());
        output::line(format_args!("✓ Installed '{name}' to {path}"))?;
    }
    advise(&manager, &fetched, &installed, false)
}
