//! One manager's plugins in one process. Nothing here is called with the GIL held.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use praisonai_host::bundle::{HookClient, HookOutcome, HookPost, HookToolCall};
use praisonai_host::dispatch::{Front, new_id};
use praisonai_host::{Builder, Error, Follow, PluginManager, Scope, Snapshot};
use praisonai_host_conversation::cache::Cache;
use praisonai_host_conversation::history::notes::{NoteCache, Notes};
use praisonai_host_conversation::history::outcomes::Outcomes;
use praisonai_plugin_api::{Context, Text};
use pyo3::{Py, PyAny};

use crate::errors::{LoadError, Stop};
use crate::fork;
use crate::interpreter::lock;
use crate::scope::{self, Settings};

/// How much a manager remembers of conversations.
const MEMORY_BYTES: usize = 64 << 20;

/// Something that the application did to the set of plugins.
pub(crate) type Change = Arc<dyn Fn(&PluginManager) -> Result<(), Error> + Send + Sync>;

/// All that it takes to make a host again, as a forked process does.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub builder: Builder,
    pub follow: Option<Follow>,
    pub approver: Option<Arc<Py<PyAny>>>,
    pub changes: Vec<Change>,
    pub is_shut_down: bool,
}

pub(crate) struct Host {
    recipe: Recipe,
    manager: OnceLock<Result<PluginManager, String>>,
    has_started: AtomicBool,
    /// The scope that every other starts from, and the working folder that it names.
    base: Mutex<Option<(PathBuf, Scope)>>,
    pub outcomes: Outcomes,
    notes: Arc<NoteCache>,
    /// By owner and id, the calls whose results have passed `after_tool`.
    passed: Cache<(Text, Text), ()>,
}

impl Host {
    pub(crate) fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            manager: OnceLock::new(),
            has_started: AtomicBool::new(false),
            base: Mutex::new(None),
            outcomes: Outcomes::new(MEMORY_BYTES / 4 * 3),
            notes: NoteCache::new(MEMORY_BYTES / 8).into(),
            passed: Cache::new(MEMORY_BYTES / 8),
        }
    }

    pub(crate) fn manager(&self) -> Result<&PluginManager, Stop> {
        let made = self.manager.get_or_init(|| {
            let manager = self.recipe.builder.clone().build();
            let changed = match self.recipe.is_shut_down {
                true => manager.shutdown(),
                false => Ok(()),
            };
            let changes = || self.recipe.changes.iter().try_for_each(|change| change(&manager));
            changed.and_then(|()| changes()).map(|()| manager).map_err(|error| error.to_string())
        });
        made.as_ref().map_err(|cause| {
            LoadError::new_err(format!("The plugins can't be loaded again after a fork: {cause}"))
                .into()
        })
    }

    /// The plugins that are wired now. They load on first use.
    #[inline]
    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>, Stop> {
        let manager = self.manager()?;
        let snapshot = manager.snapshot();
        if !self.has_started.load(Ordering::Relaxed) && snapshot.is_running() {
            self.start(manager, &snapshot)?;
        }
        Ok(snapshot)
    }

    #[cold]
    fn start(&self, manager: &PluginManager, snapshot: &Snapshot) -> Result<(), Error> {
        if self.has_started.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        snapshot.uncalled_guards(Front::Python).iter().for_each(|line| tracing::warn!("{line}"));
        self.recipe.follow.map_or(Ok(()), |what| manager.follow(what))
    }

    /// The scope of one action. The working folder is read each time, since guards resolve
    /// relative paths by it and `os.chdir` may have moved it.
    #[inline]
    pub(crate) fn scope(&self, settings: Option<&Settings>) -> Result<Scope, Stop> {
        let (manager, folder) = (self.manager()?, std::env::current_dir().unwrap_or_default());
        let scope = match &mut *lock(&self.base) {
            Some((known, scope)) if known.as_os_str() == folder.as_os_str() => scope.clone(),
            base => {
                let scope = base.take().map_or_else(|| self.first_scope(manager), |it| it.1);
                let context = scope.context().clone().with_working_dir(folder.to_string_lossy());
                base.insert((folder, scope.with_context(context))).1.clone()
            }
        };
        Ok(match settings {
            Some(settings) => settings.apply(scope),
            None => scope,
        })
    }

    fn first_scope(&self, manager: &PluginManager) -> Scope {
        let context = manager.context(Front::Python).with_session_id(new_id());
        scope::with_approver(Scope::new(context), self.recipe.approver.as_ref())
    }

    /// What is known of the conversations in `context`, which no other session can read.
    pub(crate) fn notes(&self, context: &Context) -> Notes {
        Notes { cache: self.notes.clone(), owner: owner(context) }
    }

    /// Notes that a call's result needs no second judgement when it comes in a conversation.
    pub(crate) fn note_passed(&self, call: (Text, Text)) {
        let bytes = call.0.len() + call.1.len();
        self.passed.put(call, (), bytes);
    }

    pub(crate) fn has_passed(&self, owner: &Text, call_id: &Text) -> bool {
        self.passed.get(&(owner.clone(), call_id.clone())).is_some()
    }
}

/// Whose conversation an event belongs to.
pub(crate) fn owner(context: &Context) -> Text {
    [context.tenant(), context.session_id(), context.sender()].join("\n").into()
}

/// Answers plugins' questions with the configured model.
pub(crate) fn ask_model(
    prompt: &praisonai_host::dispatch::HookPrompt<'_>,
) -> Result<String, String> {
    if prompt.configured_model.is_some() && !has_client_threads() {
        return Err("a forked process can't ask the model once its parent has. \
                    Fork earlier, or start processes with `spawn`"
            .into());
    }
    praisonai_host_agent::configured_model(prompt)
}

/// The threads of the HTTP and MCP clients exist only in the process that used them first.
fn has_client_threads() -> bool {
    static FIRST: OnceLock<u64> = OnceLock::new();
    *FIRST.get_or_init(fork::generation) == fork::generation()
}

/// Runs bundles' `http` and `mcp_tool` handlers.
#[derive(Default)]
pub(crate) struct BundleClient(praisonai_host_agent::Connector);

impl HookClient for BundleClient {
    fn post(&self, post: &HookPost) -> HookOutcome {
        unless_forked(|| self.0.post(post))
    }

    fn call_tool(&self, call: &HookToolCall) -> HookOutcome {
        unless_forked(|| self.0.call_tool(call))
    }
}

fn unless_forked(request: impl FnOnce() -> HookOutcome) -> HookOutcome {
    const FORKED: &str = "a forked process can't reach a server once its parent has. \
                          Fork earlier, or start processes with `spawn`";
    if has_client_threads() { request() } else { HookOutcome::Failed(FORKED.into()) }
}
