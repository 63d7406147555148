//! The flags of the commands that keep running and can reload their plugins.

use anyhow::Result;
use praisonai_host::admit::Status;
use praisonai_host::api::events::HOOKS;
use praisonai_host::discover::Source;
use praisonai_host::{Follow, PluginManager, Snapshot};

use crate::host::Pure;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Live {
    /// Reload whenever a plugin or the config changes, not only on `praisonai plugins reload`
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    pure: Pure,
}

impl Live {
    /// A manager that has loaded its plugins and follows reloads.
    pub fn start(self) -> Result<PluginManager> {
        let manager = self.pure.manager();
        manager.follow(if self.watch { Follow::Files } else { Follow::Requests })?;
        Ok(manager)
    }
}

/// The line that reports a reload.
pub fn summary(snapshot: &Snapshot) -> String {
    let all = HOOKS.iter().flat_map(|hook| snapshot.inventory().explain(hook.name));
    let hooks = all.filter(|hook| hook.skipped.is_none()).count();
    let single = count(snapshot, |source| *source == Source::SingleFile);
    let packaged = count(snapshot, |source| matches!(source, Source::EntryPoint(_)));
    let bundles = match count(snapshot, |source| *source == Source::Bundle) {
        0 => String::new(),
        bundles => format!(", {bundles} bundle(s)"),
    };
    format!(
        "Reloaded plugins: {single} single-file, {packaged} entry-point, \
         {hooks} hook(s) wired{bundles}"
    )
}

/// How many of the loaded plugins are of a kind.
pub fn count(snapshot: &Snapshot, is_of_kind: impl Fn(&Source) -> bool) -> usize {
    let plugins = snapshot.inventory().plugins.iter();
    plugins.filter(|it| it.status == Status::Loaded && is_of_kind(&it.source)).count()
}
