//! `plugins create`, `init` and `template`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use praisonai_host::PluginManager;
use praisonai_host::admit::Status;
use praisonai_host::config::Origin;
use praisonai_host::template::Template;
use praisonai_host_base::{PROGRAM, saved};

use crate::host::{self, Pure};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The plugin's name
    name: String,
    #[command(flatten)]
    flags: TemplateFlags,
}

#[derive(clap::Args)]
pub struct TemplateOptions {
    /// The plugin's name
    #[arg(default_value = "my_plugin")]
    name: String,
    #[command(flatten)]
    flags: TemplateFlags,
}

#[derive(clap::Args)]
struct TemplateFlags {
    /// The plugin's description
    #[arg(long, short)]
    description: Option<String>,
    /// The plugin's author
    #[arg(long, short)]
    author: Option<String>,
    /// Also add a hook that can deny tool calls
    #[arg(long)]
    with_hook: bool,
    /// Create a crate instead of a single file, by default in the working directory
    #[arg(long = "crate")]
    as_crate: bool,
    /// The folder to write into, or the `.rs` file to write
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Overwrite an existing file or crate
    #[arg(long, short)]
    force: bool,
}

pub fn run(options: &Options) -> Result<()> {
    options.flags.write(&options.name)
}

pub fn template(TemplateOptions { name, flags }: &TemplateOptions) -> Result<()> {
    if flags.as_crate || flags.output.is_some() {
        return flags.write(name);
    }
    output::write(&flags.template(name)?.single_file())
}

impl TemplateFlags {
    fn template(&self, name: &str) -> Result<Template> {
        let [description, author] =
            [&self.description, &self.author].map(|text| text.as_deref().unwrap_or_default());
        let template = Template::new(name)?.description(description).author(author);
        Ok(template.with_hook(self.with_hook).tested_in(std::env::current_exe().ok()))
    }

    fn write(&self, name: &str) -> Result<()> {
        let (template, manager) = (self.template(name)?, Pure::default().manager());
        ensure!(
            manager.get(name).is_none_or(|plugin| plugin.origin != Origin::Linked),
            "'{name}' is a built-in plugin, which would shadow the new one. Choose another name."
        );
        let path = std::path::absolute(self.target(&template, &manager)?)?;
        let shown = output::path(&path);
        ensure!(
            path.symlink_metadata().is_err()
                || self.force
                || host::can_ask()
                    && host::confirm(&format!("{shown} already exists. Overwrite it?")),
            "{shown} already exists. Choose another name, or replace it with --force."
        );
        let written = if self.as_crate {
            template.write_crate(&path)
        } else {
            saved::replace(&path, template.single_file().as_bytes())
        };
        written.with_context(|| format!("can't write {shown}"))?;
        output::line(format_args!("Created plugin: {shown}"))?;

        let steps = next_steps(&template, &path, &manager);
        output::note("Edit it, then run:");
        steps.iter().for_each(|step| output::note(format_args!("  {PROGRAM} plugins {step}")));
        if let Ok(quoted) = shlex::try_quote(&shown) {
            output::note(format_args!(
                "While you edit, run: {PROGRAM} plugins dev {quoted} --test"
            ));
        }
        Ok(())
    }

    fn target(&self, template: &Template, manager: &PluginManager) -> Result<PathBuf> {
        let stem = template.file_stem();
        Ok(match &self.output {
            folder if self.as_crate => folder.clone().unwrap_or_default().join(stem),
            Some(file) if file.extension().is_some_and(|it| it == "rs") => file.clone(),
            Some(folder) => folder.join(stem + ".rs"),
            None => manager.ensure_plugin_dir()?.join(stem + ".rs"),
        })
    }
}

/// The commands that lead from a new plugin at `path` to a call of its tool.
fn next_steps(template: &Template, path: &Path, manager: &PluginManager) -> Vec<String> {
    // If the config is broken, the next command will report it.
    let inventory = manager.discover_plugins().unwrap_or_default();
    let real = path.canonicalize().ok();
    let is_it =
        |other: &Path| other.file_name() == path.file_name() && other.canonicalize().ok() == real;
    let found = inventory.plugins.iter().find(|plugin| plugin.path.as_deref().is_some_and(is_it));
    found
        .iter()
        .flat_map(|plugin| &plugin.warnings)
        .for_each(|warning| tracing::warn!("{warning}"));
    let first = match found.map(|plugin| plugin.status) {
        None => shlex::try_quote(&output::path(path)).ok().map(|path| format!("add {path}")),
        Some(Status::Untrusted) => Some("trust".to_owned()),
        Some(_) => None,
    };
    let enable = format!("enable {}", template.file_stem());
    let call = format!(r#"call {} '{{"name": "Ada"}}'"#, template.tool_name());
    first.into_iter().chain([enable, call]).collect()
}
