//! The results of an evaluation.

use serde::Serialize;

use crate::check::{backtest::Backtest, coverage::Coverage, events::Events, pit::Pit};
use crate::check::{balance::Balance, far_tail::FarTail};
use crate::score::{estimate::Estimate, rule::Rule};
use crate::survival::{brier::Brier, curves::SurvivalCurve};

/// How predictions fared against what happened. Its `Display` gives a verdict and tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Evaluation {
    /// The rows that were scored.
    pub rows: usize,
    /// The cases that they stand for, if they have frequencies.
    pub cases: Option<u64>,
    /// The rows left out because a target is missing.
    pub without_target: usize,
    /// The scored rows that are censored.
    pub censored: usize,
    /// The scored rows that have a truncation limit.
    pub truncated: usize,
    /// The scored rows with an input outside what training saw.
    pub outside: usize,
    /// The rows to which the model gives zero probability, if the NLL was asked for.
    pub impossible: usize,
    /// The first of those rows, counted from 1.
    pub impossible_rows: Vec<usize>,
    /// Whether the scores' baseline is a rival model, rather than one that ignores the inputs.
    pub against_rival: bool,
    /// The scores.
    pub scores: Vec<Scored>,
    /// The PIT of each target, and then of several together.
    pub pit: Vec<Pit>,
    /// The coverage at each level.
    pub coverage: Vec<Coverage>,
    /// Each target's total, beside the predicted one.
    pub balance: Vec<Balance>,
    /// Each target's far tails, on both sides and at several levels.
    pub far_tails: Vec<FarTail>,
    /// The uncensored outcomes, beside how many were expected, if rows are censored on one side.
    pub events: Option<Events>,
    /// How often the row that lasts longer was predicted to; ½ is chance.
    pub concordance: Option<Estimate>,
    /// The Brier score at each time.
    pub brier: Vec<Brier>,
    /// The survival of each risk group, from the highest risk.
    pub survival_curves: Vec<SurvivalCurve>,
    /// The scores, coverage and totals of each group or slice.
    pub slices: Vec<Slice>,
    /// The backtest at each level.
    pub backtests: Vec<Backtest>,
    /// What was asked for and can't be measured.
    pub refused: Vec<Refusal>,
    /// The fewest independent rows behind a test of calibration.
    #[serde(skip)]
    pub(crate) effective_rows: f64,
    /// The row that takes most from the gain in log-likelihood, and how much it takes.
    #[serde(skip)]
    pub(crate) costliest: Option<(usize, f64)>,
}

/// One score, beside the baseline's on the same rows. Lower is better.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scored {
    /// The scoring rule.
    pub name: Rule,
    /// The model's score.
    pub model: Estimate,
    /// The baseline's score, if there is a baseline.
    pub baseline: Option<Estimate>,
    /// The baseline's score less the model's, row by row. Above 0, the model is better.
    pub gain: Option<Estimate>,
    /// The paired test that the true gain is 0; with lags, that of Diebold and Mariano (1995).
    pub p_value: Option<f64>,
    #[serde(skip)]
    pub(crate) effective_rows: f64,
}

/// The results for some of the rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Slice {
    /// The column that picks them.
    pub column: String,
    /// Their level, or their range.
    pub label: String,
    /// How many there are.
    pub rows: usize,
    /// Their scores.
    pub scores: Vec<Scored>,
    /// Their coverage.
    pub coverage: Vec<Coverage>,
    /// Their totals.
    pub balance: Vec<Balance>,
}

/// Something that can't be measured on these rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refusal {
    /// A score's name, or a check's, such as `coverage`, `balance` or `backtest`.
    pub name: String,
    /// Why.
    pub reason: String,
}

impl Evaluation {
    /// The result for one rule, if it was measured.
    pub fn score(&self, rule: Rule) -> Option<&Scored> {
        self.scores.iter().find(|scored| scored.name == rule)
    }
}
