//! Swaps in what has changed on disk.

use std::sync::Arc;

use super::PluginManager;
use super::plan::{Change, Plan};
use super::shared::Reloaded;
use crate::{Error, Snapshot};

impl PluginManager {
    /// Reads the config and the folders again, and swaps in what has changed. Plugins that have not
    /// changed keep their state.
    ///
    /// On an error, the previous set keeps running. But if it came from a project that is no longer
    /// trusted, it stops, and every event is denied until a reload succeeds.
    pub fn reload(&self) -> Result<Arc<Snapshot>, Error> {
        self.reload_if(|_| true).expect("the condition holds")
    }

    /// Tells `listener` the result of each reload, on the thread that made it. A listener that
    /// holds a clone of this manager keeps it alive.
    pub fn on_reload(
        &self,
        listener: impl Fn(&Result<Arc<Snapshot>, Error>) + Send + Sync + 'static,
    ) {
        self.0.listeners.lock().push(Arc::new(listener));
    }

    /// Reloads if `proceed` says so. It is asked once the config and the folders have been read,
    /// so it can tell whether they were read in the middle of a change.
    pub(super) fn reload_if(&self, proceed: impl FnOnce(&Plan) -> bool) -> Option<Reloaded> {
        let reloaded = self.0.exclusively(|plan, current| {
            let mut fresh = Plan { disk: None, ..plan.clone() };
            let read = fresh.read_disk(&self.0.setup);
            if !proceed(plan) {
                return self.enforce_trust(plan, "its files are being changed").map(|()| None);
            }
            let reloaded = read.and_then(|_| {
                self.0.commit(plan, current, |plan, _| {
                    *plan = fresh;
                    Ok(Change { refresh: true, ..Change::default() })
                })
            });
            reloaded.map(Some).or_else(|error| self.enforce_trust(plan, &error).and(Err(error)))
        });
        let reloaded = reloaded.transpose()?;
        let listeners = self.0.listeners.lock().clone();
        listeners.iter().for_each(|listener| listener(&reloaded));
        Some(reloaded)
    }

    /// Stops all plugins if the project is no longer trusted. Stopping only the project's plugins
    /// is not enough, since its config also affects the others.
    fn enforce_trust(&self, plan: &mut Plan, obstacle: impl ToString) -> Result<(), Error> {
        let Some(project) = plan.disk.as_ref().and_then(|disk| disk.lost_trust()) else {
            return Ok(());
        };
        let error = Error::TrustWithdrawn { project, obstacle: obstacle.to_string() };
        plan.disk = None;
        self.0.refuse(&error);
        Err(error)
    }
}
