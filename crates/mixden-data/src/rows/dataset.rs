//! The encoded rows that a fit works on: inputs and targets together.

use mixden_dist::Censoring;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::observation::Observation;
use super::observed::Observed;
use crate::error::Result;
use crate::limits::ROW_MEMORY;

/// The usable rows of a table, encoded. One with a frequency is here as several copies, next to
/// each other, whose weights allow for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    /// The inputs of the kept rows.
    pub inputs: Inputs,
    /// The targets of the kept rows.
    pub observed: Observed,
    /// Each kept row's position in the source, from 0.
    pub source_rows: Vec<u32>,
    /// Rows left out because a target is missing.
    pub without_target: usize,
    /// Rows left out because their weight or frequency is 0.
    pub without_weight: usize,
    /// Rows left out because their exposure is 0.
    pub without_exposure: usize,
    /// The sum of the frequencies, if the rows had any.
    pub cases: Option<u64>,
}

impl Dataset {
    /// The first copy of each of the source's rows.
    pub fn first_copies(&self) -> impl Iterator<Item = usize> {
        let rows = &self.source_rows;
        (0..rows.len()).filter(|&row| row == 0 || rows[row] != rows[row - 1])
    }

    /// Fails unless there is room to work on the rows so far, with `lists` of their numbers.
    ///
    /// Asked after each chunk, it refuses a table as soon as that is too large, and leaves room for
    /// the next chunk's targets.
    pub fn check_memory(&mut self, lists: usize) -> Result<()> {
        // Sorted and latent copies of the targets, their intervals, and the places of a split.
        let words = self.inputs.rows.saturating_mul(8 + 6 * self.observed.dims + lists);
        let checked = ROW_MEMORY.check::<u32>(words).or_else(|_| {
            self.inputs.numeric.shrink_to_fit();
            self.inputs.codes.shrink_to_fit();
            ROW_MEMORY.check::<u32>(words)
        });
        Ok(checked?)
    }

    /// Adds rows that are only ever scored, and so need no times or groups.
    pub fn append(&mut self, mut other: Self) {
        fn join<T: Copy>(
            all: &mut Option<Vec<T>>,
            added: Option<Vec<T>>,
            rows: [usize; 2],
            usual: T,
        ) {
            if all.is_some() || added.is_some() {
                let all = all.get_or_insert_with(|| vec![usual; rows[0]]);
                all.extend(added.unwrap_or_else(|| vec![usual; rows[1]]));
            }
        }
        let rows = [self.inputs.rows, other.inputs.rows];
        for ((role, all), (_, added)) in
            self.observed.numbers_mut().zip(other.observed.numbers_mut())
        {
            join(all, added.take(), rows, Observation::usual(role));
        }
        if let Some(weights) = &mut self.observed.weights {
            // Weights are later divided by their mean, which the added rows must not move.
            let (own, added) = weights.split_at_mut(rows[0]);
            let mean = |weights: &[f64]| {
                weights.iter().map(|weight| weight / weights.len() as f64).sum::<f64>()
            };
            let (own_mean, added_mean) = (mean(own), mean(added));
            added.iter_mut().for_each(|weight| *weight = *weight / added_mean * own_mean);
        }
        join(&mut self.observed.censoring, other.observed.censoring, rows, Censoring::None);
        self.observed.targets.extend(other.observed.targets);
        self.inputs.numeric.extend(other.inputs.numeric);
        self.inputs.codes.extend(other.inputs.codes);
        join(&mut self.inputs.known, other.inputs.known, rows, 0.0);
        self.inputs.rows += other.inputs.rows;
    }
}
