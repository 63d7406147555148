//! A terminal and a file editor for the working directory. Each call needs approval.
//!
//! The editor can't leave that directory. The terminal only starts there: it is no sandbox.

mod editor;
mod excerpt;
mod path;
mod preview;
mod terminal;

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use editor::Editor;
pub use preview::{Change, path_within, preview};

export_plugin!(name = "workspace");

/// The options of `workspace`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// How long a command may run, unless the call says otherwise.
    pub timeout_seconds: NonZeroU32,
    /// The longest that a call may ask for.
    pub max_timeout_seconds: NonZeroU32,
    /// How much of a command's output, or of a file, one result shows.
    pub max_output_bytes: NonZeroU32,
    /// Variables that commands get although their names look like those of secrets.
    pub pass_env: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout_seconds: const { NonZeroU32::new(120).unwrap() },
            max_timeout_seconds: const { NonZeroU32::new(1800).unwrap() },
            max_output_bytes: const { NonZeroU32::new(30_000).unwrap() },
            pass_env: Vec::new(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Command {
    View,
    Create,
    StrReplace,
    Insert,
}

/// The plugin's state.
#[derive(Default)]
pub struct Workspace {
    options: Options,
    /// The run of each command that is running, and the flag that stops it.
    running: Mutex<Vec<(Text, Weak<AtomicBool>)>>,
    /// Held from reading a file to replacing it, so that edits made at once all take effect.
    editing: Mutex<()>,
}

#[plugin]
impl Workspace {
    /// A workspace with these options.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// How many commands are running.
    #[query]
    pub fn running_count(&self) -> usize {
        self.running.lock().iter().filter(|(_, stop)| stop.strong_count() > 0).count()
    }

    /// Run a shell command in the working directory and return its output. Each call has a new
    /// shell with no input, and whatever it leaves running is stopped.
    #[tool(needs_approval)]
    fn terminal(
        &self,
        context: &Context,
        progress: &Progress,
        /// The command.
        command: &str,
        /// The seconds after which it is stopped.
        timeout: Option<f64>,
    ) -> Result<String, String> {
        let Options { timeout_seconds, max_timeout_seconds, .. } = self.options;
        let longest = f64::from(max_timeout_seconds.max(timeout_seconds).get());
        let seconds = timeout.filter(|it| *it > 0.0).unwrap_or(timeout_seconds.get().into());
        let timeout = Duration::from_secs_f64(seconds.min(longest));

        let stop = Arc::new(AtomicBool::new(false));
        let mut running = self.running.lock();
        running.retain(|(_, stop)| stop.strong_count() > 0);
        running.push((context.run_id().into(), Arc::downgrade(&stop)));
        drop(running);
        let is_cancelled = || stop.load(Ordering::Relaxed) || progress.is_cancelled();
        terminal::run(command, context, timeout, is_cancelled, &self.options)
    }

    /// View, create or edit a text file in the working directory, or list a folder in it.
    #[tool(needs_approval)]
    #[allow(clippy::too_many_arguments)]
    fn file_editor(
        &self,
        context: &Context,
        /// What to do. `create` does not overwrite a file.
        command: Command,
        /// The file or folder.
        path: &str,
        /// For `create`: the content.
        file_text: Option<String>,
        /// For `str_replace`: the exact text to replace, which must occur once.
        old_str: Option<String>,
        /// For `str_replace`: its replacement. For `insert`: the new lines.
        new_str: Option<String>,
        /// For `str_replace`: replace every occurrence.
        replace_all: Option<bool>,
        /// For `insert`: the line after which to insert; 0 for the start.
        insert_line: Option<usize>,
        /// For `view`: the first and last line, from 1; -1 for the end.
        view_range: Option<[i64; 2]>,
    ) -> Result<String, String> {
        let needs = |argument: &str| format!("this command needs `{argument}`");
        let limit = self.options.max_output_bytes.get() as usize;
        let _editing = self.editing.lock();
        let done = Editor::open(working_dir(context), path, limit).and_then(|file| match command {
            Command::View => file.view(view_range),
            Command::Create => file.create(&file_text.ok_or_else(|| needs("file_text"))?),
            Command::StrReplace => file.replace(
                &old_str.ok_or_else(|| needs("old_str"))?,
                &new_str.unwrap_or_default(),
                replace_all.unwrap_or_default(),
            ),
            Command::Insert => file.insert(
                insert_line.ok_or_else(|| needs("insert_line"))?,
                &new_str.ok_or_else(|| needs("new_str"))?,
            ),
        });
        done.map_err(|cause| format!("{path}: {cause}"))
    }

    /// Stops a run's commands when the run is cancelled.
    #[hook(tool = "terminal")]
    fn after_tool(&self, call: &AfterTool) {
        if call.ending() == Some(Ending::Cancelled) {
            let running = self.running.lock();
            let own = running.iter().filter(|(run, _)| run == call.context().run_id());
            own.filter_map(|(_, stop)| stop.upgrade())
                .for_each(|stop| stop.store(true, Ordering::Relaxed));
        }
    }
}

fn working_dir(context: &Context) -> &Path {
    Path::new(Some(context.working_dir()).filter(|dir| !dir.is_empty()).unwrap_or("."))
}
