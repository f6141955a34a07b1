//! How often and how far outcomes go past the predictions' most extreme quantiles.
//!
//! An outcome that leaves a probability u beyond it has the depth ln(level / u) in a tail, or 0 if
//! it isn't in it. Under a right model the depths sum to a Poisson number of Exp(1) terms, so one
//! statistic sees too many outcomes, too few, and a single one that was all but ruled out.

use mixden::dist::Censoring;
use mixden::{Distribution, Result, Tail};
use mixden_data::Observed;
use serde::Serialize;

use crate::check::{parts::parts, significance::mean_surprise};
use crate::score::dependence::RowRoles;
use crate::score::estimate::RunningMean;

const LEVELS: [f64; 3] = [1e-2, 1e-3, 1e-4];
/// A tail with enough outcomes to show whether rows enter it together.
const NEAR: f64 = 0.05;

/// The record of one tail of one target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FarTail {
    /// The target.
    pub target: String,
    /// Which tail.
    pub tail: Tail,
    /// Its probability.
    pub level: f64,
    /// The outcomes in it. A count, a point mass or a censored row can lie partly in it.
    pub observed: f64,
    /// How many the model expects.
    pub expected: f64,
    /// Their total depth over what the model expects. Above 1, its tail is too light.
    pub depth_ratio: f64,
    /// At least the chance of such a depth if the predictions are right.
    pub p_value: f64,
}

#[derive(Clone)]
pub(crate) struct FarTailSums([SideSums; 2]);

#[derive(Clone)]
struct SideSums {
    tail: Tail,
    cases: f64,
    near: RunningMean,
    levels: [LevelSums; LEVELS.len()],
}

#[derive(Clone, Default)]
struct LevelSums {
    inside: RunningMean,
    depth: RunningMean,
    /// The mean weight of a case, among those that give the depth.
    deep_weight: RunningMean,
}

impl FarTailSums {
    pub fn new(lags: usize) -> Self {
        Self([Tail::Lower, Tail::Upper].map(|tail| SideSums::new(tail, lags)))
    }

    pub fn add(&mut self, predicted: &Distribution, observed: &Observed) -> Result<()> {
        for (at, spans) in beyond(predicted, observed)?.into_iter().enumerate() {
            let row = RowRoles::of(observed, at);
            self.0.iter_mut().zip(spans).for_each(|(sums, span)| sums.add(span, row));
        }
        Ok(())
    }

    pub fn finish(&self, target: &str) -> impl Iterator<Item = FarTail> {
        self.0.iter().flat_map(move |sums| sums.finish(target))
    }
}

impl SideSums {
    fn new(tail: Tail, lags: usize) -> Self {
        let mean = || RunningMean::with_lags(lags);
        let levels = LEVELS.map(|_| LevelSums { depth: mean(), ..LevelSums::default() });
        Self { tail, cases: 0.0, near: mean(), levels }
    }

    fn add(&mut self, [least, most]: [f64; 2], row: RowRoles) {
        let inside = |level: f64| match most <= level {
            true => 1.0,
            false => ((level - least) / (most - least)).max(0.0),
        };
        self.cases += row.cases;
        self.near.add(inside(NEAR), row);
        for (sums, level) in self.levels.iter_mut().zip(LEVELS) {
            let (share, mut depth) = (inside(level), 0.0);
            if share > 0.0 {
                depth = share * mean_surprise([least / level, (most / level).min(1.0)]);
            }
            sums.inside.add(share, row);
            sums.depth.add(depth, row);
            if depth > 0.0 {
                let deep = RowRoles { weight: row.weight * depth, ..RowRoles::PLAIN };
                sums.deep_weight.add(row.weight / row.cases, deep);
            }
        }
    }

    fn finish(&self, target: &str) -> impl Iterator<Item = FarTail> {
        self.levels.iter().zip(LEVELS).map(move |(sums, level)| {
            // A few heavy rows in the tail are still only a few.
            let heavy_rows = sums.depth.total_weight() / sums.deep_weight.value();
            let inflation = self.near.inflation().max(sums.depth.inflation());
            let rows = sums.depth.weighted_rows().min(heavy_rows) / inflation;
            let depth_ratio = sums.depth.value().max(0.0) / level;
            FarTail {
                target: target.into(),
                tail: self.tail,
                level,
                observed: self.cases * sums.inside.value().max(0.0),
                expected: self.cases * level,
                depth_ratio,
                // Chernoff's bound, which also holds for the averaged depths of jumps.
                p_value: (-rows * level * (depth_ratio.sqrt() - 1.0).powi(2)).exp(),
            }
        })
    }
}

/// For each row, the least and the most probability that may lie below its outcome, and above.
fn beyond(predicted: &Distribution, observed: &Observed) -> Result<Vec<[[f64; 2]; 2]>> {
    if let Some(parts) = parts(predicted, observed)? {
        let spans = |&[below, own, above]: &[f64; 3]| [[below, below + own], [above, above + own]];
        return Ok(parts.iter().map(spans).collect());
    }
    let space = predicted.space();
    let is_jump = |y: &f64| space.first().grid.is_some() || space.first().point_masses.contains(y);
    // A value that was rounded to a bound isn't as extreme as the bound.
    let read = |&y: &f64| space.first().map.reading(y).filter(|_| !is_jump(&y)).unwrap_or(y);
    let y = Vec::from_iter(observed.targets.iter().map(read));
    let (at, above) = (predicted.cdf(&y)?, predicted.sf(&y)?);
    // Far out, a jump is lost in the difference of two values near 1.
    let heights = if y.iter().any(is_jump) { predicted.pdf(&y)? } else { Vec::new() };
    let spans = |row: usize| {
        let (at, above) = (at[row], above[row]);
        let jump = if is_jump(&y[row]) { heights[row] } else { 0.0 };
        match observed.censoring_of(row) {
            Censoring::None => [[(at - jump).max(0.0), at], [above, above + jump]],
            Censoring::Left => [[0.0, at], [above, 1.0]],
            _ => [[at, 1.0], [0.0, above]],
        }
    };
    Ok((0..y.len()).map(spans).collect())
}
