//! Looks at an upgrade before it is made: what changes, and whether the user's config still works.

use std::path::Path;

use super::changes::{Change, Comparison, namesake};
use super::fetch::{Fetched, about};
use super::place::{Installed, Place};
use super::transaction::Transaction;
use super::{Installer, LockFile};
use praisonai_host_base::name;
use praisonai_host_core::admit::{ProblemKind, Status};
use praisonai_host_core::config::{self, EditError, Environment, Origin, PluginSettings};
use praisonai_host_core::discover::{self, Candidate, Code, Found};
use praisonai_host_core::installed::error::{InstallError, Result, refuse};
use praisonai_host_core::installed::lock_file::Section;
use praisonai_host_core::{Inventory, Problem};
use praisonai_host_loader::single_file;

/// What installing something would change. It holds only while the installed version stays as it is.
#[derive(Debug)]
pub struct Review {
    place: Place,
    changes: Vec<Change>,
}

impl Review {
    /// The differences from the installed version, if there is one.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Fails with [`InstallError::Unconfirmed`] if any change needs the user's consent.
    pub fn check_harmless(&self) -> Result<()> {
        let risky = self.changes.iter().filter(|change| change.needs_confirmation);
        let risky: Vec<_> = risky.map(Change::to_string).collect();
        if risky.is_empty() { Ok(()) } else { Err(InstallError::Unconfirmed(risky)) }
    }
}

impl Installer<'_> {
    /// Installs and records what was fetched, or changes nothing. Without `replace`, another
    /// plugin of its name is [`InstallError::Exists`]. An upgrade that needs consent is
    /// [`InstallError::Unconfirmed`]: use [`Installer::review`] to ask for it.
    pub fn install(&self, fetched: &Fetched, replace: bool) -> Result<Installed> {
        let review = self.review(fetched, replace)?;
        review.check_harmless()?;
        self.install_reviewed(fetched, &review)
    }

    /// Compares what was fetched with the version that it would replace, and refuses it if it would
    /// not load with the user's config. Plugins start only if `fetched` has been verified.
    pub fn review(&self, fetched: &Fetched, replace: bool) -> Result<Review> {
        // The lock is not held while plugins build, or while a person thinks.
        let transaction = Transaction::begin(&self.environment, Section::Plugins)?;
        let place = self.place(fetched, &transaction.lock_file)?;
        drop(transaction);
        if !place.replaces() {
            return Ok(Review { place, changes: Vec::new() });
        } else if !replace {
            let name = fetched.plugins[0].manifest.name.clone();
            return Err(InstallError::Exists { name, path: place.path });
        }
        let (old, changes) = self.compare(fetched, &place)?;
        self.try_configs(fetched, &place, &old).map_err(|error| about(fetched.source(), error))?;
        Ok(Review { place, changes })
    }

    /// Installs what was reviewed, with the user's consent to all its changes.
    pub fn install_reviewed(&self, fetched: &Fetched, review: &Review) -> Result<Installed> {
        self.put(fetched, &review.place)
    }

    /// The changes that [`Installer::review`] would show. Nothing is tried, and nothing is written.
    pub fn changes(&self, fetched: &Fetched) -> Result<Vec<Change>> {
        let place = self.place(fetched, &LockFile::read(&self.environment)?)?;
        Ok(if place.replaces() { self.compare(fetched, &place)?.1 } else { Vec::new() })
    }

    /// The installed plugins that can be read, and what differs from them.
    fn compare(&self, fetched: &Fetched, place: &Place) -> Result<(Vec<Candidate>, Vec<Change>)> {
        let (mut old, mut changes) = (Vec::new(), Vec::new());
        let change = |plugin: &str, what: String, needs_confirmation| Change {
            plugin: plugin.into(),
            what,
            needs_confirmation,
        };
        if let Some(recorded) = place.recorded.as_ref().filter(|it| it.source != *fetched.source())
        {
            let what = format!("source {} → {}", recorded.source, fetched.source());
            changes.push(change(&fetched.plugins[0].manifest.name, what, false));
        }
        let mut is_whole = true;
        for found in self.installed_at(&place.path, fetched.trials.is_some()) {
            match found {
                Found::Plugin(plugin) if !has_broken_hooks(&plugin) => old.push(plugin),
                _ => is_whole = false,
            }
        }
        if is_whole && !old.is_empty() {
            let inventory = self.manager.discover_plugins()?;
            let comparison = Comparison {
                holds_conversation: &|event| inventory.holds_conversation(event),
                allows_downgrade: fetched.is_rollback,
            };
            changes.extend(comparison.changes(&old, &fetched.plugins));
        } else if !place.restores() {
            let what = "the installed version can't be read, so the two can't be compared";
            changes.push(change(&fetched.plugins[0].manifest.name, what.into(), true));
        }
        Ok((old, changes))
    }

    /// With `may_build`, a `.rs` file is compiled if the cache has lost its build.
    fn installed_at(&self, path: &Path, may_build: bool) -> Vec<Found> {
        let read = || discover::path(path, Origin::User, &self.environment);
        let found = read();
        match &found[..] {
            [Found::Plugin(plugin @ Candidate { code: Code::SourceFile(file), .. })]
                if may_build
                    && !plugin.is_complete()
                    && single_file::build(file, &self.environment, self.progress).is_ok() =>
            {
                read()
            }
            _ => found,
        }
    }

    /// The user's folder serves every project, so the config of each known one is tried too.
    fn try_configs(&self, fetched: &Fetched, place: &Place, old: &[Candidate]) -> Result<()> {
        let user_dir = self.environment.user_dir().ok_or(EditError::NoUserDir)?;
        let projects = config::known_projects(&user_dir).map_err(EditError::from)?;
        let projects = projects.into_iter().filter(|project| project.is_dir());
        let others = projects.map(|project| self.environment.visiting(project));
        // A signed library that has been changed must not run, even to be compared.
        let is_signed = place.recorded.as_ref().is_some_and(|record| record.key.is_some());
        let old = if is_signed && !place.is_our_copy() { &[] } else { old };

        let mut tried = Vec::new();
        for (at, there) in [self.environment.clone()].into_iter().chain(others).enumerate() {
            let preview = self.manager.preview_replacement(&there, &place.path, &fetched.plugins);
            let (before, after) = match preview {
                // A project whose config is broken loads nothing with either version.
                Err(_) if at > 0 => continue,
                preview => preview?,
            };
            let mut fault = new_fault(&before, &after).map(|problem| problem.message.clone());
            for plugin in fetched.plugins.iter().filter(|_| fetched.trials.is_some()) {
                let Some(info) = after.get(&plugin.manifest.name) else { continue };
                let is_used = info.enabled || !info.settings.options.is_empty();
                let case = (info.key.clone(), info.settings.clone(), is_used);
                if fault.is_none() && !tried.contains(&case) {
                    let old = namesake(plugin, old);
                    fault = self.new_refusal(fetched, plugin, old, &case.1, is_used, &there);
                    tried.push(case);
                }
            }
            if let Some(fault) = fault {
                let project = format!("the config of {}", there.working_dir().display());
                let config = if at == 0 { "your config" } else { &project };
                return refuse(format!(
                    "this version can't load with {config}, so the installed one stays. {fault}"
                ));
            }
        }
        Ok(())
    }

    /// Why the new version does not start with these settings, unless that is no loss: the old one
    /// declines for the same reason, or it does not start either and nobody uses it.
    fn new_refusal(
        &self,
        fetched: &Fetched,
        new: &Candidate,
        old: Option<&Candidate>,
        settings: &PluginSettings,
        is_used: bool,
        there: &Environment,
    ) -> Option<String> {
        let name = &new.manifest.name;
        let start = |plugin| self.try_starting(plugin, settings, there).unwrap_or_else(Some);
        let mut known = fetched.trials.iter().flatten();
        let known = known.find(|trial| trial.plugin == *name && trial.settings == *settings);
        let cause = known.map_or_else(|| start(new), |trial| trial.refusal.clone())?;
        let is_loss = match old.map(start) {
            Some(None) => true,
            Some(Some(earlier)) => is_used && earlier != cause,
            None => is_used,
        };
        is_loss.then(|| format!("Plugin '{name}' does not start: {cause}"))
    }
}

fn has_broken_hooks(plugin: &Candidate) -> bool {
    matches!(&plugin.code, Code::Bundle(bundle) if bundle.broken_hooks().is_some())
}

/// A problem that would stop the host or a plugin, and that is not there today. A missing grant is
/// left out: it is confirmed as a new conversation hook, and can be given afterwards.
fn new_fault<'a>(before: &Inventory, after: &'a Inventory) -> Option<&'a Problem> {
    let stops = |inventory: &Inventory, problem: &Problem| {
        problem.fatal
            || inventory.get(&problem.plugin).is_some_and(|it| it.status == Status::Failed)
    };
    after.problems.iter().find(|new| {
        let is_same = |old: &Problem| {
            old.kind == new.kind && name::same(&old.plugin, &new.plugin) && stops(before, old)
        };
        new.kind != ProblemKind::MissingGrant
            && stops(after, new)
            && !before.problems.iter().any(is_same)
    })
}
