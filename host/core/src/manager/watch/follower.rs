//! The thread that decides when to reload.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use praisonai_host_base::PROGRAM;
use praisonai_host_base::file::Stamp;

use super::files::{Stamps, Watched};
use crate::Error;
use crate::config::Environment;
use crate::manager::PluginManager;
use crate::manager::shared::{Reloaded, Shared};

/// The time between two scans. A change causes a reload once it has been stable for this long.
const PAUSE: Duration = Duration::from_millis(100);
/// If a scan is slow, the pause grows to this many times the scan's duration.
const PAUSE_PER_SCAN: u32 = 10;
/// The upper limit of that pause.
const MAX_PAUSE: Duration = Duration::from_millis(400);
/// The longest that a plugin's file can delay a reload by changing all the time.
const MAX_DELAY: Duration = Duration::from_secs(2);

/// What makes a [following](PluginManager::follow) manager reload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    /// `praisonai plugins reload`.
    Requests,
    /// That, and any change to the config, the trusted projects or a plugin's files.
    Files,
}

pub(super) struct Follower {
    manager: Weak<Shared>,
    what: Follow,
    request_file: Option<PathBuf>,
    request: Option<Stamp>,
    watched: Watched,
    /// The files as the last reload found them.
    reloaded: Stamps,
    /// The files at the last reload, or at a later scan that was rejected.
    handled: Stamps,
    /// The files at the last scan if they had changed, and when the changes began.
    changing: Option<(Stamps, Instant)>,
    /// The failure that was reported last, which a change to some other file need not repeat.
    failure: Option<String>,
    pause: Duration,
}

impl Follower {
    pub(super) fn new(manager: &PluginManager, what: Follow) -> Self {
        let request_file = request_file(&manager.environment());
        let mut follower = Self {
            manager: Arc::downgrade(&manager.0),
            request: request_file.as_deref().and_then(Stamp::of),
            what,
            request_file,
            watched: Watched::default(),
            reloaded: Stamps::default(),
            handled: Stamps::default(),
            changing: None,
            failure: None,
            pause: PAUSE,
        };
        follower.handled = follower.rescan(manager);
        follower.reloaded = follower.handled.clone();
        follower
    }

    pub(super) fn run(mut self) {
        while self.manager.strong_count() > 0 {
            thread::sleep(self.pause);
            self.answer_request().or_else(|| self.follow_files());
        }
    }

    fn answer_request(&mut self) -> Option<()> {
        let request = Stamp::of(self.request_file.as_ref()?)?;
        (self.request.as_ref() != Some(&request)).then_some(())?;
        let manager = PluginManager(self.manager.upgrade()?);
        (self.request, self.changing, self.failure) = (Some(request), None, None);
        self.handled = self.rescan(&manager);
        self.reloaded = self.handled.clone();
        self.report(&manager.reload_if(|plan| !plan.is_shut_down)?);
        Some(())
    }

    fn follow_files(&mut self) -> Option<()> {
        let started = Instant::now();
        let has_changed = self.watched.scan() != self.handled;
        self.pause = (started.elapsed() * PAUSE_PER_SCAN).clamp(PAUSE, MAX_PAUSE);
        let changing = self.changing.take();
        has_changed.then_some(())?;

        self.pause = PAUSE;
        let manager = PluginManager(self.manager.upgrade()?);
        let now = self.rescan(&manager);
        let since = changing.as_ref().map_or(started, |(_, since)| *since);
        self.changing = Some((now.clone(), since));
        let is_overdue = since.elapsed() > MAX_DELAY;
        let is_stable = |other: &Stamps| *other == now || is_overdue && other.same_config(&now);
        changing.filter(|(before, _)| is_stable(before))?;

        // An empty config is valid, and would switch every guard off.
        let emptied = now.emptied_config(&self.reloaded);
        let reloaded = manager.reload_if(|plan| {
            !plan.is_shut_down && emptied.is_none() && is_stable(&self.watched.scan())
        });
        match (reloaded, emptied) {
            (Some(reloaded), _) => self.report(&reloaded),
            (None, Some(path)) => self.log_failure(format!(
                "{} is empty, so plugins are not reloaded until it is written. \
                 If it is meant to be empty, run `{PROGRAM} plugins reload`.",
                path.display()
            )),
            (None, None) => return None,
        }
        if emptied.is_none() {
            self.reloaded = now.clone();
        }
        (self.handled, self.changing) = (now, None);
        Some(())
    }

    /// Reads from the config which paths to watch, and scans them. If the config is broken, the old
    /// paths are kept.
    fn rescan(&mut self, manager: &PluginManager) -> Stamps {
        if self.what == Follow::Files
            && let Ok(config) = manager.config()
        {
            let paths = manager.0.exclusively(|plan, _| Ok(plan.paths.clone())).unwrap_or_default();
            let is_pure = manager.0.setup.is_pure(&config);
            self.watched = Watched::new(&config, paths, is_pure);
        }
        self.watched.scan()
    }

    fn report(&mut self, reloaded: &Reloaded) {
        match reloaded {
            Ok(snapshot) => {
                self.failure = None;
                tracing::info!("Reloaded plugins: {} running", snapshot.loaded.iter().count());
            }
            Err(error @ Error::TrustWithdrawn { .. }) => self.log_failure(error.to_string()),
            Err(error) => {
                self.log_failure(format!("The reload failed, and changed nothing. {error}"))
            }
        }
    }

    fn log_failure(&mut self, failure: String) {
        if self.failure.as_ref() != Some(&failure) {
            tracing::error!("{failure}");
            self.failure = Some(failure);
        }
    }
}

pub(super) fn request_file(environment: &Environment) -> Option<PathBuf> {
    Some(environment.user_dir()?.join("reload.json"))
}
