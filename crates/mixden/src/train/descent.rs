//! The training of one network on one split.

use mixden_data::{Error, Result};
use mixden_kernel::Buffer;

use crate::likelihood::head::HeadKind;
use crate::progress::Task;
use crate::seed::{Stream, shuffle};
use crate::train::curve::Curve;
use crate::train::job::TrainingJob;
use crate::train::magnifier::Magnifier;
use crate::train::objective::{LossPass, Objective};
use crate::train::optimizer::Stepper;
use crate::train::regulator::Regulator;
use crate::train::schedule::Schedule;

/// After a divergence, training starts again with the rate divided by this.
const RETREAT: f64 = 10.0;
const RETREATS: usize = 3;
/// A loss that ends this far above its start, for each target, counts as a divergence.
const WRECKED: f64 = 5.0;

/// The outcome of a [`TrainingJob`].
pub(crate) struct Trained {
    pub parameters: Buffer,
    pub curve: Curve,
    /// The loss of the split's test rows under the kept weights.
    pub validation: Option<f64>,
    /// The rate that worked, which is below the one asked for if that diverged.
    pub learning_rate: f64,
}

impl TrainingJob<'_> {
    /// Random parameters to start from.
    pub fn fresh_start(self) -> Buffer {
        let (scales, rng) =
            (&self.settings.init_scales, &mut self.seed.stream(Stream::Initialisation));
        let mut start =
            self.network.initial_parameters(self.targets, &self.split.train, scales, rng);
        Magnifier::new(self).leave(&mut start);
        start
    }

    pub fn train(self, start: &Buffer, task: Task) -> Result<Trained> {
        let (mut rate, mut done) = (self.settings.learning_rate, 0.0);
        let mut report = |fraction: f64| {
            task.advance((fraction - done).max(0.0));
            done = fraction.max(done);
        };
        for _ in 0..=RETREATS {
            match self.attempt(start, rate, task, &mut report) {
                Err(Error::Diverged) => rate /= RETREAT,
                outcome => return outcome.inspect(|_| report(1.0)),
            }
        }
        Err(Error::Diverged)
    }

    fn attempt(
        self,
        start: &Buffer,
        rate: f64,
        task: Task,
        report: &mut dyn FnMut(f64),
    ) -> Result<Trained> {
        let (train, test) = (&self.split.train, &self.judging_rows());
        let schedule = Schedule::new(self.settings, train.len());
        let mut objective = Objective::new(self, schedule.largest_batch());
        let mut stepper = Stepper::new(self, start, schedule.averaging());
        let mut evaluator = LossPass::new(self.isa, self.network, self.inputs, self.targets);
        let (training_offset, validation_offset) =
            (self.targets.loss_offset(train), self.targets.loss_offset(test));
        let mut validate = |parameters: &[f32]| {
            let loss = || evaluator.judged_loss(parameters, test, self.settings);
            (!test.is_empty()).then(loss).map(|loss| loss + validation_offset)
        };

        let mut best = Trained {
            parameters: start.clone(),
            curve: Curve::default(),
            validation: validate(start),
            learning_rate: rate,
        };
        let (mut order, mut rng) = (train.clone(), self.seed.stream(Stream::Shuffling));
        let (mut loss_sum, mut batches, mut best_step) = (0.0, 0.0, 0);
        let (mut first_loss, mut last_loss) = (None, 0.0);
        let mut lowest = best.validation.unwrap_or(f64::INFINITY);
        let learns_late = !self.network.tables.is_empty()
            || matches!(self.network.head.mixture, HeadKind::Kmn(_));
        let mut regulator = Regulator::new(self.settings);
        for step in 0..schedule.steps {
            let batch = schedule.batch(step);
            if batch.start == 0 {
                shuffle(&mut order, &mut rng);
            }
            let loss = f64::from(objective.evaluate(stepper.parameters(), &order[batch], task)?);
            first_loss.get_or_insert(loss);
            stepper.step(
                objective.gradient(),
                (rate * schedule.rate_factor(step)) as f32,
                regulator.input_shrinkage(),
            )?;
            (loss_sum, batches) = (loss_sum + loss, batches + 1.0);
            if !schedule.is_checkpoint(step) {
                continue;
            }

            last_loss = loss_sum / batches;
            (loss_sum, batches) = (0.0, 0.0);
            let validation = validate(stepper.averaged());
            if !(last_loss + validation.unwrap_or(0.0)).is_finite() {
                return Err(Error::Diverged);
            }
            if let Some(validation) = validation {
                regulator.observe(validation - validation_offset - last_loss);
                objective.perturb(regulator.x_noise_std(), regulator.dropout());
            }
            best.curve.epochs.push(schedule.epochs_after(step));
            best.curve.training.push(last_loss + training_offset);
            best.curve.validation.extend(validation);
            report((step + 1) as f64 / schedule.steps as f64);
            let slack = if learns_late { schedule.slack(step) } else { 0.0 };
            let is_kept = validation.is_none_or(|validation| validation < lowest + slack);
            lowest = lowest.min(validation.unwrap_or(lowest));
            if is_kept || !self.settings.early_stopping {
                best.parameters.copy_from_slice(stepper.averaged());
                (best.validation, best.curve.best_epoch, best_step) =
                    (validation, schedule.epochs_after(step), step);
            } else if schedule.has_lost_patience(best_step, step) {
                break;
            }
        }
        // Steps that are too long can wreck a network while every number stays finite.
        // One wild target can raise the mean loss as much, but not the loss of many rows.
        let margin = WRECKED * self.targets.dims as f64;
        let is_wrecked = first_loss.is_some_and(|first| last_loss > first + margin)
            && evaluator.high_loss(stepper.averaged(), train)
                > evaluator.high_loss(start, train) + margin;
        if is_wrecked || !self.isa.squared_norm(&best.parameters).is_finite() {
            return Err(Error::Diverged);
        }
        if !test.is_empty() {
            let all = &self.split.test;
            best.validation =
                Some(evaluator.mean_loss(&best.parameters, all) + self.targets.loss_offset(all));
        }
        Ok(best)
    }

    /// The validation rows that choose the checkpoint: not the wild ones, for one would choose alone.
    fn judging_rows(self) -> Vec<u32> {
        let test = &self.split.test;
        let tame = Vec::from_iter(test.iter().copied().filter(|&row| !self.targets.is_wild(row)));
        if self.settings.data_normalization && !tame.is_empty() { tame } else { test.clone() }
    }
}
