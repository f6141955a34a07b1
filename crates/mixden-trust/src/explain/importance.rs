//! Permutation importance, in log-likelihood.

use std::iter::repeat_n;

use mixden::{Error, Model, Result, Source};
use mixden_data::rows::cases::Parting;
use mixden_data::{Inputs, Observed, Slots};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::explain::background::EncodedColumn;
use crate::in_memory;
use crate::random::RandomUse;
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// How much the model leans on one input.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    /// The input.
    pub name: String,
    /// The log-likelihood that a row loses when this input is shuffled among the rows.
    pub loss: Estimate,
}

/// The effort spent on [`permutation_importance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shuffles {
    /// How often each input is shuffled.
    pub n_repeats: usize,
    /// A larger table is sampled down to about this many rows.
    pub max_rows: usize,
    /// Fixes the sample and the shuffles.
    pub random_state: u64,
}

impl Default for Shuffles {
    fn default() -> Self {
        Self { n_repeats: 3, max_rows: 5000, random_state: 0 }
    }
}

/// Every input's importance, the greatest first. Rows that the model rules out are left out.
pub fn permutation_importance(
    model: &Model,
    source: &dyn Source,
    Shuffles { n_repeats, max_rows, random_state }: Shuffles,
) -> Result<Vec<Importance>> {
    for (name, value, least) in [("n_repeats", n_repeats, 1), ("max_rows", max_rows, 20)] {
        if value < least {
            return Err(Error::option(name, format!("must be at least {least}")));
        }
    }
    let (schema, sample) =
        (model.schema(), in_memory::sample(model, source, max_rows, random_state)?);
    let (inputs, observed) = (schema.encode(&sample.frame)?, schema.observed(&sample.frame)?);
    let (inputs, observed) = in_cases(inputs, observed, max_rows);
    let intact = model.log_likelihoods(&inputs, &observed)?;
    let mut found = Vec::new();
    for (index, input) in schema.inputs().iter().enumerate() {
        let mut generator = RandomUse::Shuffles.generator(random_state, index);
        let (mut donors, mut losses) = (Vec::from_iter(0..inputs.rows), vec![0.0; inputs.rows]);
        for _ in 0..n_repeats {
            donors.shuffle(&mut generator);
            let shuffled =
                model.log_likelihoods(&swapped(&inputs, input.slots(), &donors), &observed)?;
            for (row, loss) in losses.iter_mut().enumerate() {
                *loss += (intact[row] - shuffled[row]) / n_repeats as f64;
            }
        }
        let mut mean = RunningMean::default();
        for row in (0..inputs.rows).filter(|&row| intact[row].is_finite()) {
            mean.add(losses[row], RowRoles::of(&observed, row));
        }
        found.push(Importance { name: input.name.clone(), loss: mean.estimate() });
    }
    found.sort_by(|a, b| b.loss.value.total_cmp(&a.loss.value));
    Ok(found)
}

/// Rows with frequencies as about `count` weighted copies, since it is cases that are shuffled.
fn in_cases(inputs: Inputs, observed: Observed, count: usize) -> (Inputs, Observed) {
    let Some(frequencies) = &observed.frequencies else { return (inputs, observed) };
    let parting = Parting::into_about(count as f64, frequencies.iter().sum());
    let copies = |row: usize| parting.copies(frequencies[row]);
    let rows = Vec::from_iter((0..inputs.rows).flat_map(|row| repeat_n(row, copies(row))));
    let weights = Some(rows.iter().map(|&row| observed.weight(row) / copies(row) as f64).collect());
    (inputs.select(&rows), Observed { weights, frequencies: None, ..observed.select(&rows) })
}

/// The rows, each with the input in `slots` taken from its donor.
fn swapped(inputs: &Inputs, slots: &Slots, donors: &[usize]) -> Inputs {
    let mut swapped = inputs.clone();
    for (row, &donor) in donors.iter().enumerate() {
        EncodedColumn::Input(slots).copy((inputs, donor), (&mut swapped, row));
    }
    swapped
}
