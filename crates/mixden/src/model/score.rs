//! A model's score on a table, read in chunks.

use serde::Serialize;

use super::{Batch, Model};
use crate::{Distribution, Result, Source};

/// Weighted means over a table's rows, in the targets' own units. Lower is better.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Score {
    /// The rows that were scored.
    pub rows: usize,
    /// The rows left out because a target is missing.
    pub without_target: usize,
    /// The negative log-likelihood; infinite if any row is impossible.
    pub nll: f64,
    /// The negative log-likelihood of a mixture that ignores the inputs.
    pub baseline_nll: f64,
    /// The continuous ranked probability score, for one target with no censored rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crps: Option<f64>,
    /// How many rows have zero probability under the model.
    pub impossible: usize,
    /// The first of those rows, counted from 1.
    pub impossible_rows: Vec<usize>,
}

impl Model {
    /// Scores a table that has the targets, and any weight or censoring columns of the fit.
    pub fn score(&self, source: &dyn Source) -> Result<Score> {
        let mut sums = Score { crps: (self.space.dims() == 1).then_some(0.0), ..Score::default() };
        let mut total_weight = 0.0;
        let baseline = self.baseline()?;
        let without_target = self.scan_batches(source, &mut |batch| {
            total_weight +=
                (0..batch.rows.len()).map(|row| batch.observed.weight(row)).sum::<f64>();
            sums.add(&batch, &baseline)
        })?;
        let mean = |sum: f64| sum / total_weight;
        let (nll, baseline_nll) = (mean(sums.nll), mean(sums.baseline_nll));
        Ok(Score { nll, baseline_nll, crps: sums.crps.map(mean), without_target, ..sums })
    }
}

impl Score {
    /// Impossible rows past this many are only counted.
    pub const MOST_NAMED: usize = 20;

    /// Adds a batch to the weighted sums.
    fn add(&mut self, batch: &Batch, baseline: &Distribution) -> Result<()> {
        let Batch { predicted, observed, .. } = batch;
        let (y, censoring) = (&observed.targets, observed.censoring.as_deref());
        let sum = |values: &[f64]| -> f64 {
            values.iter().enumerate().map(|(row, value)| value * observed.weight(row)).sum()
        };
        let likelihoods = predicted.log_likelihood(y, censoring)?;
        self.nll -= sum(&likelihoods);
        self.baseline_nll -= sum(&baseline.log_likelihood(y, censoring)?);
        self.crps = match (self.crps, observed.censored_rows().next()) {
            (Some(so_far), None) => Some(so_far + sum(&predicted.crps(y)?)),
            _ => None,
        };
        for row in (0..likelihoods.len()).filter(|&row| likelihoods[row] == f64::NEG_INFINITY) {
            self.impossible += 1;
            if self.impossible <= Self::MOST_NAMED {
                self.impossible_rows.push(batch.row_number(row));
            }
        }
        self.rows += likelihoods.len();
        Ok(())
    }
}
