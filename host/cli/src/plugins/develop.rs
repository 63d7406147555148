//! `plugins build`, `dev` and `test`, and the host of a test's harness.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Error, Result, ensure};
use praisonai_host::project::Project;

use super::call;
use crate::failure::Reported;
use crate::host::Pure;
use crate::output;

#[derive(clap::Args)]
struct Subject {
    /// A plugin's name, a `.rs` file or a crate
    #[arg(default_value = ".")]
    plugin: PathBuf,
}

#[derive(clap::Args)]
pub struct BuildOptions {
    #[command(flatten)]
    subject: Subject,
    /// Copy the library into this folder, or to this file
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct TestOptions {
    #[command(flatten)]
    subject: Subject,
    /// Run only the tests whose names contain this
    filter: Option<OsString>,
    /// Options of Rust's test runner, such as `--nocapture`
    #[arg(last = true)]
    runner: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct DevOptions {
    #[command(flatten)]
    subject: Subject,
    /// Run the tests after each build
    #[arg(long)]
    test: bool,
    /// Call this tool after each build, and show what each hook did
    #[arg(long, num_args = 1..=2, value_names = ["TOOL", "JSON"], action = clap::ArgAction::Set)]
    call: Vec<String>,
    /// Fire this event after each build
    #[arg(long, num_args = 1..=2, value_names = ["HOOK", "JSON"], action = clap::ArgAction::Set)]
    emit: Vec<String>,
    /// Build and run once, instead of waiting for changes
    #[arg(long)]
    once: bool,
}

impl Subject {
    fn find(&self) -> Result<Project<'static>> {
        Ok(Project::find(&Pure::default().manager(), &self.plugin, &|line| output::note(line))?)
    }
}

pub fn build(options: &BuildOptions) -> Result<()> {
    let project = options.subject.find()?;
    let library = match &options.output {
        Some(output) => project.build_to(output)?,
        None => project.build()?,
    };
    output::line(library.display())
}

pub fn test(options: &TestOptions) -> Result<()> {
    let arguments = Vec::from_iter(options.filter.iter().chain(&options.runner).cloned());
    run(&mut options.subject.find()?.tests(&env::current_exe()?, &arguments)?)
}

pub fn dev(options: &DevOptions) -> Result<()> {
    for json in [&options.call, &options.emit].into_iter().filter_map(|words| words.get(1)) {
        ensure!(json != "-", "`dev` can't read stdin again for each build; give the JSON itself");
        call::object(json)?;
    }
    // Read this program's path now: if an upgrade replaces the file, `current_exe` stops working.
    let (project, program) = (options.subject.find()?, env::current_exe()?);
    let mut changes = project.changes();
    let mut has_editor_project = false;
    loop {
        let done = options.round(&project, &program, &mut has_editor_project);
        if options.once {
            return done;
        }
        if let Some(error) = done.err().filter(|error| !error.is::<Reported>()) {
            output::note(format_args!("error: {error:#}"));
        }
        output::note(format_args!("Watching {}. Ctrl-C stops.", output::path(project.path())));
        changes.wait();
        output::note("");
    }
}

impl DevOptions {
    /// The plugin runs in other processes, since a library can't be unloaded, and may crash.
    fn round(
        &self,
        project: &Project<'_>,
        program: &Path,
        has_editor_project: &mut bool,
    ) -> Result<()> {
        if let Some(manifest) = project.write_editor_project(program)?
            && !std::mem::replace(has_editor_project, true)
        {
            let folder = project.path().parent().unwrap_or(project.path());
            output::note(format_args!(
                "Open {} in your editor. If rust-analyzer finds no project, add {} to its \
                 `linkedProjects`.",
                folder.display(),
                manifest.display()
            ));
        }
        let started = Instant::now();
        let library = project.build_for_debugging()?;
        output::note(format_args!("Built in {:.1} s.", started.elapsed().as_secs_f32()));

        let plugins = |words: &[&str], rest: &[String]| {
            run(Command::new(program).arg("plugins").args(words).arg(&library).args(rest))
        };
        let mut steps = Vec::new();
        if self.call.is_empty() && self.emit.is_empty() {
            steps.push(plugins(&["load"], &[]));
        }
        if !self.emit.is_empty() {
            steps.push(plugins(&["emit", "--with"], &self.emit));
        }
        if !self.call.is_empty() {
            steps.push(plugins(&["call", "--trace", "--with"], &self.call));
        }
        if self.test {
            steps.push(run(&mut project.tests(program, &[])?));
        }
        project.prepare_for_hosts()?;
        steps.into_iter().collect()
    }
}

/// Runs a command that reports its own failure.
fn run(command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).status();
    let status =
        status.with_context(|| format!("can't run {}", command.get_program().display()))?;
    ensure!(status.code().is_some(), "it crashed ({status})");
    if status.success() { Ok(()) } else { Err(Reported.into()) }
}

pub fn serve_harness() -> Result<()> {
    let pipe = praisonai_host_base::stdio::reserve()?;
    praisonai_host::testing::serve(praisonai_host_builtins::all(), pipe.input, pipe.output)
        .map_err(Error::msg)
}
