//! `plugins trust` and `plugins untrust`.

use anyhow::Result;
use praisonai_host::config::{self, Edit, Environment};

use crate::output;

pub fn trust() -> Result<()> {
    report("trusted", &config::trust(&Environment::from_process())?)
}

pub fn untrust() -> Result<()> {
    report("untrusted", &config::untrust(&Environment::from_process())?)
}

fn report(state: &str, edit: &Edit) -> Result<()> {
    let (project, file) = (edit.project_dir.display(), output::path(&edit.file));
    output::line(format_args!("Project {state}: {project} ({file})"))
}
