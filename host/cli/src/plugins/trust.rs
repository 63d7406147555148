//! `plugins trust` and `plugins untrust`.

use anyhow::Result;
use praisonai_host::config::{self, Config, Edit, Environment, Selection};

use crate::output;

pub fn trust() -> Result<()> {
    let environment = Environment::from_process();
    let before = Config::load(&environment).map(|config| config.named()).unwrap_or_default();
    let edit = config::trust(&environment)?;
    let after = Config::load(&environment)?;
    for name in before.iter().filter(|name| after.selection(name) != Selection::Named) {
        tracing::warn!(
            "Plugin '{name}' was enabled here, but the project's config does not enable it."
        );
    }
    report("trusted", &edit)
}

pub fn untrust() -> Result<()> {
    report("untrusted", &config::untrust(&Environment::from_process())?)
}

fn report(state: &str, edit: &Edit) -> Result<()> {
    let (project, file) = (edit.project_dir.display(), output::path(&edit.file));
    output::line(format_args!("Project {state}: {project} ({file})"))
}
