//! Takes a network through its batches, wherever their rows lie.
//!
//! An epoch goes through the shards in a random order, and through each one's rows in another. One
//! machine has one shard.

use mixden_data::Result;
use mixden_kernel::Buffer;

use crate::progress::Task;
use crate::remote::inputs::Remote;
use crate::remote::rows::first_rows;
use crate::seed::{Generator, Stream, shuffle};
use crate::train::course::excerpt::Excerpt;
use crate::train::course::schedule::Schedule;
use crate::train::course::visit::{StepPlan, StepperState, Visit};
use crate::train::job::TrainingJob;
use crate::train::magnifier::Magnifier;
use crate::train::objective::Objective;
use crate::train::optimizer::{Bearings, Stepper};

/// Where the steps are taken.
enum Venue<'a> {
    Here(Box<Objective<'a>>),
    /// Steps wait, with their rows, until the network moves on or is needed here.
    Away {
        remote: &'a Remote,
        steps: Vec<(StepPlan, usize)>,
        rows: Vec<u32>,
        visits: usize,
    },
}

/// The losses of the batches so far.
#[derive(Default)]
struct BatchLosses {
    first: Option<f64>,
    sum: f64,
    count: f64,
}

impl BatchLosses {
    fn add(&mut self, loss: f32) {
        self.first.get_or_insert(loss.into());
        (self.sum, self.count) = (self.sum + f64::from(loss), self.count + 1.0);
    }
}

pub(in crate::train) struct Runner<'a> {
    job: TrainingJob<'a>,
    schedule: &'a Schedule,
    bearings: Bearings,
    stepper: Stepper<'a>,
    venue: Venue<'a>,
    /// This epoch's rows, and where each shard's begin among them, and the last one's end.
    order: Vec<u32>,
    bounds: Vec<usize>,
    rng: Generator,
    losses: BatchLosses,
}

impl<'a> Runner<'a> {
    pub fn new(
        job: TrainingJob<'a>,
        schedule: &'a Schedule,
        magnifier: Magnifier,
        start: &Buffer,
    ) -> Self {
        let (order, largest_batch) = (job.split.train.clone(), schedule.largest_batch());
        let measured = job.targets.measured(&order) as f32 / job.targets.dims as f32;
        let bearings =
            Bearings { averaging: schedule.averaging(), magnifier, rows: order.len(), measured };
        let venue = match job.remote {
            None => Venue::Here(Box::new(Objective::new(job, largest_batch))),
            Some(remote) => Venue::Away { remote, steps: Vec::new(), rows: Vec::new(), visits: 0 },
        };
        Self {
            job,
            schedule,
            stepper: Stepper::new(job, start, &bearings),
            bearings,
            venue,
            bounds: vec![0, order.len()],
            order,
            rng: job.seed.stream(Stream::Shuffling),
            losses: BatchLosses::default(),
        }
    }

    pub fn step(&mut self, step: usize, plan: StepPlan, task: Task) -> Result<()> {
        if self.schedule.begins_epoch(step) {
            self.shuffle();
        }
        let batch = self.schedule.batch(step, &self.bounds);
        if self.bounds.binary_search(&batch.start).is_ok() {
            self.catch_up()?;
        }
        let batch = &self.order[batch];
        match &mut self.venue {
            Venue::Here(objective) => {
                self.losses.add(plan.take(objective, &mut self.stepper, batch, task)?)
            }
            Venue::Away { steps, rows, .. } => {
                steps.push((plan, batch.len()));
                rows.extend_from_slice(batch);
            }
        }
        Ok(())
    }

    /// The mean loss of the batches since the last checkpoint.
    pub fn checkpoint(&mut self) -> Result<f64> {
        self.catch_up()?;
        Ok(std::mem::take(&mut self.losses.sum) / std::mem::take(&mut self.losses.count))
    }

    /// The parameters to predict with, at a checkpoint.
    pub fn averaged(&self) -> &[f32] {
        self.stepper.averaged()
    }

    pub fn first_loss(&self) -> Option<f64> {
        self.losses.first
    }

    fn shuffle(&mut self) {
        shuffle(&mut self.order, &mut self.rng);
        let Some(deal) = self.job.remote.map(Remote::deal) else { return };
        let mut shares = vec![Vec::new(); deal.shards];
        self.order.drain(..).for_each(|row| shares[deal.shard(row)].push(row));
        let mut tour = first_rows(deal.shards);
        shuffle(&mut tour, &mut self.rng);
        self.bounds.truncate(1);
        for share in tour.iter().map(|&shard| &shares[shard as usize]).filter(|it| !it.is_empty()) {
            self.order.extend(share);
            self.bounds.push(self.order.len());
        }
    }

    /// Has the steps that are waiting taken at their shard.
    fn catch_up(&mut self) -> Result<()> {
        let Venue::Away { remote, steps, rows, visits } = &mut self.venue else { return Ok(()) };
        if steps.is_empty() {
            return Ok(());
        }
        *visits += 1;
        let visit = Visit {
            network: self.job.network.clone(),
            settings: self.job.settings.clone(),
            bearings: self.bearings.clone(),
            largest_batch: self.schedule.largest_batch(),
            state: StepperState::of(&mut self.stepper),
            seed: self.job.seed.part(*visits),
            rows: Excerpt::of(self.job, rows),
            steps: std::mem::take(steps),
        };
        let (state, losses) = remote.ask(&std::mem::take(rows), &visit)?;
        state.restore(&mut self.stepper);
        losses.into_iter().for_each(|loss| self.losses.add(loss));
        Ok(())
    }
}
