//! The score of held-out rows, and whether it shows that the inputs are of use.

use std::collections::BTreeMap;

use mixden_dist::special::incomplete_beta;
use serde::Serialize;

/// A gain is announced if chance would give one so large less often than this.
const DOUBT: f64 = 0.025;

/// Mean negative log-likelihoods of the held-out rows, in the targets' own units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Validation {
    /// The rows that were scored.
    pub rows: usize,
    /// Their score under members that neither trained on them nor were stopped by them. With
    /// times, that of one more member on the latest rows, which it never saw.
    pub nll: f64,
    /// The score of a mixture that ignores the inputs, fitted without the rows that it scores.
    pub baseline_nll: f64,
    /// `None` for a model of format 1, and if the rows all share a group.
    #[serde(flatten)]
    pub errors: Option<ValidationErrors>,
}

/// How far chance moves a validation score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ValidationErrors {
    /// The standard error of `nll`.
    pub standard_error: f64,
    /// That of its difference from `baseline_nll`.
    pub gain_error: f64,
    /// The independent rows, groups or periods behind those.
    pub units: usize,
}

/// One held-out row.
pub(crate) struct RowScore {
    /// Shared by rows that may share their errors.
    pub unit: u32,
    pub weight: f64,
    /// The model's log-likelihood, and the baseline's.
    pub values: [f64; 2],
}

impl Validation {
    pub(crate) fn of(rows: usize, scores: &[RowScore]) -> Self {
        let total: f64 = scores.iter().map(|it| it.weight).sum();
        let [own, blind] =
            [0, 1].map(|of| scores.iter().map(|it| it.weight / total * it.values[of]).sum::<f64>());
        let mut sums = BTreeMap::<u32, [f64; 2]>::new();
        for RowScore { unit, weight, values } in scores {
            let (sum, excess) = (sums.entry(*unit).or_default(), values[0] - own);
            sum[0] += weight / total * excess;
            sum[1] += weight / total * (excess - (values[1] - blind));
        }
        let units = sums.len();
        let [standard_error, gain_error] = [0, 1].map(|of| {
            (sums.values().map(|sum| sum[of].powi(2)).sum::<f64>() * units as f64
                / (units as f64 - 1.0))
                .sqrt()
        });
        let errors = (standard_error + gain_error).is_finite().then_some(ValidationErrors {
            standard_error,
            gain_error,
            units,
        });
        Self { rows, nll: -own, baseline_nll: -blind, errors }
    }

    /// Whether the model differs from the baseline by more than chance would make it, by a t-test.
    pub(crate) fn is_clear(&self) -> bool {
        self.errors.is_some_and(|ValidationErrors { gain_error, units, .. }| {
            let (t, dof) =
                ((self.baseline_nll - self.nll) / gain_error, units.clamp(2, 1000) as f64 - 1.0);
            t.is_finite() && 0.5 * incomplete_beta(dof / 2.0, 0.5, dof / (dof + t * t)) < DOUBT
        })
    }
}
