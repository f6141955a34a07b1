//! The options of an evaluation, and their checks.

use mixden::{Error, Frame, Result, Tail};
use mixden_data::{Observed, find_name};
use serde::Deserialize;

use crate::score::rule::{Rule, is_level};
use crate::slicer::Slicer;
use crate::weighted_sum::WeightedSum;

const MOST_LAGS: usize = 10_000;
const MOST_SLICES: usize = 1000;

/// What an evaluation measures.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The scores; if unset, [`Rule::defaults`], and for a count family the Poisson deviance.
    pub scores: Option<Vec<Rule>>,
    /// Measures this sum of the targets in their place, as one target.
    pub linear: Option<WeightedSum>,
    /// Whether to test the PIT values for uniformity.
    pub pit: bool,
    /// Whether to set the sum of the outcomes against that of the predicted means.
    pub balance: bool,
    /// Whether to test how often and how far outcomes go into the far tails.
    pub far_tails: bool,
    /// The levels at which coverage and width are measured.
    pub coverage: Vec<f64>,
    /// Whether to measure the concordance; if unset, it is measured where rows can be censored.
    pub concordance: Option<bool>,
    /// The times of the Brier score; if unset, the events' quartiles where rows can be censored.
    pub brier: Option<Vec<f64>>,
    /// For how many groups of rows, by their predicted risk, to find survival curves.
    pub risk_groups: usize,
    /// Columns to break the results down by: by level, or by slice of a numeric column.
    pub by: Vec<String>,
    /// How many slices of equal size a numeric column is cut into.
    pub slices: usize,
    /// Tail probabilities at which value at risk and expected shortfall are backtested.
    pub var: Vec<f64>,
    /// The tail of those backtests.
    pub tail: Tail,
    /// How many neighbours a row may be correlated with, in standard errors and calibration tests;
    /// if unset, 10 for a model with a time column and otherwise 0.
    pub lags: Option<usize>,
    /// Fixes the PIT at jumps, and the draws behind the checks of several targets.
    pub random_state: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scores: None,
            linear: None,
            pit: true,
            balance: true,
            far_tails: true,
            coverage: vec![0.5, 0.9, 0.99],
            concordance: None,
            brier: None,
            risk_groups: 0,
            by: Vec::new(),
            slices: 5,
            var: Vec::new(),
            tail: Tail::Lower,
            lags: None,
            random_state: 0,
        }
    }
}

impl Options {
    /// Options that measure nothing, to which a few things can be added.
    pub fn none() -> Self {
        Self {
            scores: Some(Vec::new()),
            pit: false,
            balance: false,
            far_tails: false,
            coverage: Vec::new(),
            concordance: Some(false),
            brier: Some(Vec::new()),
            ..Self::default()
        }
    }

    /// These options, for predictions that are or aren't of a count family.
    pub(crate) fn suited(&self, is_of_counts: bool) -> Self {
        let with_deviance = || [Rule::defaults(1), vec![Rule::PoissonDeviance]].concat();
        Self { scores: self.scores.clone().or(is_of_counts.then(with_deviance)), ..self.clone() }
    }

    /// Whether the concordance, the Brier score and the curves are wanted of such rows.
    pub(super) fn survival_measures(&self, has_censoring: bool) -> [bool; 3] {
        let brier = self.brier.as_ref().map_or(has_censoring, |times| !times.is_empty());
        [self.concordance.unwrap_or(has_censoring), brier, self.risk_groups > 0]
    }

    pub(super) fn keeps_cohort(&self, observed: &Observed) -> bool {
        observed.dims == 1 && self.survival_measures(observed.censoring.is_some()).contains(&true)
    }

    /// The names of what is measured: the `targets`, or their sum.
    pub(crate) fn measured(&self, targets: &[String]) -> Result<Vec<String>> {
        match &self.linear {
            Some(sum) => sum.of_targets(targets).map(|_| vec!["the weighted sum".into()]),
            None => Ok(targets.into()),
        }
    }

    /// The slices of the columns in [`Self::by`], found from some rows.
    pub(crate) fn slicers(&self, sample: &Frame, targets: &[String]) -> Result<Vec<Slicer>> {
        let place = |name: &String| find_name(sample.names(), name).ok();
        let targets = Vec::from_iter(targets.iter().filter_map(place));
        let learn = |name: &String| {
            if place(name).is_some_and(|place| targets.contains(&place)) {
                let problem = format!(
                    "`{name}` is a target, and rows picked by their outcome make even a perfect \
                     model look wrong; name an input"
                );
                return Err(Error::option("by", problem));
            }
            Slicer::learn(sample, name, self.slices)
        };
        self.by.iter().map(learn).collect()
    }

    pub(crate) fn check(&self, dims: usize) -> Result<()> {
        let refuse = |name, problem: String| Err(Error::option(name, problem));
        let needs_one = |rule: &&Rule| {
            matches!(
                rule,
                Rule::Crps | Rule::Pinball(_) | Rule::Interval(_) | Rule::PoissonDeviance
            )
        };
        if let Some(level) = self.coverage.iter().find(|&&level| !is_level(level)) {
            let problem = format!("must lie between 0 and 1, as 0.9 does, not {level}");
            return refuse("coverage", problem);
        }
        if let Some(&value) = self.var.iter().find(|&&level| !(level > 0.0 && level <= 0.5)) {
            return Err(mixden::dist::Error::RiskLevel { value }.into());
        }
        if !(1..=MOST_SLICES).contains(&self.slices) {
            return refuse("slices", format!("must be from 1 to {MOST_SLICES}"));
        }
        if self.risk_groups > MOST_SLICES {
            return refuse("risk_groups", format!("must be at most {MOST_SLICES}"));
        }
        if let Some(time) = self.brier.iter().flatten().find(|time| !time.is_finite()) {
            return refuse("brier", format!("its times must be finite, not {time}"));
        }
        let names = ["concordance", "brier", "risk_groups"].into_iter();
        if let Some((name, _)) =
            names.zip(self.survival_measures(false)).find(|it| it.1 && dims > 1)
        {
            return refuse(name, format!("needs one target, and there are {dims}"));
        }
        if self.lags.is_some_and(|lags| lags > MOST_LAGS) {
            return refuse("lags", format!("must be at most {MOST_LAGS}"));
        }
        match self.scores.iter().flatten().find(needs_one) {
            Some(rule) if dims > 1 => {
                refuse("scores", format!("{rule} needs one target; for {dims}, use energy"))
            }
            _ if dims > 1 && !self.var.is_empty() => refuse(
                "var",
                format!("a backtest needs one target, and there are {dims}; `linear` sums them"),
            ),
            _ => Ok(()),
        }
    }
}
