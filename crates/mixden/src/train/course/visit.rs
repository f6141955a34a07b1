//! A network's stay at one shard: some steps, on batches of that shard's rows.

use mixden_data::{Inputs, Result, Split};
use serde::{Deserialize, Serialize};

use crate::network::parameters::Network;
use crate::options::config::Settings;
use crate::progress::Task;
use crate::remote::errand::Errand;
use crate::remote::rows::first_rows;
use crate::seed::Seed;
use crate::train::course::excerpt::Excerpt;
use crate::train::objective::Objective;
use crate::train::optimizer::{Bearings, Stepper};

/// How one step is to be taken.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StepPlan {
    pub rate: f32,
    pub x_noise_std: f32,
    pub dropout: f32,
    pub input_shrinkage: f32,
}

impl StepPlan {
    /// Takes the step on a batch, and returns the batch's loss before it.
    pub(in crate::train) fn take(
        self,
        objective: &mut Objective,
        stepper: &mut Stepper,
        rows: &[u32],
        task: Task,
    ) -> Result<f32> {
        objective.perturb(self.x_noise_std, self.dropout);
        let loss = objective.evaluate(stepper.parameters(), rows, task)?;
        stepper.step(objective.gradient(), self.rate, self.input_shrinkage)?;
        Ok(loss)
    }
}

/// A copy of a stepper's [`memory`](Stepper::memory).
#[derive(Serialize, Deserialize)]
pub(crate) struct StepperState(Vec<Vec<f32>>, usize);

impl StepperState {
    pub(in crate::train) fn of(stepper: &mut Stepper) -> Self {
        let (buffers, steps) = stepper.memory();
        Self(buffers.iter().map(|buffer| buffer.to_vec()).collect(), *steps)
    }

    pub(in crate::train) fn restore(self, stepper: &mut Stepper) {
        let (buffers, steps) = stepper.memory();
        buffers.into_iter().zip(self.0).for_each(|(to, from)| to.copy_from_slice(&from));
        *steps = self.1;
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Visit {
    pub(in crate::train) network: Network,
    pub(in crate::train) settings: Settings,
    pub(in crate::train) bearings: Bearings,
    pub(in crate::train) largest_batch: usize,
    pub(in crate::train) state: StepperState,
    /// For this visit's noise.
    pub(in crate::train) seed: Seed,
    /// The rows of the batches, one batch after another.
    pub(in crate::train) rows: Excerpt,
    /// Each step, with the size of its batch.
    pub(in crate::train) steps: Vec<(StepPlan, usize)>,
}

impl Errand for Visit {
    const NAME: &str = "visit";
    /// With the loss of each batch.
    type Reply = (StepperState, Vec<f32>);

    fn run(self, inputs: Inputs, task: Task) -> Result<Self::Reply> {
        let Self { network, settings, bearings, largest_batch, state, seed, rows, steps } = self;
        let split = Split { train: first_rows(inputs.rows), test: Vec::new() };
        let rows = rows.completed(inputs);
        let job = rows.job(&network, &settings, &split, seed);
        let mut objective = Objective::new(job, largest_batch);
        let mut stepper = Stepper::new(job, &network.zeros(), &bearings);
        state.restore(&mut stepper);
        let mut rest = &split.train[..];
        let losses = steps.into_iter().map(|(plan, size)| {
            let batch = rest.split_off(..size).expect("every batch has its rows");
            plan.take(&mut objective, &mut stepper, batch, task)
        });
        let losses = losses.collect::<Result<_>>()?;
        Ok((StepperState::of(&mut stepper), losses))
    }
}
