//! A model's score on a table, read in chunks.

use mixden_data::{Inputs, Observed, Result, Source};
use mixden_dist::Distribution;
use serde::Serialize;

use crate::likelihood::exact::{LikelihoodSum, log_likelihoods};
use crate::model::batch::Batch;
use crate::model::fitted::Model;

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
    /// The continuous ranked probability score, for one target with no censored or truncated rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crps: Option<f64>,
    /// How many rows have zero probability under the model.
    pub impossible: usize,
    /// The first of those rows, counted from 1.
    pub impossible_rows: Vec<usize>,
}

impl Model {
    /// Scores a table that has the targets, and the fit's required roles. Its weights and
    /// frequencies are used if the table has them.
    pub fn score(&self, source: &dyn Source) -> Result<Score> {
        let (mut own, mut blind) = (LikelihoodSum::default(), LikelihoodSum::default());
        let (mut rows, mut crps) = (0, (self.space.dims() == 1).then_some(0.0));
        let without_target = self.scan_batches(source, &mut |batch| {
            let Batch { predicted, observed, .. } = &batch;
            rows += observed.rows();
            crps = crps.filter(|_| {
                observed.censored_rows().chain(observed.truncated_rows()).next().is_none()
            });
            if let Some(sum) = &mut crps {
                let values = predicted.crps(&observed.targets)?.into_iter().enumerate();
                *sum += values.map(|(row, value)| value * observed.weight(row)).sum::<f64>();
            }
            batch.add_to(&mut own, predicted)?;
            batch.add_to(&mut blind, &self.baseline_for(observed)?)
        })?;
        let (nll, crps) = (own.nll(), crps.map(|sum| sum / own.weight));
        let LikelihoodSum { impossible, impossible_rows, .. } = own;
        Ok(Score {
            rows,
            without_target,
            nll,
            baseline_nll: blind.nll(),
            crps,
            impossible,
            impossible_rows,
        })
    }

    /// The log-likelihood alone, of a table or of a part of one that may have no row to score.
    pub fn log_likelihood(&self, source: &dyn Source) -> Result<LikelihoodSum> {
        let mut sum = LikelihoodSum::default();
        self.scan_any(source, &mut |batch| batch.add_to(&mut sum, &batch.predicted))?;
        Ok(sum)
    }

    /// The log-likelihood of each of some encoded rows, which all have their targets.
    pub fn log_likelihoods(&self, inputs: &Inputs, observed: &Observed) -> Result<Vec<f64>> {
        self.check_encoding(inputs)?;
        let rows = Vec::from_iter(0..inputs.rows as u32);
        self.ensemble.log_likelihoods(&self.space, inputs, observed, &rows)
    }
}

impl Batch<'_> {
    fn add_to(&self, sum: &mut LikelihoodSum, predicted: &Distribution) -> Result<()> {
        for (row, value) in log_likelihoods(predicted, &self.observed)?.into_iter().enumerate() {
            sum.add(self.row_number(row), value, self.observed.weight(row));
        }
        Ok(())
    }
}
