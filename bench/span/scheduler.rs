//! Stands in for rayon's scheduler. It runs each task at once, on the caller's thread, and keeps
//! track of which could have run side by side.

mod chain;

use std::marker::PhantomData;
use std::sync::Mutex;

pub use chain::measure;
use chain::{Chain, lap};

/// Loops are cut up as for so many threads.
const THREADS: usize = 16;

pub fn current_num_threads() -> usize {
    THREADS
}

pub fn current_thread_index() -> Option<usize> {
    Some(0)
}

/// Runs `task` as a branch, and returns its chain. The caller's goes on from where it forked.
fn branch<F: FnOnce() -> T, T>(task: F) -> (T, Chain) {
    let fork = lap::<F, _>("before", |chain| chain.clone());
    let outcome = task();
    (outcome, lap::<F, _>("in", |chain| std::mem::replace(chain, fork)))
}

fn wait_for<F>(other: Chain) {
    lap::<F, _>("in", |chain| *chain = std::mem::take(chain).longer(other));
}

pub fn join<F: FnOnce() -> A, A, B>(first: F, second: impl FnOnce() -> B) -> (A, B) {
    let ((first, chain), second) = (branch(first), second());
    wait_for::<F>(chain);
    (first, second)
}

pub struct FnContext;

impl FnContext {
    pub fn migrated(&self) -> bool {
        false
    }
}

pub fn join_context<A, B>(
    first: impl FnOnce(FnContext) -> A,
    second: impl FnOnce(FnContext) -> B,
) -> (A, B) {
    join(|| first(FnContext), || second(FnContext))
}

/// Holds the longest chain of its tasks.
#[derive(Default)]
pub struct Scope<'a>(Mutex<Chain>, PhantomData<&'a ()>);

impl Scope<'_> {
    pub fn spawn(&self, task: impl FnOnce(&Self)) {
        let ((), chain) = branch(|| task(self));
        let mut longest = self.0.lock().expect("no task has panicked");
        *longest = std::mem::take(&mut *longest).longer(chain);
    }

    pub fn spawn_fifo(&self, task: impl FnOnce(&Self)) {
        self.spawn(task);
    }
}

pub fn scope<'a, F: FnOnce(&Scope<'a>) -> T, T>(body: F) -> T {
    let scope = Scope::default();
    let outcome = body(&scope);
    wait_for::<F>(scope.0.into_inner().expect("no task has panicked"));
    outcome
}

pub use Scope as ScopeFifo;
pub use {scope as in_place_scope, scope as in_place_scope_fifo, scope as scope_fifo};
pub type ThreadPoolBuildError = std::fmt::Error;

#[derive(Default)]
pub struct ThreadPool;
pub use ThreadPool as ThreadPoolBuilder;

impl ThreadPool {
    pub fn new() -> Self {
        Self
    }

    pub fn num_threads(self, _: usize) -> Self {
        self
    }

    pub fn build(self) -> Result<Self, ThreadPoolBuildError> {
        Ok(self)
    }

    pub fn current_num_threads(&self) -> usize {
        THREADS
    }

    pub fn install<T>(&self, body: impl FnOnce() -> T) -> T {
        body()
    }

    pub fn in_place_scope<'a, T>(&self, body: impl FnOnce(&Scope<'a>) -> T) -> T {
        scope(body)
    }
}

/// A name that rayon passes on, and that no fit uses.
pub enum Unused {}
pub use {Unused as BroadcastContext, Unused as ThreadBuilder, Unused as Yield};
pub use {Unused as spawn_broadcast, Unused as yield_local, Unused as yield_now};
pub use {Unused as broadcast, Unused as max_num_threads, Unused as spawn, Unused as spawn_fifo};
