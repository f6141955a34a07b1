//! How often intervals and regions hold the outcome, and how wide they are.

use mixden::{Calibration, Distribution, Result};
use mixden_data::Observed;
use serde::Serialize;

use crate::check::significance::{chi_square_tail, deviance};
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// The record of the sets of one level.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coverage {
    /// The target whose intervals these are; `None` for the joint regions of several.
    pub target: Option<String>,
    /// The coverage asked for.
    pub level: f64,
    /// Whether these are the conformal sets, rather than the model's own.
    pub conformal: bool,
    /// The share of outcomes within.
    pub observed: Estimate,
    /// The share to expect. A model's own interval that ends on a count or a point mass holds
    /// more than its level.
    pub expected: f64,
    /// The chance of so large a gap between those two if the sets are right. Conformal sets
    /// promise their level or more, so for them only a shortfall counts.
    pub p_value: f64,
    /// The mean width of an interval.
    pub width: Option<Estimate>,
    /// For a model's own intervals, the shares of outcomes below and above, less those expected.
    #[serde(skip)]
    pub(crate) extra_misses: Option<[f64; 2]>,
}

/// Which sets are meant.
#[derive(Clone, Copy)]
pub(crate) struct SetKind {
    pub target: Option<usize>,
    pub level: f64,
    pub conformal: bool,
}

/// What happened to one row's set.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    inside: bool,
    expected: f64,
    width: f64,
    /// Whether the outcome fell below, and above, less the chance of that.
    extra_misses: [f64; 2],
}

/// Some sets, and what happened to each row's.
pub(crate) type Hits = (SetKind, Vec<Hit>);

/// For each target and then for all together, each row's [`Hit`]. `ranks` is the joint PIT.
pub(crate) fn hits(
    (predicted, marginals): (&Distribution, &[&Distribution]),
    (observed, ranks): (&Observed, Option<&[f64]>),
    (calibration, level): (&Calibration, f64),
) -> Result<Vec<Hits>> {
    let (dims, conformal) = (observed.dims, calibration.rows() > 0);
    let (intervals, mut found) = (calibration.interval(predicted, level)?, Vec::new());
    for (target, marginal) in marginals.iter().enumerate() {
        let (lows, highs): (Vec<f64>, Vec<f64>) =
            intervals.iter().skip(target).step_by(dims).map(|&[low, high]| (low, high)).unzip();
        let space = marginal.space();
        let is_exact =
            conformal || space.first().grid.is_none() && space.first().point_masses.is_empty();
        let chances = if is_exact {
            vec![[(1.0 - level) / 2.0; 2]; lows.len()]
        } else {
            let ends = marginal.cdf_left(&lows)?.into_iter().zip(marginal.sf(&highs)?);
            ends.map(|(below, above)| [below, above]).collect()
        };
        let hit = |row: usize| {
            let (y, at) = (observed.target(row)[target], row % lows.len());
            // A value stored as `f32` is only near its place on the grid.
            let y =
                space.first().grid.and_then(|grid| Some(grid.value(grid.cell(y)?))).unwrap_or(y);
            let inside = (lows[at]..=highs[at]).contains(&y);
            let [below, above] = chances[at];
            let extra_misses = [f64::from(y < lows[at]) - below, f64::from(y > highs[at]) - above];
            let expected = if is_exact { level } else { 1.0 - below - above };
            Hit { inside, expected, width: highs[at] - lows[at], extra_misses }
        };
        let sets = SetKind { target: Some(target), level, conformal };
        found.push((sets, (0..observed.rows()).map(hit).collect()));
    }
    if let Some(ranks) = ranks {
        let most = calibration.region_level(predicted, level)?.unwrap_or(1.0);
        let hit = |&rank: &f64| Hit {
            inside: rank <= most,
            expected: level,
            width: 0.0,
            extra_misses: [0.0; 2],
        };
        found.push((SetKind { target: None, level, conformal }, ranks.iter().map(hit).collect()));
    }
    Ok(found)
}

#[derive(Clone)]
pub(crate) struct CoverageSums {
    inside: RunningMean,
    expected: RunningMean,
    width: RunningMean,
    extra_misses: [f64; 2],
}

impl CoverageSums {
    pub fn new(lags: usize) -> Self {
        Self {
            inside: RunningMean::with_lags(lags),
            expected: RunningMean::default(),
            width: RunningMean::default(),
            extra_misses: [0.0; 2],
        }
    }

    pub fn add(&mut self, hit: Hit, row: RowRoles) {
        self.inside.add(f64::from(hit.inside), row);
        self.expected.add(hit.expected, row);
        self.width.add(hit.width, row);
        self.extra_misses =
            [0, 1].map(|end| self.extra_misses[end] + row.weight * hit.extra_misses[end]);
    }

    pub fn effective_rows(&self) -> f64 {
        self.inside.effective_rows()
    }

    pub fn finish(&self, sets: SetKind, targets: &[String], calibration_rows: usize) -> Coverage {
        let (observed, expected) = (self.inside.estimate(), self.expected.value());
        // A conformal set's coverage also varies with the rows that calibrated it.
        let calibration_noise = if sets.conformal { 1.0 / calibration_rows as f64 } else { 0.0 };
        let rows = 1.0 / (1.0 / self.effective_rows() + calibration_noise);
        let two_sided = chi_square_tail(deviance(rows, observed.value, expected), 1.0);
        let p_value = match (sets.conformal, observed.value < expected) {
            (false, _) => two_sided,
            (true, true) => two_sided / 2.0,
            (true, false) => 1.0 - two_sided / 2.0,
        };
        Coverage {
            target: sets.target.map(|target| targets[target].clone()),
            level: sets.level,
            conformal: sets.conformal,
            observed,
            expected,
            p_value,
            width: sets.target.map(|_| self.width.estimate()),
            extra_misses: (sets.target.is_some() && !sets.conformal)
                .then(|| self.extra_misses.map(|sum| sum / self.inside.total_weight())),
        }
    }
}
