//! Rows with frequencies, as the cases that they stand for.
//!
//! Holding out such a row would take every case of it from training, so it is first parted into
//! copies: one for each case, or for several where that would take too much time and memory.

use serde::{Deserialize, Serialize};

use super::dataset::Dataset;

/// Up to this many cases, or as many as there are rows, each has a copy of its own.
const MOST_COPIES: f64 = 100_000.0;
/// Enough for a row to lie on both sides of a split, and for its levels not to be rare.
const FEWEST_COPIES: f64 = 3.0;

/// How the rows of one table are parted into copies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Parting {
    cases_a_copy: f64,
}

impl Parting {
    /// For so many `rows`, whose frequencies sum to `cases`.
    pub fn new(rows: usize, cases: f64) -> Self {
        Self::into_about(MOST_COPIES.max(rows as f64), cases)
    }

    /// Into about so many `copies`, or fewer if there aren't so many `cases`.
    pub fn into_about(copies: f64, cases: f64) -> Self {
        Self { cases_a_copy: (cases / copies).max(1.0) }
    }

    /// The copies of a row, which share its cases equally.
    pub fn copies(self, frequency: f64) -> usize {
        (frequency / self.cases_a_copy).round().max(frequency.min(FEWEST_COPIES)) as usize
    }

    /// Turns the frequency that each copy has from its row into a weight, so that a fit sees only
    /// weighted rows.
    pub(crate) fn share_out(self, data: &mut Dataset) {
        let Some(frequencies) = data.observed.frequencies.take() else { return };
        let shares = || frequencies.iter().map(|&cases| cases / self.copies(cases) as f64);
        data.cases = Some(shares().sum::<f64>().round() as u64);
        if self.cases_a_copy > 1.0 {
            let weights = data.observed.weights.get_or_insert_with(|| vec![1.0; frequencies.len()]);
            weights.iter_mut().zip(shares()).for_each(|(weight, share)| *weight *= share);
        }
    }
}

/// The cases' values in increasing order, given each row's; evenly spaced ones if they are many.
pub fn of_cases(values: &[f64], frequencies: &[f64]) -> Vec<f64> {
    let mut rows = Vec::from_iter(values.iter().zip(frequencies));
    rows.sort_by(|a, b| a.0.total_cmp(b.0));
    let Parting { cases_a_copy } = Parting::new(rows.len(), frequencies.iter().sum());
    let (mut cases, mut so_far) = (Vec::new(), 0.0);
    for (&value, frequency) in rows {
        so_far += frequency;
        cases.resize((so_far / cases_a_copy).round() as usize, value);
    }
    cases
}
