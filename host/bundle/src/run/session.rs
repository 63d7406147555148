//! What bundles keep for the length of one conversation.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use praisonai_host_base::{WorkDir, name};
use praisonai_host_process::{ENV_FILES, Group};
use praisonai_host_runtime::Scope;
use praisonai_plugin_api::{Context, List};

use super::{ActiveBundle, HookClient};
use crate::{Monitor, Shell};

/// The most text that waits for the model. What comes after it is counted and dropped.
const MAX_NOTE_BYTES: usize = 64 << 10;
/// A longer line of a monitor is passed on in pieces.
const MAX_LINE_BYTES: u64 = 4 << 10;

/// The state of one conversation, which a front attaches to the scope of its events. Its clones are
/// the same state. When the last is dropped, its monitors end and its files are deleted.
#[derive(Clone, Default)]
pub struct SessionState {
    shared: Arc<Mutex<Shared>>,
    conversation: Arc<Mutex<Option<Conversation>>>,
    pub(super) notes: Notes,
    /// Only our own agent has one, whose MCP servers its hooks then share.
    pub(super) client: Option<Arc<dyn HookClient>>,
}

type Conversation = Arc<dyn Fn() -> List + Send + Sync>;

#[derive(Default)]
struct Shared {
    env_dir: Option<WorkDir>,
    env_files: Vec<PathBuf>,
    /// The skills and commands that have been called, each with its bundle.
    called: HashSet<(String, String)>,
    /// The skills whose `paths` have come up.
    announced: HashSet<String>,
    /// The `once` handlers that have run, each as its bundle and its position.
    spent: HashSet<(String, usize)>,
    /// By bundle and name. One that could not start has no process.
    monitors: HashMap<(String, String), Option<Group>>,
}

/// Texts that came while the model was not being asked.
#[derive(Clone, Default)]
pub(super) struct Notes(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    texts: Vec<String>,
    bytes: usize,
    dropped: usize,
}

impl Notes {
    pub(super) fn push(&self, text: String) {
        let mut waiting = self.0.lock();
        if waiting.bytes < MAX_NOTE_BYTES {
            waiting.bytes += text.len();
            waiting.texts.push(text);
        } else {
            waiting.dropped += 1;
        }
    }
}

impl SessionState {
    /// For a conversation of our own agent, which runs the shell commands and the MCP servers.
    pub fn of_agent(client: Arc<dyn HookClient>) -> Self {
        Self { client: Some(client), ..Self::default() }
    }

    /// The one that is attached to `scope`.
    pub fn of(scope: &Scope) -> Option<&Self> {
        scope.attachment()
    }

    /// `scope` for a front that only knows the conversation's messages.
    pub fn with_conversation(
        scope: Scope,
        read: impl Fn() -> List + Send + Sync + 'static,
    ) -> Scope {
        let state = Self::default();
        state.set_conversation(read);
        scope.with_attachment(state)
    }

    /// The same session for a subagent, which has its own messages and notes.
    #[must_use]
    pub fn for_subagent(&self) -> Self {
        Self { shared: self.shared.clone(), client: self.client.clone(), ..Self::default() }
    }

    /// Sets where a transcript's messages come from: ours, or records of Claude Code's.
    pub fn set_conversation(&self, read: impl Fn() -> List + Send + Sync + 'static) {
        *self.conversation.lock() = Some(Arc::new(read));
    }

    pub(super) fn conversation(&self) -> List {
        let read = self.conversation.lock().clone();
        read.map(|read| read()).unwrap_or_default()
    }

    /// What monitors and background hooks have said since this was last called.
    pub fn take_notes(&self) -> Vec<String> {
        let Waiting { mut texts, dropped, .. } = std::mem::take(&mut *self.notes.0.lock());
        texts.extend((dropped > 0).then(|| format!("[{dropped} later notes were dropped.]")));
        texts
    }

    /// `context` for a `terminal` call that is to have the variables that hooks have exported.
    pub fn with_env_files(&self, context: Context) -> Context {
        let files: List = self.env_files().iter().map(|it| it.display().to_string()).collect();
        if files.is_empty() { context } else { context.with(ENV_FILES, files) }
    }

    /// Whether the model is yet to be told of this skill. From now on it counts as told.
    pub fn announce(&self, skill: &str) -> bool {
        self.shared.lock().announced.insert(skill.into())
    }

    /// The files in which `SessionStart` hooks may have left variables for shell commands.
    pub(super) fn env_files(&self) -> Vec<PathBuf> {
        self.shared.lock().env_files.clone()
    }

    /// A new one, unless another agent runs the shell commands.
    pub(super) fn new_env_file(&self, bundle: &ActiveBundle) -> io::Result<Option<PathBuf>> {
        if self.client.is_none() {
            return Ok(None);
        }
        let Shared { env_dir, env_files, .. } = &mut *self.shared.lock();
        let dir = match env_dir {
            Some(dir) => dir,
            None => env_dir.insert(bundle.work_dir()?),
        };
        let file = dir.path().join(format!("env-{}.sh", env_files.len()));
        File::create(&file)?;
        env_files.push(file.clone());
        Ok(Some(file))
    }

    /// Notes that a skill or command has been called, which switches on its hooks and monitors.
    pub fn note_call(&self, bundle: &ActiveBundle, skill: &str, context: &Context) {
        self.shared.lock().called.insert((bundle.bundle().name().into(), name::key(skill)));
        self.start_monitors(bundle, context);
    }

    pub(super) fn was_called(&self, bundle: &ActiveBundle, skill: &str) -> bool {
        self.shared.lock().called.contains(&(bundle.bundle().name().into(), name::key(skill)))
    }

    pub(super) fn spend(&self, bundle: &ActiveBundle, handler: usize) {
        self.shared.lock().spent.insert((bundle.bundle().name().into(), handler));
    }

    pub(super) fn is_spent(&self, bundle: &ActiveBundle, handler: usize) -> bool {
        self.shared.lock().spent.contains(&(bundle.bundle().name().into(), handler))
    }

    /// Starts the monitors of `bundles` that are due, and ends those of any other bundle.
    pub fn update_monitors(&self, bundles: &[ActiveBundle], context: &Context) {
        self.shared.lock().monitors.retain(|(plugin, monitor), _| {
            let bundle = bundles.iter().map(ActiveBundle::bundle).find(|it| it.name() == plugin);
            bundle.is_some_and(|it| it.monitors().iter().any(|it| it.name == *monitor))
        });
        bundles.iter().for_each(|bundle| self.start_monitors(bundle, context));
    }

    fn start_monitors(&self, bundle: &ActiveBundle, context: &Context) {
        let plugin = bundle.bundle().name();
        let is_due = |it: &&Monitor| it.skill.as_ref().is_none_or(|it| self.was_called(bundle, it));
        for monitor in bundle.bundle().monitors().iter().filter(is_due) {
            let name = &monitor.name;
            let warn = |cause: &_| tracing::warn!(target: "plugin", plugin, "its monitor '{name}' {cause}");
            let start = || self.start_monitor(bundle, monitor, context).inspect_err(warn).ok();
            self.shared.lock().monitors.entry((plugin.into(), name.clone())).or_insert_with(start);
        }
    }

    fn start_monitor(
        &self,
        bundle: &ActiveBundle,
        monitor: &Monitor,
        context: &Context,
    ) -> Result<Group, String> {
        let mut command = bundle.script(&monitor.command, Shell::Bash, context)?;
        let label = format!("Monitor {}:{}", bundle.bundle().name(), monitor.name);
        let label = match monitor.description.as_str() {
            "" => label,
            description => format!("{label} ({description})"),
        };
        let notes = self.notes.clone();
        let start = move || {
            let (reader, writer) = io::pipe()?;
            command.stdin(Stdio::null()).stdout(writer).stderr(Stdio::null());
            let group = Group::spawn_tied(command)?;
            thread::Builder::new().spawn(move || relay(BufReader::new(reader), &label, &notes))?;
            io::Result::Ok(group)
        };
        start().map_err(|error| format!("can't start: {error}"))
    }
}

fn relay(mut output: impl BufRead, label: &str, notes: &Notes) {
    let mut line = Vec::new();
    while let Ok(1..) = output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
        if !line.trim_ascii().is_empty() {
            notes.push(format!("{label}: {}", String::from_utf8_lossy(line.trim_ascii())));
        }
        line.clear();
    }
}
