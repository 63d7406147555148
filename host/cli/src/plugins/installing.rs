//! What the commands that install and remove have in common.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use praisonai_host::PluginManager;
use praisonai_host::install::{Installer, Source};
use praisonai_host_download::Https;

use crate::output::{self, ClosedPipe};

// The flags that choose a part of a repository.
#[derive(clap::Args)]
pub struct SourcePart {
    /// The branch, tag or commit of a git repository
    #[arg(long, visible_alias = "ref", value_name = "REVISION")]
    rev: Option<String>,
    /// The folder or file within the source
    #[arg(long, alias = "subfolder", value_name = "PATH")]
    subdir: Option<String>,
}

impl SourcePart {
    pub fn is_given(&self) -> bool {
        self.rev.is_some() || self.subdir.is_some()
    }

    pub fn source(&self, typed: &str, manager: &PluginManager) -> Result<Source> {
        let source = Source::parse(typed, &manager.environment())?;
        Ok(source.narrowed(self.rev.as_deref(), self.subdir.as_deref())?)
    }
}

pub fn installer(manager: &PluginManager) -> Installer<'_> {
    static HTTPS: LazyLock<Https> = LazyLock::new(Https::default);
    Installer::new(manager).progress(&|line| output::note(line)).downloader(&*HTTPS)
}

/// On a terminal, a no cancels without an error. Elsewhere it is an error, so that scripts notice.
pub fn confirm(question: &str) -> Result<bool> {
    if crate::host::confirm(question) {
        return Ok(true);
    }
    if !crate::host::can_ask() {
        output::note("");
        bail!("Cancelled. Use --force to go on without being asked.");
    }
    output::line("Cancelled.").map(|()| false)
}

/// Runs `job` for every item, even after a failure or a closed stdout. Fails at the end if any did.
pub fn try_each<T>(
    items: impl IntoIterator<Item = T>,
    verb: &str,
    mut job: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let results = items.into_iter().map(&mut job);
    let errors = results.filter_map(Result::err).filter(|error| !error.is::<ClosedPipe>());
    match errors.inspect(|error| output::note(format_args!("error: {error:#}"))).count() {
        0 => Ok(()),
        failed => bail!("{failed} could not be {verb}"),
    }
}
