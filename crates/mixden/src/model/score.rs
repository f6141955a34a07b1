//! A model's score on a table, read in chunks.

use serde::Serialize;

use super::Model;
use crate::{Error, Frame, Result, Source};

/// Impossible rows past this many are only counted.
const MOST_NAMED: usize = 20;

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
        source.scan(&mut |frame| {
            let observed = self.schema.observed(frame)?;
            let rows = (0..frame.rows()).filter(|&row| observed.has_target(row));
            sums.without_target += frame.rows() - rows.clone().count();
            for rows in Vec::from_iter(rows.filter(|&row| observed.weight(row) > 0.0)).chunks(self.chunk_rows()) {
                total_weight += self.add_scores(frame, &observed, rows, &mut sums)?;
            }
            Ok(())
        })?;
        if sums.rows == 0 {
            return Err(Error::no_usable_rows());
        }
        let mean = |sum: f64| sum / total_weight;
        Ok(Score { nll: mean(sums.nll), baseline_nll: mean(sums.baseline_nll), crps: sums.crps.map(mean), ..sums })
    }

    /// Returns the rows' total weight.
    fn add_scores(&self, frame: &Frame, observed: &crate::Observed, rows: &[usize], sums: &mut Score) -> Result<f64> {
        let predicted = self.predict(&frame.select(rows))?;
        let y: Vec<f64> = rows.iter().flat_map(|&row| observed.target(row)).copied().collect();
        let censoring: Vec<_> = rows.iter().map(|&row| observed.censoring_of(row)).collect();
        let sum = |values: &[f64]| values.iter().zip(rows).map(|(value, &row)| value * observed.weight(row)).sum::<f64>();
        let likelihoods = predicted.log_likelihood(&y, Some(&censoring))?;
        sums.nll -= sum(&likelihoods);
        sums.baseline_nll -= sum(&self.baseline()?.log_likelihood(&y, Some(&censoring))?);
        sums.crps = match sums.crps {
            Some(so_far) if censoring.iter().all(|&kind| kind == mixden_dist::Censoring::None) => Some(so_far + sum(&predicted.crps(&y)?)),
            _ => None,
        };
        for (_, row) in likelihoods.iter().zip(rows).filter(|(value, _)| **value == f64::NEG_INFINITY) {
            sums.impossible += 1;
            if sums.impossible <= MOST_NAMED {
                sums.impossible_rows.push(frame.first_row() + row + 1);
            }
        }
        sums.rows += rows.len();
        Ok(rows.iter().map(|&row| observed.weight(row)).sum())
    }
}
