//! Runs the engine without the GIL, on threads that exist in this process, and answers Ctrl-C.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use mixden::dist::watch::{on_pool, watching};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::error::OrRaised;

/// Work on so few values is quicker done than handed to another thread.
const FEW_VALUES: usize = 8;

static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();

/// Pools by process and `n_jobs`. It is locked only under the GIL, so never during a fork.
type ProcessPools = BTreeMap<(u32, Option<i64>), &'static ThreadPool>;
static POOLS: Mutex<ProcessPools> = Mutex::new(BTreeMap::new());

pub fn remember_process() {
    FIRST_PROCESS.get_or_init(std::process::id);
}

/// Runs `work` on this thread. A panic becomes an ordinary exception.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> OrRaised<T> + Send) -> OrRaised<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Err(PyRuntimeError::new_err(format!("a bug in mixden: {cause}")).into())
    })
}

/// How an estimator wants its queries run: its `n_jobs`, and what makes a display of their progress.
#[derive(Clone, Default, FromPyObject)]
pub struct Running(Option<i64>, #[pyo3(from_py_with = shared)] Option<Arc<Py<PyAny>>>);

fn shared(object: &Bound<PyAny>) -> PyResult<Option<Arc<Py<PyAny>>>> {
    Ok(object.extract::<Option<Py<PyAny>>>()?.map(Arc::new))
}

impl Running {
    /// Runs `work` on `size` values. An exception from a signal's handler or the display stops it.
    ///
    /// A forked process inherits rayon's global pool but not its threads, so it makes a pool of its own.
    pub fn run<T: Send>(
        &self,
        py: Python,
        size: usize,
        work: impl FnOnce() -> OrRaised<T> + Send,
    ) -> OrRaised<T> {
        let (Self(n_jobs, progress), process) = (self, std::process::id());
        let is_global =
            FIRST_PROCESS.get() == Some(&process) && (n_jobs.is_none() || size <= FEW_VALUES);
        let pool = if is_global { None } else { Some(pool(process, *n_jobs)?) };
        let display = progress.as_ref().map(|make| make.call0(py)).transpose()?;
        let shown = display.as_ref().map(|display| display.clone_ref(py));
        let look = move |stage, fraction| {
            Ok(Python::attach(|py| {
                py.check_signals()?;
                shown.as_ref().map_or(Ok(()), |show| show.call1(py, (stage, fraction)).map(drop))
            })?)
        };
        let outcome = detached(py, || {
            let work = || if pool.is_some() { on_pool(pool, work) } else { work() };
            watching(look, work).map_err(mixden::Error::Source)?
        });
        display.map(|display| display.call_method1(py, "close", (outcome.is_ok(),))).transpose()?;
        outcome
    }
}

fn pool(process: u32, n_jobs: Option<i64>) -> OrRaised<&'static ThreadPool> {
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pool) = pools.get(&(process, n_jobs)) {
        return Ok(pool);
    }
    let pool = Box::leak(Box::new(mixden::internal::thread_pool(n_jobs)?));
    Ok(pools.entry((process, n_jobs)).or_insert(pool))
}
