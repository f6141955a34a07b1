//! The clock of a run on one thread, and the longest chain of tasks that wait for each other.

use std::cell::RefCell;
use std::collections::HashMap;

use cpu_time::ThreadTime;

/// The seconds that a chain spends in or before each parallel loop.
#[derive(Clone, Default)]
pub struct Chain(Vec<f64>);

impl Chain {
    pub fn seconds(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn longer(self, other: Self) -> Self {
        if other.seconds() > self.seconds() { other } else { self }
    }
}

struct Clock {
    since: ThreadTime,
    work: f64,
    chain: Chain,
    /// The place in a chain of each relation to a closure's type, which is known by its address.
    places: HashMap<(&'static str, *const u8), usize>,
    labels: Vec<String>,
}

impl Clock {
    fn new() -> Self {
        let (chain, places, labels) = Default::default();
        Self { since: ThreadTime::now(), work: 0.0, chain, places, labels }
    }
}

thread_local!(static CLOCK: RefCell<Clock> = RefCell::new(Clock::new()));

/// Ends a stretch of work that lay `relation` a closure of type `F`, and lets `next` change the
/// chain that goes on. The time that this takes isn't counted.
pub fn lap<F, T>(relation: &'static str, next: impl FnOnce(&mut Chain) -> T) -> T {
    CLOCK.with_borrow_mut(|Clock { since, work, chain, places, labels }| {
        let (seconds, name) = (since.elapsed().as_secs_f64(), std::any::type_name::<F>());
        let place = *places.entry((relation, name.as_ptr())).or_insert_with(|| {
            labels.push(format!("{relation} {}", owner(name)));
            labels.len() - 1
        });
        chain.0.resize(chain.0.len().max(place + 1), 0.0);
        chain.0[place] += seconds;
        *work += seconds;
        let outcome = next(chain);
        *since = ThreadTime::now();
        outcome
    })
}

/// The last of our functions that a closure's type names.
fn owner(name: &str) -> &str {
    let mut paths = name.rsplit("::{{closure}}").skip(1);
    paths.find_map(|path| Some(&path[path.rfind("mixden")?..])).unwrap_or("another loop")
}

/// The seconds of all the work in `job`, and those of its longest chain by part, longest first.
pub fn measure(job: impl FnOnce()) -> (f64, Vec<(String, f64)>) {
    CLOCK.set(Clock::new());
    job();
    let chain = lap::<(), _>("after", |chain| chain.clone());
    CLOCK.with_borrow(|clock| {
        let mut parts = Vec::from_iter(clock.labels.iter().cloned().zip(chain.0));
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        (clock.work, parts)
    })
}
