//! The likelihood by which rows are scored: in f64, and in the targets' own units.

use mixden_data::{Observed, Result, rows::windows::Windowed};
use mixden_dist::Distribution;
use serde::Serialize;

/// The log-likelihood of all that each row says of its targets, given that it was recorded.
/// `predicted` has a distribution for each row, or one for all.
pub fn log_likelihoods(predicted: &Distribution, observed: &Observed) -> Result<Vec<f64>> {
    let plain =
        |rows: &Observed| predicted.log_likelihood(&rows.targets, rows.censoring.as_deref());
    let Some(Windowed { outcomes, windows }) = observed.windowed(predicted.space()) else {
        return Ok(plain(observed)?);
    };
    let given =
        |(own, window): (f64, f64)| if own == f64::NEG_INFINITY { own } else { own - window };
    Ok(plain(&outcomes)?.into_iter().zip(plain(&windows)?).map(given).collect())
}

/// Sums over scored rows, which can be added across the parts of a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LikelihoodSum {
    /// The weighted sum of the log-likelihoods.
    pub total: f64,
    /// The sum of the weights.
    pub weight: f64,
    /// How many rows have zero probability.
    pub impossible: usize,
    /// The first of those rows, counted from 1.
    pub impossible_rows: Vec<usize>,
}

impl LikelihoodSum {
    /// Impossible rows past this many are only counted.
    pub const MOST_NAMED: usize = 20;

    /// Adds a row, whose `number` counts from 1.
    pub fn add(&mut self, number: usize, log_likelihood: f64, weight: f64) {
        self.total += weight * log_likelihood;
        self.weight += weight;
        if log_likelihood == f64::NEG_INFINITY {
            self.impossible += 1;
            self.impossible_rows.extend((self.impossible <= Self::MOST_NAMED).then_some(number));
        }
    }

    /// The mean negative log-likelihood.
    pub fn nll(&self) -> f64 {
        -self.total / self.weight
    }
}
