//! Workers that serve one call at a time, so that a crash or a hang in one has a known cause and
//! harms no other call. They end as soon as no call wants one.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, ReentrantMutex};

use super::process::{Failure, Limit, Process};
use super::workers::Workers;

const MAX_SPARES: usize = 8;
/// How long a call waits for a spare. Each may be held by a call that hangs.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Spares {
    pool: Mutex<Pool>,
    has_room: Condvar,
    /// Held by the one known culprit that is being tried.
    culprit: ReentrantMutex<()>,
    /// Held by the one call that is being tried again in the main worker, for lack of a spare.
    fallback: ReentrantMutex<()>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Arc<Process>>,
    lent: usize,
    waiting: usize,
}

impl Spares {
    /// Runs `work` with a worker that has no other call.
    ///
    /// A plugin that can't run twice, as when it binds a port, has no spares. Its calls then take
    /// turns in the main worker, which still keeps the bystanders of a crash from its culprit.
    pub(super) fn with_spare<T>(
        &self,
        workers: &Workers,
        work: impl FnOnce(&Arc<Process>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let busy = || Failure::new("its worker was lost, and no spare one came free".into());
        let idle = self.reserve().ok_or_else(busy)?;
        let Some(spare) = idle.filter(|it| !it.has_ended()).or_else(|| workers.start_spare())
        else {
            self.give_back(None);
            let _turn = self.fallback.try_lock_for(PATIENCE).ok_or_else(busy)?;
            return workers.with_main(work);
        };
        let result = work(&spare);
        let is_lost = result.as_ref().is_err_and(|failure| failure.is_worker_lost);
        self.give_back((!is_lost).then_some(spare));
        result
    }

    /// Runs `work` for a known culprit. They take turns, so that they leave spares for bystanders.
    pub(super) fn one_culprit_at_a_time<T>(
        &self,
        limit: Limit,
        work: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let _turn = self.culprit.try_lock_for(limit.0).ok_or_else(|| {
            Failure::new("this input has crashed or hung its worker before".into())
        })?;
        work()
    }

    /// Waits for a place, which may come with a worker.
    fn reserve(&self) -> Option<Option<Arc<Process>>> {
        let mut pool = self.pool.lock();
        pool.waiting += 1;
        self.has_room.wait_while_for(&mut pool, |pool| pool.lent == MAX_SPARES, PATIENCE);
        pool.waiting -= 1;
        (pool.lent < MAX_SPARES).then(|| {
            pool.lent += 1;
            pool.idle.pop()
        })
    }

    fn give_back(&self, spare: Option<Arc<Process>>) {
        let mut pool = self.pool.lock();
        pool.lent -= 1;
        pool.idle.extend(spare);
        let wanted = pool.waiting.min(pool.idle.len());
        let unwanted = pool.idle.split_off(wanted);
        self.has_room.notify_one();
        // A worker takes a while to end, so that happens outside the lock.
        drop(pool);
        drop(unwanted);
    }
}
