//! The training of one network on one split.

use mixden_data::{Error, Result, Split};
use mixden_kernel::Buffer;

use crate::likelihood::head::HeadKind;
use crate::progress::Task;
use crate::seed::Stream;
use crate::train::course::schedule::Schedule;
use crate::train::course::{excerpt::Excerpt, runner::Runner, visit::StepPlan};
use crate::train::curve::Curve;
use crate::train::job::TrainingJob;
use crate::train::magnifier::Magnifier;
use crate::train::objective::LossPass;
use crate::train::regulator::Regulator;

/// After a divergence, training starts again with the rate divided by this.
const RETREAT: f64 = 10.0;
const RETREATS: usize = 3;
/// A loss that ends this far above its start, for each target, counts as a divergence.
const WRECKED: f64 = 5.0;

/// The outcome of a [`TrainingJob`].
pub(crate) struct Trained {
    pub parameters: Buffer,
    pub curve: Curve,
    /// The split's test rows in two parts, each with the weights that the other part would keep.
    pub halves: [Half; 2],
    /// The rate that worked, which is below the one asked for if that diverged.
    pub learning_rate: f64,
}

/// Test rows, and weights whose choice they had no part in, so that their score is honest.
pub(crate) struct Half {
    pub rows: Vec<u32>,
    pub parameters: Buffer,
}

/// The weights that some rows like best so far.
#[derive(Clone)]
struct Favourite {
    parameters: Buffer,
    lowest: f64,
}

impl Favourite {
    fn offer(&mut self, parameters: &[f32], loss: f64, slack: f64) -> bool {
        let is_kept = loss < self.lowest + slack;
        self.lowest = self.lowest.min(loss);
        if is_kept {
            self.parameters.copy_from_slice(parameters);
        }
        is_kept
    }
}

/// The rows whose inputs are here, which choose the start and judge the checkpoints.
#[derive(Clone, Copy)]
struct Judge<'a> {
    job: TrainingJob<'a>,
    /// If its rows are only some of the training's, their numbers there, in rising order.
    rows: Option<&'a [u32]>,
}

impl Judge<'_> {
    fn renumbered(self, rows: &[u32]) -> Vec<u32> {
        self.rows.map_or_else(|| rows.to_vec(), |all| places_among(all, rows))
    }
}

fn places_among(sorted: &[u32], rows: &[u32]) -> Vec<u32> {
    rows.iter().map(|row| sorted.partition_point(|other| other < row) as u32).collect()
}

impl TrainingJob<'_> {
    /// Random parameters to start from.
    pub fn fresh_start(self) -> Buffer {
        let (scales, rng) =
            (&self.settings.init_scales, &mut self.seed.stream(Stream::Initialisation));
        let mut start = self.network.initial_parameters(
            (self.inputs, self.targets),
            &self.split.train,
            scales,
            rng,
        );
        Magnifier::new(self).leave(&mut start);
        start
    }

    /// Trains from `start`, or afresh.
    pub fn train(self, start: Option<&Buffer>, task: Task) -> Result<Trained> {
        task.check_cancelled()?;
        let Some(remote) = self.remote else {
            return self.train_before(Judge { job: self, rows: None }, start, task);
        };
        let sample = remote.sample(&self.split.train);
        let mut rows = [&sample[..], &self.split.test].concat();
        rows.sort_unstable();
        let excerpt = Excerpt::of(self, &rows).completed(remote.fetch(&rows)?);
        let split = Split { train: places_among(&rows, &sample), test: Vec::new() };
        let job = excerpt.job(self.network, self.settings, &split, self.seed);
        self.train_before(Judge { job, rows: Some(&rows) }, start, task)
    }

    fn train_before(self, judge: Judge, start: Option<&Buffer>, task: Task) -> Result<Trained> {
        let start = &start.cloned().unwrap_or_else(|| judge.job.fresh_start());
        let (mut rate, mut done) = (self.settings.learning_rate, 0.0);
        let mut report = |fraction: f64| {
            task.advance((fraction - done).max(0.0));
            done = fraction.max(done);
        };
        for _ in 0..=RETREATS {
            match self.attempt(judge, start, rate, task, &mut report) {
                Err(Error::Diverged) => rate /= RETREAT,
                outcome => return outcome.inspect(|_| report(1.0)),
            }
        }
        Err(Error::Diverged)
    }

    fn attempt(
        self,
        judge: Judge,
        start: &Buffer,
        rate: f64,
        task: Task,
        report: &mut dyn FnMut(f64),
    ) -> Result<Trained> {
        let (train, halves) = (&self.split.train, self.halves());
        let judges = halves.each_ref().map(|rows| self.judging_rows(rows));
        let test = &judges.concat();
        let shards = self.remote.map_or(1, |remote| remote.deal().shards);
        let schedule = Schedule::new(self.settings, train.len(), shards);
        let mut runner = Runner::new(self, &schedule, Magnifier::new(judge.job), start);
        let mut evaluator = LossPass::new(judge.job);
        let (training_offset, validation_offset) =
            (self.targets.loss_offset(train), self.targets.loss_offset(test));
        let weights = judges.each_ref().map(|rows| self.targets.total_weight(rows));
        let judges = judges.each_ref().map(|rows| judge.renumbered(rows));
        // The latent losses of both halves, and then of all the rows; 0 without any.
        let mut validate = |parameters: &[f32]| {
            let mut loss = |rows: &Vec<u32>| {
                if rows.is_empty() {
                    0.0
                } else {
                    evaluator.judged_loss(parameters, rows, self.settings)
                }
            };
            let [first, second] = judges.each_ref().map(&mut loss);
            let total = (weights[0] + weights[1]).max(f64::MIN_POSITIVE);
            [first, second, (first * weights[0] + second * weights[1]) / total]
        };

        let mut favourites =
            validate(start).map(|lowest| Favourite { parameters: start.clone(), lowest });
        let mut curve = Curve::default();
        let (mut best_step, mut last_loss) = (0, 0.0);
        let learns_late = !self.network.tables.is_empty()
            || matches!(self.network.head.mixture, HeadKind::Kmn(_));
        // All that there is to gain from rare counts is less than the usual slack.
        let telling = self.targets.rates.as_ref().map_or(1.0, |_| self.targets.share_above_zero());
        let mut regulator = Regulator::new(self.settings);
        for step in 0..schedule.steps {
            let plan = StepPlan {
                rate: (rate * schedule.rate_factor(step)) as f32,
                x_noise_std: regulator.x_noise_std(),
                dropout: regulator.dropout(),
                input_shrinkage: regulator.input_shrinkage(),
            };
            runner.step(step, plan, task)?;
            if !schedule.is_checkpoint(step) {
                continue;
            }

            last_loss = runner.checkpoint()?;
            let losses = validate(runner.averaged());
            if !(last_loss + losses[2]).is_finite() {
                return Err(Error::Diverged);
            }
            if !test.is_empty() {
                regulator.observe((losses[2] - last_loss) / self.targets.dims as f64);
                curve.validation.push(losses[2] + validation_offset);
            }
            curve.epochs.push(schedule.epochs_after(step));
            curve.training.push(last_loss + training_offset);
            report((step + 1) as f64 / schedule.steps as f64);
            let slack = match (self.settings.early_stopping && !test.is_empty(), learns_late) {
                (false, _) => f64::INFINITY,
                (true, true) => telling * schedule.slack(step),
                (true, false) => 0.0,
            };
            let [.., is_kept] =
                [0, 1, 2].map(|it| favourites[it].offer(runner.averaged(), losses[it], slack));
            if is_kept {
                (curve.best_epoch, best_step) = (schedule.epochs_after(step), step);
            } else if schedule.has_lost_patience(best_step, step) {
                break;
            }
        }
        // Steps that are too long can wreck a network while every number stays finite.
        // One wild target can raise the mean loss as much, but not the loss of many rows.
        let margin = WRECKED * self.targets.dims as f64;
        let train = &judge.job.split.train;
        let is_wrecked = runner.first_loss().is_some_and(|first| last_loss > first + margin)
            && evaluator.high_loss(runner.averaged(), train)
                > evaluator.high_loss(start, train) + margin;
        if is_wrecked || !self.isa.squared_norm(&favourites[2].parameters).is_finite() {
            return Err(Error::Diverged);
        }
        let ([first, second], [of_first, of_second, kept]) =
            (halves, favourites.map(|it| it.parameters));
        let halves = [
            Half { rows: first, parameters: of_second },
            Half { rows: second, parameters: of_first },
        ];
        Ok(Trained { parameters: kept, curve, halves, learning_rate: rate })
    }

    /// The test rows in two parts, which share no cluster unless there is only one.
    fn halves(self) -> [Vec<u32>; 2] {
        let cluster =
            |row: &u32| self.clusters.and_then(|all| all.get(*row as usize)).map_or(*row, |it| *it);
        let mut rows = self.split.test.clone();
        rows.sort_by_key(cluster);
        let is_one = rows.first().map(cluster) == rows.last().map(cluster);
        let units = || rows.chunk_by(|a, b| !is_one && cluster(a) == cluster(b));
        [0, 1].map(|first| units().skip(first).step_by(2).flatten().copied().collect())
    }

    /// The rows that choose a checkpoint: not the wild ones, for one would choose alone.
    fn judging_rows(self, rows: &[u32]) -> Vec<u32> {
        let tame = Vec::from_iter(rows.iter().copied().filter(|&row| !self.targets.is_wild(row)));
        if self.settings.data_normalization && !tame.is_empty() { tame } else { rows.to_vec() }
    }
}
