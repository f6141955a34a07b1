//! Runs the engine without the GIL, on threads that exist in this process.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock, PoisonError};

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

/// Runs `work` on `size` values, with up to `n_jobs` threads.
///
/// A forked process inherits rayon's global pool but not its threads, so it makes a pool of its own.
pub fn parallel<T: Send>(
    py: Python,
    (n_jobs, size): (Option<i64>, usize),
    work: impl FnOnce() -> OrRaised<T> + Send,
) -> OrRaised<T> {
    let process = std::process::id();
    if FIRST_PROCESS.get() == Some(&process) && (n_jobs.is_none() || size <= FEW_VALUES) {
        return detached(py, work);
    }
    let pool = pool(process, n_jobs)?;
    detached(py, || pool.install(work))
}

fn pool(process: u32, n_jobs: Option<i64>) -> OrRaised<&'static ThreadPool> {
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pool) = pools.get(&(process, n_jobs)) {
        return Ok(pool);
    }
    let pool = Box::leak(Box::new(mixden::internal::thread_pool(n_jobs)?));
    Ok(pools.entry((process, n_jobs)).or_insert(pool))
}
