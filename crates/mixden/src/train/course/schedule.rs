//! When things happen in training: batches, the rate's rise and fall, and checkpoints.

use std::f64::consts::PI;
use std::ops::Range;

use crate::options::config::Settings;

/// An annealed run's checkpoints. Any other has one an epoch, up to the second number.
const CHECKPOINTS: usize = 50;
const MOST_CHECKPOINTS: usize = 1000;
/// Shares of all the steps: the rate's rise, the span of the moving average, and the wait for a
/// better validation loss.
const WARM_UP: f64 = 0.05;
const AVERAGING: f64 = 0.05;
const PATIENCE: f64 = 0.3;
/// Rare levels and a KMN's detail are learnt late, and barely show in the validation loss. So for
/// this share of the steps, a later checkpoint is preferred unless it is this many nats worse.
const SLACK_SHARE: f64 = 0.25;
const SLACK: f64 = 0.01;

pub(in crate::train) struct Schedule {
    pub steps: usize,
    rows: usize,
    batches: usize,
    steps_between_checkpoints: usize,
    is_annealed: bool,
}

impl Schedule {
    /// A batch takes its rows from one shard, and each shard has a batch in every epoch.
    pub fn new(settings: &Settings, rows: usize, shards: usize) -> Self {
        let batches = rows.div_ceil(settings.batch_size).max(shards);
        let steps = batches * settings.n_training_epochs;
        let is_annealed = settings.tactics.anneals;
        let steps_between_checkpoints = if is_annealed {
            steps.div_ceil(CHECKPOINTS)
        } else {
            batches * settings.n_training_epochs.div_ceil(MOST_CHECKPOINTS)
        };
        Self { steps, rows, batches, steps_between_checkpoints, is_annealed }
    }

    pub fn begins_epoch(&self, step: usize) -> bool {
        step.is_multiple_of(self.batches)
    }

    /// A step's rows, given the `bounds` of each shard's. A shard's batches are equal to within a
    /// row, so that no short one ends its turn with a noisy step.
    pub fn batch(&self, step: usize, bounds: &[usize]) -> Range<usize> {
        let (index, shards) = (step % self.batches, bounds.len() - 1);
        let shard = ((index + 1) * shards - 1) / self.batches;
        let [first, end] = [shard, shard + 1].map(|shard| shard * self.batches / shards);
        let rows = bounds[shard + 1] - bounds[shard];
        let [start, stop] =
            [index, index + 1].map(|index| bounds[shard] + (index - first) * rows / (end - first));
        start..stop.max(start + 1)
    }

    pub fn largest_batch(&self) -> usize {
        self.rows.div_ceil(self.batches)
    }

    pub fn rate_factor(&self, step: usize) -> f64 {
        if !self.is_annealed {
            return 1.0;
        }
        let position = (step as f64 + 0.5) / self.steps as f64;
        (position / WARM_UP).min(1.0) * 0.5 * (1.0 + (PI * position).cos())
    }

    /// The steps over which weights are averaged, if they are.
    pub fn averaging(&self) -> Option<f32> {
        self.is_annealed.then(|| (AVERAGING * self.steps as f64).max(1.0) as f32)
    }

    pub fn is_checkpoint(&self, step: usize) -> bool {
        (step + 1).is_multiple_of(self.steps_between_checkpoints) || step + 1 == self.steps
    }

    pub fn epochs_after(&self, step: usize) -> f64 {
        (step + 1) as f64 / self.batches as f64
    }

    /// How far above the lowest validation loss a network that learns late may still be kept.
    pub fn slack(&self, step: usize) -> f64 {
        if (step as f64) < SLACK_SHARE * self.steps as f64 { SLACK } else { 0.0 }
    }

    pub fn has_lost_patience(&self, best_step: usize, step: usize) -> bool {
        (step - best_step) as f64 > PATIENCE * self.steps as f64
    }
}

#[test]
fn an_epoch_takes_each_row_once_and_no_batch_spans_two_shards() {
    let bounds = [0, 31, 58, 60, 100];
    for batch_size in [13, 25, 1_000] {
        let settings = Settings { batch_size, ..Settings::for_reading(&Default::default()) };
        let schedule = Schedule::new(&settings, 100, 4);
        let batches = Vec::from_iter((0..schedule.batches).map(|it| schedule.batch(it, &bounds)));
        assert!(batches.iter().cloned().flatten().eq(0..100), "{batches:?}");
        assert!(bounds[..4].iter().all(|&bound| batches.iter().any(|it| it.start == bound)));
    }
}
