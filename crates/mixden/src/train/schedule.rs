//! When things happen in training: batches, the rate's rise and fall, and checkpoints.

use std::f64::consts::PI;
use std::ops::Range;

use crate::Recipe;
use crate::config::Settings;
use crate::knob;

pub(super) struct Schedule {
    pub steps: usize,
    rows: usize,
    batches: usize,
    steps_between_checkpoints: usize,
    is_annealed: bool,
    warm_up: f64,
}

impl Schedule {
    pub fn new(settings: &Settings, rows: usize) -> Self {
        let batches = rows.div_ceil(settings.batch_size);
        let steps = batches * settings.n_training_epochs;
        let is_annealed = settings.recipe == Recipe::Auto;
        let steps_between_checkpoints = if is_annealed {
            steps.div_ceil(knob("checks", 50.0) as usize)
        } else {
            batches * settings.n_training_epochs.div_ceil(1000)
        };
        Self { steps, rows, batches, steps_between_checkpoints, is_annealed, warm_up: knob("warm", 0.05) }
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
        (position / self.warm_up).min(1.0) * 0.5 * (1.0 + (PI * position).cos())
    }

    /// The steps over which weights are averaged, if they are.
    pub fn averaging(&self) -> Option<f32> {
        self.is_annealed.then(|| (knob("ema", 0.03) * self.steps as f64).max(1.0) as f32)
    }

    pub fn is_checkpoint(&self, step: usize) -> bool {
        (step + 1).is_multiple_of(self.steps_between_checkpoints) || step + 1 == self.steps
    }

    pub fn epochs_after(&self, step: usize) -> f64 {
        (step + 1) as f64 / self.batches as f64
    }

    pub fn has_lost_patience(&self, best_step: usize, step: usize) -> bool {
        (step - best_step) as f64 > knob("patience", 0.3) * self.steps as f64
    }
}
