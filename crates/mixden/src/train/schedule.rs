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

pub(super) struct Schedule {
    pub steps: usize,
    rows: usize,
    batches: usize,
    steps_between_checkpoints: usize,
    is_annealed: bool,
}

impl Schedule {
    pub fn new(settings: &Settings, rows: usize) -> Self {
        let batches = rows.div_ceil(settings.batch_size);
        let steps = batches * settings.n_training_epochs;
        let is_annealed = settings.tactics.anneals;
        let steps_between_checkpoints = if is_annealed {
            steps.div_ceil(CHECKPOINTS)
        } else {
            batches * settings.n_training_epochs.div_ceil(MOST_CHECKPOINTS)
        };
        Self { steps, rows, batches, steps_between_checkpoints, is_annealed }
    }

    /// Batches are equal to within a row, so that no short one ends an epoch with a noisy step.
    pub fn batch(&self, step: usize) -> Range<usize> {
        let index = step % self.batches;
        index * self.rows / self.batches..(index + 1) * self.rows / self.batches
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
