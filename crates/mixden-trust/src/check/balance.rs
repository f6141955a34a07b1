//! Actual against expected: whether the predicted means sum to the outcomes.
//!
//! A sample of a skewed target that happens to lack large values has both a low total and a small
//! spread, so the outcomes' own variance would condemn a right model. The error is therefore at
//! least the one that the model expects.

use mixden::dist::Draws;
use mixden::{Distribution, Result};
use mixden_data::Observed;
use serde::Serialize;

use crate::random::RandomUse;
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// Draws a row, whose squares stand for its variance. That may be infinite, or rest on values that
/// far more rows than these would be needed to meet.
const DRAWS: usize = 16;

/// The outcomes of one target, beside their predicted means.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Balance {
    /// The target.
    pub target: String,
    /// The weighted sum of the outcomes.
    pub actual: f64,
    /// The weighted sum of the predicted means.
    pub expected: f64,
    /// Actual over expected; `None` unless the predicted means all have one sign.
    pub ratio: Option<Estimate>,
    /// The mean of a row's outcome less its predicted mean. Above 0, the predictions are too low.
    pub gap: Estimate,
    /// The chance of so large a gap if the predictions are right.
    pub p_value: f64,
    /// The weighted sum of the outcomes' sizes.
    #[serde(skip)]
    pub(crate) size: f64,
}

/// One row's outcome, and what was predicted of it.
#[derive(Clone, Copy)]
pub(crate) struct Expectation {
    outcome: f64,
    mean: f64,
    variance: f64,
}

/// Those of one target's rows; `None` if a row has no finite mean.
pub(crate) fn expectations(
    predicted: &Distribution,
    observed: &Observed,
    draws: Draws,
) -> Result<Option<Vec<Expectation>>> {
    let (means, rows) = (predicted.mean()?, observed.rows());
    if !means.iter().all(|mean| mean.is_finite()) {
        return Ok(None);
    }
    // One distribution for all rows gives the draws of each.
    let seed = RandomUse::Totals.seed(draws.seed);
    let drawn = predicted.sample(DRAWS * rows / means.len(), seed, draws.first_row)?;
    let exact = observed.frequencies.as_ref().map(|_| predicted.var()).transpose()?;
    let expectation = |row: usize| {
        let mean = means[row % means.len()];
        let squares = drawn.iter().skip(row).step_by(rows).map(|draw| (draw - mean).powi(2));
        // The draws would miss what is rare for one case and common among many.
        let exact = exact.as_ref().map(|all| all[row % all.len()]);
        let exact = exact.filter(|exact| exact.is_finite() && observed.frequency(row) > 1.0);
        let variance = exact.unwrap_or_else(|| squares.sum::<f64>() / DRAWS as f64);
        Expectation { outcome: observed.targets[row], mean, variance }
    };
    Ok(Some((0..rows).map(expectation).collect()))
}

#[derive(Clone, Default)]
pub(crate) struct BalanceSums {
    gaps: RunningMean,
    weight: f64,
    actual: f64,
    expected: f64,
    size: f64,
    /// Whether a predicted mean was below 0, and above.
    signs: [bool; 2],
    /// The variance of `actual` under the model, if the rows are independent.
    variance: f64,
}

impl BalanceSums {
    pub fn new(lags: usize) -> Self {
        Self { gaps: RunningMean::with_lags(lags), ..Self::default() }
    }

    pub fn add(&mut self, Expectation { outcome, mean, variance }: Expectation, row: RowRoles) {
        self.gaps.add(outcome - mean, row);
        self.weight += row.weight;
        self.actual += row.weight * outcome;
        self.expected += row.weight * mean;
        self.size += row.weight * outcome.abs();
        self.signs = [self.signs[0] || mean < 0.0, self.signs[1] || mean > 0.0];
        self.variance += row.weight * row.weight / row.cases * variance;
    }

    pub fn finish(&self, target: &str) -> Balance {
        let Self { weight, actual, expected, .. } = *self;
        let seen = self.gaps.estimate();
        let due = (self.variance * self.gaps.inflation()).sqrt() / weight;
        let gap = Estimate { standard_error: seen.standard_error.max(due), ..seen };
        Balance {
            target: target.into(),
            actual,
            expected,
            ratio: (self.signs[0] != self.signs[1]).then(|| Estimate {
                value: actual / expected,
                standard_error: gap.standard_error * weight / expected.abs(),
            }),
            gap,
            p_value: self.gaps.test(gap).unwrap_or(1.0),
            size: self.size,
        }
    }
}
