//! The ways in which an application changes the set of plugins.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use praisonai_host_base::name;
use praisonai_host_bundle::Bundle;
use praisonai_plugin_api::Plugin;

use super::PluginManager;
use super::disk_state::find_at;
use super::plan::{Change, Plan};
use crate::admit::{Choice, Inventory, PluginInfo, Status};
use crate::config::{Origin, Policy};
use crate::discover::{Candidate, Found, python};
use crate::{Error, Snapshot};

impl PluginManager {
    /// Loads the enabled plugins, unless they are loaded.
    pub fn load(&self) -> Result<Arc<Snapshot>, Error> {
        self.0.exclusively(|plan, current| self.start(plan, current))
    }

    /// Adds a linked plugin, switched on. It loads with the others, or at once if they are loaded.
    pub fn register(&self, plugin: impl Into<Plugin>) -> Result<(), Error> {
        self.add(Candidate::linked(plugin.into()))
    }

    /// Adds a bundle, or with [`Bundle::only`] some of its parts, switched on. Its options and its
    /// conversation grant come from the config, as for a bundle in a plugin folder.
    pub fn register_bundle(&self, bundle: Bundle) -> Result<(), Error> {
        self.add(Candidate::bundle(bundle, Origin::Linked))
    }

    fn add(&self, candidate: Candidate) -> Result<(), Error> {
        self.refuse_if_managed(&candidate.manifest.name)?;
        let found = Found::Plugin(candidate);
        self.change_lazily(|plan, current| {
            let name = found.name();
            let key = name::key(name);
            let is_registered = plan.choices.contains_key(&key)
                && plan.registered.iter().any(|it| name::same(it.name(), name));
            if is_registered || current.loaded.get(&key).is_some() {
                return Err(Error::Duplicate(name.to_owned()));
            }
            plan.registered.push(Arc::new(found));
            Ok(plan.choose(key, Choice::On))
        })
    }

    /// Shuts a plugin down, and forgets it if it was registered.
    pub fn unregister(&self, name: &str) -> Result<(), Error> {
        self.refuse_if_managed(name)?;
        let key = self.key_of(name)?;
        self.change_lazily(|plan, _| {
            plan.registered.retain(|registered| !name::same(registered.name(), &key));
            Ok(plan.choose(key, Choice::Off))
        })
    }

    /// Switches a plugin on, whatever the config says. No file changes.
    pub fn enable(&self, name: &str) -> Result<(), Error> {
        self.choose(name, Choice::On)
    }

    /// Unwires a plugin's hooks and tools, and keeps its state for when it is enabled again.
    /// It is refused while an enabled plugin requires this one.
    pub fn disable(&self, name: &str) -> Result<(), Error> {
        self.choose(name, Choice::Paused)
    }

    /// Switches a plugin on, and loads it now.
    pub fn load_one(&self, name: &str) -> Result<(), Error> {
        let key = self.key_of(name)?;
        self.change(|plan, _| Ok(plan.choose(key, Choice::On))).map(drop)
    }

    /// Shuts a plugin down, once the calls in flight have ended. It is refused while an enabled
    /// plugin requires this one.
    pub fn unload_one(&self, name: &str) -> Result<(), Error> {
        self.choose(name, Choice::Off)
    }

    /// Loads the one plugin at `path`: a library, a `.rs` or `.py` file, a package or a bundle.
    pub fn load_plugin(&self, path: impl AsRef<Path>) -> Result<PluginInfo, Error> {
        let mut key = String::new();
        let snapshot = self.change(|plan, current| {
            let names = self.add_path(plan, current, path.as_ref())?;
            let [name] = names.as_slice() else {
                return Err(Error::NotOnePlugin { path: path.as_ref().into(), count: names.len() });
            };
            key = name::key(name);
            Ok(plan.choose(key.clone(), Choice::On))
        })?;
        let loaded = snapshot.inventory().get(&key).cloned();
        loaded.ok_or_else(|| Error::NotOnePlugin { path: path.as_ref().into(), count: 0 })
    }

    /// Loads the plugins in a folder that are not switched off, and returns the names of those
    /// that loaded.
    pub fn load_from_directory(&self, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        let snapshot = self.change(|plan, current| {
            names = self.add_path(plan, current, path.as_ref())?;
            Ok(Change::default())
        })?;
        names.retain(|name| snapshot.loaded.get(&name::key(name)).is_some());
        Ok(names)
    }

    /// Loads every plugin in the permitted folders that is not switched off, and returns the names
    /// of all loaded plugins.
    pub fn discover_and_load_plugins(&self) -> Result<Vec<String>, Error> {
        let snapshot = self.change(|plan, _| {
            (plan.everything, plan.disk) = (true, None);
            Ok(Change::default())
        })?;
        Ok(snapshot.loaded_names())
    }

    /// Shuts all plugins down, in reverse order, once the calls in flight have ended. Events are
    /// then denied, since their guards are gone, until [`load`](Self::load) is called.
    pub fn shutdown(&self) -> Result<(), Error> {
        self.0.exclusively(|plan, _| {
            (plan.disk, plan.is_shut_down) = (None, true);
            self.0.publish(Snapshot::refusing("they have been shut down").into());
            Ok(())
        })
    }

    #[cold]
    pub(super) fn load_pending(&self) {
        // An error is not lost: the snapshot denies every event with it.
        let _ = self.0.exclusively(|plan, current| {
            self.0.pending.load(Ordering::Acquire).then(|| self.start(plan, current)).transpose()
        });
    }

    fn start(&self, plan: &mut Plan, current: &Arc<Snapshot>) -> Result<Arc<Snapshot>, Error> {
        if current.is_running() {
            return Ok(current.clone());
        }
        let started = self.0.commit(plan, current, |_, _| Ok(Change::default()));
        started.inspect_err(|error| self.0.refuse(error))
    }

    fn refuse_if_managed(&self, name: &str) -> Result<(), Error> {
        let policy = Policy::load(&self.environment())?;
        let refuse = |file: &Path| Err(Error::Managed { name: name.to_owned(), file: file.into() });
        policy.owner(&name::key(name)).map_or(Ok(()), |file| refuse(file.path()))
    }

    fn choose(&self, name: &str, choice: Choice) -> Result<(), Error> {
        if choice != Choice::On {
            self.refuse_if_managed(name)?;
        }
        let key = self.key_of(name)?;
        self.change_lazily(|plan, _| Ok(plan.choose(key, choice)))
    }

    fn change(
        &self,
        edit: impl FnOnce(&mut Plan, &Snapshot) -> Result<Change, Error>,
    ) -> Result<Arc<Snapshot>, Error> {
        self.0.exclusively(|plan, current| self.0.commit(plan, current, edit))
    }

    /// Like `change`, but if no plugin is running, the edit takes effect at the next use. After a
    /// shutdown it waits for `load`.
    fn change_lazily(
        &self,
        edit: impl FnOnce(&mut Plan, &Snapshot) -> Result<Change, Error>,
    ) -> Result<(), Error> {
        self.0.exclusively(|plan, current| match current.is_running() {
            false => edit(plan, current)
                .map(|_| self.0.pending.store(!plan.is_shut_down, Ordering::Release)),
            true => self.0.commit(plan, current, edit).map(drop),
        })
    }

    /// Adds a path to the plan, and returns the names of the plugins there.
    fn add_path(
        &self,
        plan: &mut Plan,
        current: &Snapshot,
        path: &Path,
    ) -> Result<Vec<String>, Error> {
        let (environment, config) = self.0.setup.read_config()?;
        let path = environment.working_dir().join(path);
        path.metadata().map_err(|cause| Error::Folder { path: path.clone(), cause })?;
        let mut names = Vec::new();
        let mut at_path = find_at(&path, &environment, &config);
        // A Python plugin loads only if its own file is named, and not just its folder.
        at_path.retain(|found| !found.is_python() || !path.is_dir());
        for found in &mut at_path {
            python::name_as_enabled(found, &config);
            // It must neither take the place of a plugin that runs, nor be shadowed by a linked one.
            let name = found.name();
            self.refuse_if_managed(name)?;
            let running = current.inventory().get(name).filter(|it| it.status == Status::Loaded);
            let runs_elsewhere = running
                .is_some_and(|it| it.path.as_ref().is_none_or(|its| !its.starts_with(&path)));
            let mut linked = plan.registered.iter().map(Arc::as_ref).chain(&self.0.setup.builtins);
            if runs_elsewhere || linked.any(|linked| name::same(linked.name(), name)) {
                return Err(Error::Duplicate(name.to_owned()));
            }
            names.push(name.to_owned());
        }
        plan.paths.retain(|other| *other != path);
        plan.paths.insert(0, path);
        plan.disk = None;
        Ok(names)
    }

    /// The key of a plugin that is known, or at least enabled by name.
    fn key_of(&self, name: &str) -> Result<String, Error> {
        let find = |inventory: &Inventory| {
            if inventory.get(name).is_some() || inventory.problems_of(name).next().is_some() {
                return Ok(name::key(name));
            }
            Err(Error::NotFound {
                name: name.to_owned(),
                suggestion: name::suggestion(name, inventory.names()),
            })
        };
        // A running host has looked only for the entry points that it wanted.
        self.inspect(find)?.or_else(|unknown| find(&self.discover_plugins()?).or(Err(unknown)))
    }
}
