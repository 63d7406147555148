//! Reloads that another process asks for, or that a change to a file sets off.

mod files;
mod follower;

use std::thread;

use praisonai_host_base::saved::Lock;
use praisonai_host_runtime::new_id;

pub use self::follower::Follow;
use self::follower::{Follower, request_file};
use super::PluginManager;
use crate::{Error, config};

/// The version of the request file. Hosts notice that it was replaced, and don't read it.
const REQUEST_VERSION: u32 = 1;

impl PluginManager {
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
        // The first scan comes before the load, so that no change between the two is missed.
        let follower = Follower::new(self, what);
        self.load()?;
        let thread = thread::Builder::new().name("praisonai-reload".into());
        thread.spawn(|| follower.run()).map(drop).map_err(Error::Follow)
    }

    /// Asks every [following](Self::follow) manager that shares the user's folder to reload, in any
    /// process. Returns `false` if it can't: in pure mode, or with no user's folder.
    pub fn request_reload(&self) -> Result<bool, Error> {
        let environment = self.environment();
        let is_pure = self.0.setup.pure.unwrap_or_else(|| config::asks_for_pure_mode(&environment));
        // Writing the request would create a mistyped `PRAISONAI_HOME`, which hosts would then accept.
        let may_write = !is_pure && config::user_dir_fault(&environment).is_none();
        let Some(path) = request_file(&environment).filter(|_| may_write) else { return Ok(false) };
        let request = format!("{{\"version\": {REQUEST_VERSION}, \"id\": \"{}\"}}\n", new_id());
        Lock::acquire(&path.with_file_name(".reload.lock"))
            .and_then(|lock| lock.write(&path, request.as_bytes()))
            .map(|()| true)
            .map_err(|cause| Error::Folder { path, cause })
    }
}
