//! Reloads: asked for in code, asked for by another process, or set off by a change to a file.

mod files;
mod follower;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use self::follower::Follower;
use super::PluginManager;
use super::plan::{Change, Plan};
use super::shared::Reloaded;
use crate::config::{self, Environment};
use crate::{Error, Snapshot};
use praisonai_host_base::saved::Lock;
use praisonai_host_runtime::new_id;

/// The version of the request file. Hosts notice that it was replaced, and don't read it.
const REQUEST_VERSION: u32 = 1;

/// What makes a [following](PluginManager::follow) manager reload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    /// `praisonai plugins reload`.
    Requests,
    /// That, and any change to the config, the trusted projects or a plugin's files.
    Files,
}

impl PluginManager {
    /// Reads the config and the folders again, and swaps in what has changed. Plugins that have not
    /// changed keep their state.
    ///
    /// On an error, the last good set goes on running, unless it rests on a project that is no
    /// longer trusted. Then it stops, and every event is denied until a reload succeeds.
    pub fn reload(&self) -> Result<Arc<Snapshot>, Error> {
        self.reload_if(|_| true).expect("the condition holds")
    }

    /// Loads the plugins, and from then on reloads them in the background, for as long as the
    /// manager lives. It reports through `tracing`, and writes nothing.
    ///
    /// ```no_run
    /// use praisonai_host_core::{Follow, PluginManager};
    ///
    /// let manager = PluginManager::new();
    /// manager.follow(Follow::Requests)?;
    /// # Ok::<(), praisonai_host_core::Error>(())
    /// ```
    pub fn follow(&self, what: Follow) -> Result<(), Error> {
        // It looks before the load does, so that no change falls between the two.
        let follower = Follower::new(self, what);
        self.load()?;
        let thread = thread::Builder::new().name("praisonai-reload".into());
        thread.spawn(|| follower.run()).map(drop).map_err(Error::Follow)
    }

    /// Tells `listener` the result of each reload, on the thread that made it. A listener that
    /// holds a clone of this manager keeps it alive.
    pub fn on_reload(
        &self,
        listener: impl Fn(&Result<Arc<Snapshot>, Error>) + Send + Sync + 'static,
    ) {
        self.0.listeners.lock().push(Arc::new(listener));
    }

    /// Asks every [following](Self::follow) manager that shares the user's folder to reload, in any
    /// process. Returns `false` if it can't: in pure mode, or with no user's folder.
    pub fn request_reload(&self) -> Result<bool, Error> {
        let environment = self.environment();
        let is_pure = self.0.setup.pure.unwrap_or_else(|| config::asks_for_pure_mode(&environment));
        let Some(path) = request_file(&environment).filter(|_| !is_pure) else { return Ok(false) };
        let request = format!("{{\"version\": {REQUEST_VERSION}, \"id\": \"{}\"}}\n", new_id());
        Lock::acquire(&path.with_file_name(".reload.lock"))
            .and_then(|lock| lock.write(&path, request.as_bytes()))
            .map(|()| true)
            .map_err(|cause| Error::Folder { path, cause })
    }

    /// Reloads if `proceed` says so. It is asked once the config and the folders have been read,
    /// so it can tell whether they were read in the middle of a change.
    fn reload_if(&self, proceed: impl FnOnce(&Plan) -> bool) -> Option<Reloaded> {
        let reloaded = self.0.exclusively(|plan, current| {
            let mut fresh = Plan { survey: None, ..plan.clone() };
            let surveyed = fresh.survey(&self.0.setup);
            if !proceed(plan) {
                return self.enforce_trust(plan, "its files are being changed").map(|()| None);
            }
            let reloaded = surveyed.and_then(|_| {
                self.0.commit(plan, current, |plan, _| {
                    *plan = fresh;
                    Ok(Change { refresh: true, target: None })
                })
            });
            reloaded.map(Some).or_else(|error| self.enforce_trust(plan, &error).and(Err(error)))
        });
        let reloaded = reloaded.transpose()?;
        let listeners = self.0.listeners.lock().clone();
        listeners.iter().for_each(|listener| listener(&reloaded));
        Some(reloaded)
    }

    /// Stops the running set if it rests on trust that has been withdrawn. Leaving out only the
    /// project's plugins would not do, since its config has shaped the others.
    fn enforce_trust(&self, plan: &mut Plan, obstacle: impl ToString) -> Result<(), Error> {
        let Some(project) = plan.survey.as_ref().and_then(|survey| survey.lost_trust()) else {
            return Ok(());
        };
        let error = Error::TrustWithdrawn { project, obstacle: obstacle.to_string() };
        plan.survey = None;
        self.0.publish(Snapshot::refusing(error.to_string()).into());
        Err(error)
    }
}

fn request_file(environment: &Environment) -> Option<PathBuf> {
    Some(environment.user_dir()?.join("reload.json"))
}
