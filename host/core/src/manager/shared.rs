//! The state that clones of a manager share, and the one way in which it changes.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use arc_swap::ArcSwap;
use parking_lot::{Mutex, ReentrantMutex};
use praisonai_host_runtime::{LatestRegistry, Registry};

use super::Builder;
use super::plan::{Change, Plan};
use crate::{Error, Snapshot};

pub(super) type Reloaded = Result<Arc<Snapshot>, Error>;
type Listener = Arc<dyn Fn(&Reloaded) + Send + Sync>;

pub(super) struct Shared {
    pub(super) setup: Builder,
    /// Held for a whole change, and never by a dispatch. It is re-entrant so that a lifecycle hook
    /// which calls back gets an error instead of a deadlock.
    plan: ReentrantMutex<RefCell<Plan>>,
    pub(super) snapshot: ArcSwap<Snapshot>,
    /// The snapshot's `wired`, so that an event with no hooks costs one load.
    pub(super) wired: AtomicU64,
    /// Whether the next use is to load the plugins.
    pub(super) pending: AtomicBool,
    pub(super) listeners: Mutex<Vec<Listener>>,
}

impl Shared {
    pub(super) fn new(setup: Builder) -> Arc<Self> {
        Arc::new(Self {
            setup,
            plan: ReentrantMutex::default(),
            snapshot: ArcSwap::from_pointee(Snapshot::refusing("they have not finished loading")),
            wired: u64::MAX.into(),
            pending: true.into(),
            listeners: Mutex::default(),
        })
    }

    /// Runs `work` while holding the plan's lock. A replaced snapshot is dropped after the lock is
    /// released, so that `on_shutdown` may call the manager.
    pub(super) fn exclusively<T>(
        &self,
        work: impl FnOnce(&mut Plan, &Arc<Snapshot>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let lock = self.plan.lock();
        let current = self.snapshot.load_full();
        let result = lock
            .try_borrow_mut()
            .map_or(Err(Error::Reentered), |mut plan| work(&mut plan, &current));
        drop(lock);
        result
    }

    /// Edits the plan and publishes the snapshot that follows from it, or changes nothing.
    pub(super) fn commit(
        self: &Arc<Self>,
        plan: &mut Plan,
        current: &Snapshot,
        edit: impl FnOnce(&mut Plan, &Snapshot) -> Result<Change, Error>,
    ) -> Result<Arc<Snapshot>, Error> {
        let mut next = plan.clone();
        let change = edit(&mut next, current)?;
        let snapshot =
            Arc::new(next.build_snapshot(&self.setup, current, &change, &self.latest())?);
        *plan = Plan { is_shut_down: false, ..next };
        self.publish(snapshot.clone());
        let problems = snapshot.inventory().problems.iter();
        for problem in problems.filter(|problem| !current.inventory().problems.contains(problem)) {
            tracing::warn!("{problem}");
        }
        Ok(snapshot)
    }

    pub(super) fn publish(&self, snapshot: Arc<Snapshot>) {
        // During the swap, all `wired` bits are set, so that no event skips a guard of either
        // snapshot.
        let wired = snapshot.wired_bits();
        self.wired.store(u64::MAX, Ordering::SeqCst);
        self.snapshot.store(snapshot);
        self.wired.store(wired, Ordering::SeqCst);
        self.pending.store(false, Ordering::SeqCst);
    }

    /// Denies every event from now on, and records that.
    pub(super) fn refuse(&self, error: &Error) {
        let recorders = self.setup.recorders_of_refusals();
        self.publish(
            Snapshot::of_hooks(Registry::refusing_recorded(error.to_string(), recorders)).into(),
        );
    }

    fn latest(self: &Arc<Self>) -> LatestRegistry {
        let shared = Arc::downgrade(self);
        Arc::new(move || {
            Ok(Registry::clone(&shared.upgrade().ok_or("the host has shut down")?.snapshot.load()))
        })
    }
}
