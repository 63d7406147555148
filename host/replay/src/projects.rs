//! Loads the plugins that would judge each session today.

use std::collections::HashMap;
use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Error, Result};
use lru::LruCache;
use praisonai_host_core::admit::Status;
use praisonai_host_core::config::{Config, Environment, find_project};
use praisonai_host_core::discover::Source;
use praisonai_host_core::{Builder, PluginManager, Replaying, Snapshot};
use praisonai_host_runtime::record::Recorded;
use praisonai_host_runtime::{Front, Scope};
use praisonai_plugin_api::manifest::{Manifest, Role};
use praisonai_plugin_api::{Context, Map, Text};

use crate::Replay;
use crate::event::Session;
use crate::notes::Notes;

/// How many projects have their plugins loaded at a time.
const MAX_LOADED: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// The query by which a plugin names the hooks that decide by what it has counted or stored.
const STATEFUL_HOOKS: &str = "stateful_hooks";

/// A project's folder, or `None` for the user's config alone.
type Project = Option<PathBuf>;

/// A session's plugins, and the scope to judge its events in.
pub(crate) type Entered = (Rc<Plugins>, Scope);

pub(crate) struct Projects {
    builder: Builder,
    /// Never loaded. It knows where the user's journal is, whichever config judges.
    user: PluginManager,
    environment: Environment,
    /// The plugins of the working directory, or of the config that was named.
    here: Rc<Plugins>,
    here_project: Project,
    has_one_config: bool,
    has_named_files: bool,
    runs_scripts: bool,
    /// Those that failed to load are `None`.
    others: LruCache<Project, Option<Rc<Plugins>>>,
    by_folder: HashMap<Text, Project>,
    pub notes: Arc<Notes>,
}

/// The plugins of one project.
pub(crate) struct Plugins {
    pub snapshot: Arc<Snapshot>,
    pub names: Vec<String>,
    /// The bundles whose hooks don't run.
    pub skipped_bundles: Vec<String>,
    /// Whether all that decide have said that no hook of theirs depends on earlier events.
    pub are_stateless: bool,
    /// Each plugin's answer to [`STATEFUL_HOOKS`].
    stateful_hooks: HashMap<String, Vec<String>>,
    manager: PluginManager,
    context: Context,
}

impl Projects {
    /// Loads the plugins of the working directory.
    pub fn new(builder: Builder, replay: &Replay) -> Result<Self> {
        let user = builder.clone().build();
        let (notes, environment) = (Arc::new(Notes::default()), user.environment());
        let noted = notes.clone();
        let on_refusal = Arc::new(move |plugin: &str| noted.hinder(plugin));
        let replaying = Replaying { runs_scripts: replay.runs_scripts, on_refusal };
        let mut builder = builder.replaying(replaying).recorder(notes.clone());
        if let Some(file) = &replay.config {
            builder = builder.config(Config::load_file(&environment, file)?);
        }
        Ok(Self {
            here: Plugins::load(builder.clone(), replay.runs_scripts)?.into(),
            here_project: find_project(&environment),
            has_one_config: replay.config.is_some(),
            has_named_files: !replay.paths.is_empty(),
            runs_scripts: replay.runs_scripts,
            others: LruCache::new(MAX_LOADED),
            by_folder: HashMap::new(),
            builder,
            user,
            environment,
            notes,
        })
    }

    /// Where the user's journal, transcripts and agents' sessions are kept.
    pub fn places(&self) -> Vec<PathBuf> {
        let agent_dir = |variable: &str, usual: &str| {
            let named = env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from);
            named.or_else(|| Some(self.environment.home_dir()?.join(usual)))
        };
        let codex = agent_dir("CODEX_HOME", ".codex");
        let places = [
            self.user.journal_settings().path,
            self.environment.user_dir().map(|dir| dir.join("transcripts")),
            agent_dir("CLAUDE_CONFIG_DIR", ".claude").map(|dir| dir.join("projects")),
            codex.as_ref().map(|dir| dir.join("sessions")),
            codex.as_ref().map(|dir| dir.join("archived_sessions")),
        ];
        places.into_iter().flatten().collect()
    }

    /// A project whose plugins don't load is an error the first time, and gives nothing after that.
    pub fn enter(&mut self, session: &Session) -> Result<Option<Entered>> {
        let project = self.project_of(&session.start_dir);
        // A gateway goes by its own config, whichever folder its client is in.
        let is_here = self.has_one_config
            || project == self.here_project
            || session.front == Front::Gateway.name()
            || project.is_none() && self.has_named_files;
        let plugins = if is_here { Some(self.here.clone()) } else { self.load(&project)? };
        Ok(plugins.map(|plugins| {
            let scope = plugins.scope(session, &project);
            (plugins, scope)
        }))
    }

    fn project_of(&mut self, folder: &Text) -> Project {
        let find = || find_project(&self.environment.visiting(folder.as_str().into()));
        let find = || (!folder.is_empty()).then(find).flatten();
        self.by_folder.entry(folder.clone()).or_insert_with(find).clone()
    }

    fn load(&mut self, project: &Project) -> Result<Option<Rc<Plugins>>> {
        if let Some(loaded) = self.others.get(project) {
            return Ok(loaded.clone());
        }
        // The home directory is never a project.
        let home = self.environment.home_dir().map(PathBuf::from);
        let folder = project.clone().or(home).unwrap_or_else(|| "/".into());
        let builder = self.builder.clone().environment(self.environment.visiting(folder.clone()));
        let loaded = Plugins::load(builder, self.runs_scripts).map(Rc::new);
        self.others.put(project.clone(), loaded.as_ref().ok().cloned());
        let skipped = || format!("The sessions in {} are left out", folder.display());
        loaded.map(Some).with_context(skipped)
    }
}

impl Plugins {
    fn load(builder: Builder, runs_scripts: bool) -> Result<Self> {
        let manager = builder.build();
        let snapshot = manager.load()?;
        let skipped = snapshot.inventory().plugins.iter().filter(|plugin| {
            let is_bundle = plugin.source == Source::Bundle && plugin.status == Status::Loaded;
            is_bundle && !runs_scripts && !plugin.manifest.hooks.is_empty()
        });
        let skipped_bundles = Vec::from_iter(skipped.map(|plugin| plugin.name().to_owned()));
        let (context, names) = (manager.context(Front::Hook), snapshot.loaded_names());
        let (mut stateful_hooks, mut are_stateless) = (HashMap::new(), true);
        for plugin in snapshot.inventory().plugins.iter().filter(|it| it.status == Status::Loaded) {
            let (name, Manifest { hooks, queries, .. }) = (plugin.name(), &plugin.manifest);
            if queries.iter().any(|query| query == STATEFUL_HOOKS) {
                let answer =
                    snapshot.query(name, STATEFUL_HOOKS, Map::new()).map_err(Error::msg)?;
                let stateful: Vec<String> = answer.decode().ok().with_context(|| {
                    format!("`{STATEFUL_HOOKS}` of plugin '{name}' must return a list of strings")
                })?;
                are_stateless &= stateful.is_empty();
                stateful_hooks.insert(name.to_owned(), stateful);
            } else if !skipped_bundles.iter().any(|bundle| bundle == name) {
                are_stateless &= hooks.iter().all(|hook| hook.role == Role::Observer);
            }
        }
        Ok(Self {
            context,
            names,
            skipped_bundles,
            are_stateless,
            stateful_hooks,
            snapshot,
            manager,
        })
    }

    /// Whether `plugin` is loaded, and decides at `hook` by what it has counted or stored.
    pub fn is_stateful(&self, plugin: &str, hook: &str) -> bool {
        self.stateful_hooks.get(plugin).is_some_and(|hooks| hooks.iter().any(|it| it == hook))
    }

    /// A replay's scope calls no observer, and tells the other hooks to count nothing.
    fn scope(&self, session: &Session, project: &Project) -> Scope {
        let project = project.as_ref().map(|dir| Text::from(dir.to_string_lossy()));
        let known = [
            ("front", &session.front),
            ("agent", &session.agent),
            ("session_id", &session.id),
            ("sender", &session.sender),
            ("working_dir", &session.working_dir),
            ("project_dir", project.as_ref().unwrap_or(&session.start_dir)),
            ("project_dir", &session.project_dir),
        ];
        let is_remote = session.front == Front::Gateway.name();
        let unknown = if is_remote { Context::new() } else { self.context.clone() };
        let known = known.into_iter().filter(|(_, value)| !value.is_empty());
        let context = known.fold(unknown, |context, (key, value)| context.with(key, value));
        Scope::new(context).deferring_questions().replay().recording(Recorded::Everything)
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        _ = self.manager.shutdown();
    }
}
