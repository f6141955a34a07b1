//! Threads for a fit, reports on its progress, and cancellation.

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use mixden_data::{Error, Frame, Result, Source};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::options::config::Config;

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// The whole of a job, in the integer units that threads add up.
const WHOLE: f64 = (1u64 << 50) as f64;

/// How far a fit has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// `reading`, `searching` or `training`.
    pub stage: &'static str,
    /// The share of the whole job that is done, from 0 to 1.
    pub fraction: f64,
}

/// Shows progress, and can cancel.
pub trait Observer {
    /// Called on the caller's own thread, about ten times a second. `false` cancels the fit.
    fn progress(&mut self, progress: &Progress) -> bool;
}

/// An observer that shows nothing and never cancels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {
    fn progress(&mut self, _: &Progress) -> bool {
        true
    }
}

/// A pool of as many threads as the option `n_jobs` asks for, but no more than there are cores.
pub fn thread_pool(n_jobs: Option<i64>) -> Result<ThreadPool> {
    Config { n_jobs, ..Config::default() }.check()?;
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get) as i64;
    let threads = match n_jobs.unwrap_or(-1) {
        jobs @ 1.. => jobs.min(cores),
        fewer => (cores + 1 + fewer).max(1),
    };
    Ok(ThreadPoolBuilder::new().num_threads(threads as usize).build()?)
}

/// What the workers and the caller's thread share.
#[derive(Default)]
pub(crate) struct Monitor {
    stage: Mutex<&'static str>,
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Monitor {
    pub fn task(&self) -> Task<'_> {
        Task { monitor: self, share: 1.0 }
    }

    fn report(&self, observer: &mut dyn Observer) {
        let stage = *self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        let fraction = (self.done.load(Relaxed) as f64 / WHOLE).min(1.0);
        if !self.cancelled.load(Relaxed) && !observer.progress(&Progress { stage, fraction }) {
            self.cancelled.store(true, Relaxed);
        }
    }
}

/// A share of a job.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    monitor: &'a Monitor,
    share: f64,
}

impl Task<'_> {
    pub fn part(self, share: f64) -> Self {
        Self { share: self.share * share, ..self }
    }

    pub fn enter(self, stage: &'static str) {
        *self.monitor.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }

    /// Marks this fraction of the task as done.
    pub fn advance(self, fraction: f64) {
        self.monitor.done.fetch_add((self.share * fraction * WHOLE) as u64, Relaxed);
    }

    pub fn check_cancelled(self) -> Result<()> {
        if self.monitor.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// Runs `work` on a pool of its own, while this thread keeps the observer informed.
pub(crate) fn supervise<T: Send>(
    n_jobs: Option<i64>,
    observer: &mut dyn Observer,
    work: impl FnOnce(Task) -> Result<T> + Send,
) -> Result<T> {
    supervise_on(&thread_pool(n_jobs)?, &Monitor::default(), observer, work)
}

/// The same, on a given pool.
pub(crate) fn supervise_on<T: Send>(
    pool: &ThreadPool,
    monitor: &Monitor,
    observer: &mut dyn Observer,
    work: impl FnOnce(Task) -> Result<T> + Send,
) -> Result<T> {
    monitor.task().enter("training");
    let (sender, receiver) = mpsc::channel();
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(work(monitor.task()))));
        loop {
            match receiver.recv_timeout(REPORT_INTERVAL) {
                Ok(outcome) => return outcome,
                Err(mpsc::RecvTimeoutError::Timeout) => monitor.report(observer),
                // The worker panicked, which the scope passes on.
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
            }
        }
    })?;
    monitor.task().advance(1.0);
    monitor.report(observer);
    monitor.task().check_cancelled().map(|()| outcome)
}

/// A source that asks the observer before each chunk whether to go on.
pub(crate) struct Watched<'a, 'o> {
    pub source: &'a dyn Source,
    pub observer: &'a RefCell<&'o mut dyn Observer>,
}

impl Source for Watched<'_, '_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        self.source.scan(&mut |frame| {
            let reading = Progress { stage: "reading", fraction: 0.0 };
            if self.observer.borrow_mut().progress(&reading) {
                visit(frame)
            } else {
                Err(Error::Cancelled)
            }
        })
    }
}
