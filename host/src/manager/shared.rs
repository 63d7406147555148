//! The state that clones of a manager share, and the one way in which it changes.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use arc_swap::ArcSwap;
use parking_lot::{Mutex, ReentrantMutex};
use praisonai_plugin_abi::{Call, Reply, Status};
use praisonai_plugin_api::Context;
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::glue::service;

use super::Builder;
use super::plan::{Change, Plan};
use super::watch::Listener;
use crate::load::Dispatcher;
use crate::{Denial, Error, Scope, Snapshot};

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

    /// Runs `work` alone on the plan. A snapshot that it replaces is let go after the lock is, so
    /// that `on_shutdown` may call back.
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
        let snapshot = Arc::new(next.realise(&self.setup, current, &change, &self.dispatcher())?);
        *plan = Plan { is_shut_down: false, ..next };
        self.publish(snapshot.clone());
        let problems = snapshot.inventory().problems.iter();
        for problem in problems.filter(|problem| !current.inventory().problems.contains(problem)) {
            tracing::warn!("{problem}");
        }
        Ok(snapshot)
    }

    pub(super) fn publish(&self, snapshot: Arc<Snapshot>) {
        // While the snapshots change places, every event goes the long way, so none misses a guard.
        let wired = snapshot.wired;
        self.wired.store(u64::MAX, Ordering::SeqCst);
        self.snapshot.store(snapshot);
        self.wired.store(wired, Ordering::SeqCst);
        self.pending.store(false, Ordering::SeqCst);
    }

    fn dispatcher(self: &Arc<Self>) -> Dispatcher {
        let shared = Arc::downgrade(self);
        Arc::new(move |call| match shared.upgrade() {
            Some(shared) => serve(&shared.snapshot.load_full(), call),
            None => Reply::failed("the host has shut down"),
        })
    }
}

/// Serves a plugin's `call_tool` or `emit`.
fn serve(snapshot: &Arc<Snapshot>, call: &Call<'_>) -> Reply {
    // A plugin's call is a new action, and must not hide from observers as a replay.
    let scope = Scope::new(Context::from_ref(call.context()).clone().with_replay(false));
    let name = call.field(0).as_str().unwrap_or_default();
    let mut data = call.field(1).as_object().cloned().unwrap_or_default();
    let denied = |denial: &Denial| Reply::new(Status::DENY, denial.to_string());
    if call.name() == service::CALL_TOOL {
        return match snapshot.call_tool(&scope, name, data) {
            Ok(ran) if ran.is_error => Reply::failed(ran.tool_output.as_str().unwrap_or_default()),
            Ok(ran) => Reply::answer(ran.tool_output),
            Err(error) => error.denial().map_or_else(|| Reply::failed(error.to_string()), denied),
        };
    }
    if HookSpec::named(name).is_some() {
        return Reply::failed(format!("only the host fires {name}"));
    }
    match snapshot.emit_named(&scope, name, &mut data) {
        Ok(Ok(_)) => Reply::answer(data),
        Ok(Err(denial)) => denied(&denial),
        Err(cause) => Reply::failed(cause),
    }
}
