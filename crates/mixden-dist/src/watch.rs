//! Lets the caller of long work see how far it has come, and stop it.
//!
//! Work is stopped by unwinding, as if it had panicked but with no message. So no query has to
//! pass the news on, and none can return half an answer.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{Scope, ThreadPool};

const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// Why work was stopped.
pub type StopReason = Box<dyn std::error::Error + Send + Sync>;
type Look = dyn Fn(&'static str, f64) -> Result<(), StopReason> + Send + Sync;

struct Watch {
    look: Box<Look>,
    caller: ThreadId,
    started: Instant,
    /// In milliseconds from the start.
    last_look: AtomicU64,
    stopped: OnceLock<Mutex<Option<StopReason>>>,
    /// The latest stage's name and steps, and whether it is still under way.
    stage: Mutex<(&'static str, usize, bool)>,
    done: AtomicUsize,
}

/// What stopped work unwinds with.
struct Stopping;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Watch>>> = const { RefCell::new(None) };
}

fn current() -> Option<Arc<Watch>> {
    CURRENT.with_borrow(Clone::clone)
}

/// Runs `work` under a watch or under none, whatever this thread was doing when it took the work up.
fn under<T>(watch: &Option<Arc<Watch>>, work: impl FnOnce() -> T) -> T {
    struct Earlier(Option<Arc<Watch>>);
    impl Drop for Earlier {
        fn drop(&mut self) {
            CURRENT.set(self.0.take());
        }
    }
    let _earlier = Earlier(CURRENT.replace(watch.clone()));
    work()
}

impl Watch {
    fn is_callers_thread(&self) -> bool {
        thread::current().id() == self.caller
    }

    fn look_if_due(&self) {
        let now = self.started.elapsed().as_millis() as u64;
        let is_due = now >= self.last_look.load(Relaxed) + LOOK_INTERVAL.as_millis() as u64;
        if !is_due || self.stopped.get().is_some() {
            return;
        }
        self.last_look.store(now, Relaxed);
        let (name, steps, _) = *self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        let fraction = (self.done.load(Relaxed) as f64 / steps.max(1) as f64).min(1.0);
        if let Err(reason) = (self.look)(name, fraction) {
            self.stopped.get_or_init(|| Mutex::new(Some(reason)));
        }
    }
}

/// Runs `work`. About ten times a second, this thread gives `look` the name of the stage and the
/// share of it that is done. An error from `look` stops the work, and is returned.
pub fn watching<T>(
    look: impl Fn(&'static str, f64) -> Result<(), StopReason> + Send + Sync + 'static,
    work: impl FnOnce() -> T,
) -> Result<T, StopReason> {
    let watch = Arc::new(Watch {
        look: Box::new(look),
        caller: thread::current().id(),
        started: Instant::now(),
        last_look: AtomicU64::new(0),
        stopped: OnceLock::new(),
        stage: Mutex::new((COMPUTING, 1, false)),
        done: AtomicUsize::new(0),
    });
    let outcome = catch_unwind(AssertUnwindSafe(|| under(&Some(Arc::clone(&watch)), work)));
    let reason = watch.stopped.get().and_then(|reason| reason.lock().ok()?.take());
    match (outcome, reason) {
        (Err(panic), _) if !panic.is::<Stopping>() => resume_unwind(panic),
        (_, Some(reason)) => Err(reason),
        (outcome, None) => Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))),
    }
}

/// A place at which watched work can stop. Long loops should reach one every few milliseconds.
pub fn checkpoint() {
    let Some(watch) = current() else { return };
    if watch.is_callers_thread() {
        watch.look_if_due();
    }
    if watch.stopped.get().is_some() {
        resume_unwind(Box::new(Stopping));
    }
}

/// The stage of a query that has no better name.
pub const COMPUTING: &str = "computing";

/// Some steps of watched work. Only the outermost stage is shown.
pub struct WorkStage(Option<Arc<Watch>>);

impl WorkStage {
    /// A stage that lasts until it is dropped.
    pub fn begin(name: &'static str, steps: usize) -> Self {
        Self(current().filter(|watch| {
            let mut stage = watch.stage.lock().unwrap_or_else(PoisonError::into_inner);
            let is_outermost = !stage.2;
            if is_outermost {
                *stage = (name, steps, true);
                watch.done.store(0, Relaxed);
            }
            is_outermost
        }))
    }

    /// Marks some more steps as done. It is a [`checkpoint`].
    pub fn advance(&self, steps: usize) {
        if let Some(watch) = &self.0 {
            watch.done.fetch_add(steps, Relaxed);
        }
        checkpoint();
    }
}

impl Drop for WorkStage {
    fn drop(&mut self) {
        if let Some(watch) = &self.0 {
            watch.stage.lock().unwrap_or_else(PoisonError::into_inner).2 = false;
        }
    }
}

/// Runs `work` on a pool, or else on the current one, while the watch's caller keeps looking.
pub fn on_pool<T: Send>(pool: Option<&ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    // Work that ends before a look is due may be one turn of a long loop.
    checkpoint();
    let watch = current();
    let work = || under(&watch, work);
    // A thread of a pool takes part in the work, and so looks at its own checkpoints.
    let is_idle =
        |it: &&Arc<Watch>| it.is_callers_thread() && rayon::current_thread_index().is_none();
    let done = match (watch.as_ref().filter(is_idle), pool) {
        (None, None) => return work(),
        (None, Some(pool)) => return pool.install(work),
        (Some(watch), None) => rayon::in_place_scope(|scope| wait_for(scope, watch, work)),
        (Some(watch), Some(pool)) => pool.in_place_scope(|scope| wait_for(scope, watch, work)),
    };
    done.expect("the scope passes on whatever kept the work from ending")
}

fn wait_for<'a, T: Send + 'a>(
    scope: &Scope<'a>,
    watch: &Watch,
    work: impl FnOnce() -> T + Send + 'a,
) -> Option<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    scope.spawn(move |_| drop(sender.send(work())));
    loop {
        match receiver.recv_timeout(LOOK_INTERVAL) {
            Err(mpsc::RecvTimeoutError::Timeout) => watch.look_if_due(),
            outcome => return outcome.ok(),
        }
    }
}

/// Runs jobs in parallel, as the steps of a stage. `init` makes what a thread keeps between jobs.
pub fn each_job<J: IndexedParallelIterator, K>(
    name: &'static str,
    jobs: J,
    init: impl Fn() -> K + Send + Sync,
    run: impl Fn(&mut K, J::Item) + Send + Sync,
) {
    let (watch, stage) = (current(), WorkStage::begin(name, jobs.len()));
    on_pool(None, || {
        jobs.for_each_init(init, |kept, job| {
            under(&watch, || {
                checkpoint();
                run(kept, job);
                stage.advance(1);
            })
        })
    })
}
