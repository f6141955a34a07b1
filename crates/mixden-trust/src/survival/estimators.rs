//! Survival curves from the outcomes alone.

use crate::survival::cohort::Life;

/// Turnbull's iteration ends when no mass moves by more than this, or after so many rounds.
const SETTLED: f64 = 1e-7;
const MOST_ROUNDS: usize = 2_000;
/// A factor below this is 0, but for the rounding of sums of weights.
const NOTHING: f64 = 1e-9;

/// Kaplan and Meier's (1958) estimate, with risk sets that rows join at their entry.
pub(crate) struct ProductLimit {
    times: Vec<f64>,
    /// Before each time and after the last: the log of the factors that aren't 0, and how many are.
    so_far: Vec<(f64, usize)>,
}

impl ProductLimit {
    pub fn of_events(lives: &[Life]) -> Self {
        Self::new(lives, Life::exit, Life::is_event)
    }

    /// The chance of staying under observation. An event comes before a censoring at its time.
    pub fn of_censoring(lives: &[Life]) -> Self {
        Self::new(lives, Life::outlived, |life| !life.is_event())
    }

    fn new(lives: &[Life], until: fn(&Life) -> f64, is_hit: fn(&Life) -> bool) -> Self {
        // A time, the weight that is hit then, and the change in that at risk just after it.
        let changes = lives.iter().filter(|life| life.entry < until(life)).flat_map(|life| {
            let weight = life.roles.weight;
            [(life.entry, 0.0, weight), (until(life), weight * f64::from(is_hit(life)), -weight)]
        });
        let mut changes = Vec::from_iter(changes);
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut found, mut at_risk) = (Self { times: Vec::new(), so_far: vec![(0.0, 0)] }, 0.0);
        for same in changes.chunk_by(|a, b| a.0 == b.0) {
            let hit: f64 = same.iter().map(|it| it.1).sum();
            if hit > 0.0 {
                let (factor, (ln, zeros)) = (1.0 - hit / at_risk, found.so_far[found.times.len()]);
                found.times.push(same[0].0);
                found.so_far.push(if factor > NOTHING {
                    (ln + factor.ln(), zeros)
                } else {
                    (ln, zeros + 1)
                });
            }
            at_risk += same.iter().map(|it| it.2).sum::<f64>();
        }
        found
    }

    /// The chance of getting past `end`, for a row that has got past `start`.
    pub fn between(&self, start: f64, end: f64) -> f64 {
        let [before, after] = [start, end.max(start)]
            .map(|at| self.so_far[self.times.partition_point(|&time| time <= at)]);
        if after.1 > before.1 { 0.0 } else { (after.0 - before.0).exp() }
    }
}

/// Turnbull's (1976) estimate of P(Y > t) at each of `times`, for untruncated rows of any kind.
pub(crate) fn turnbull(lives: &[Life], times: &[f64]) -> Vec<f64> {
    let mut ends = Vec::from_iter(lives.iter().flat_map(|life| life.range));
    ends.sort_by(f64::total_cmp);
    ends.dedup();
    // Cell k ends at `ends[k]`, and each row holds a run of cells.
    let cells_to = |time: f64| ends.partition_point(|&end| end <= time);
    let total: f64 = lives.iter().map(|life| life.roles.weight).sum();
    let run = |life: &Life| (life.range.map(cells_to), life.roles.weight / total);
    let runs = Vec::from_iter(
        lives.iter().map(run).map(|([first, last], w)| (first.min(last - 1), last, w)),
    );
    let mut masses = vec![1.0 / ends.len() as f64; ends.len()];
    let mut below = vec![0.0; ends.len() + 1];
    for _ in 0..MOST_ROUNDS {
        (0..ends.len()).for_each(|cell| below[cell + 1] = below[cell] + masses[cell]);
        let mut steps = vec![0.0; ends.len() + 1];
        for &(first, last, weight) in &runs {
            let claim = weight / (below[last] - below[first]).max(weight * NOTHING);
            (steps[first], steps[last]) = (steps[first] + claim, steps[last] - claim);
        }
        let (mut factor, mut moved) = (0.0, 0.0f64);
        for (mass, step) in masses.iter_mut().zip(steps) {
            factor += step;
            moved = moved.max((*mass * (factor - 1.0)).abs());
            *mass *= factor.max(0.0);
        }
        if moved < SETTLED {
            break;
        }
    }
    times.iter().map(|&time| (1.0 - below[cells_to(time)]).max(0.0)).collect()
}
