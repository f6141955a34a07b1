//! The probability integral transform, which is uniform when predictions are right.

use mixden::dist::{Censoring, Draws};
use mixden::{Distribution, Result};
use mixden_data::Observed;
use mixden_data::rows::cases::Parting;
use rand::RngExt;
use serde::Serialize;

use crate::check::{parts::parts, significance::kolmogorov_tail};
use crate::random::RandomUse;
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// The cells in which values are counted. The test's distance is right to one cell.
const CELLS: usize = 40_000;
const BINS: usize = 20;

/// How uniform the PIT values are.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pit {
    /// The target; `None` for all of several together, whose PIT is the density rank.
    pub target: Option<String>,
    /// The Kolmogorov–Smirnov distance from the uniform distribution.
    pub distance: f64,
    /// The chance of so large a distance if the predictions are right.
    pub p_value: f64,
    /// The mean, ideally ½. Higher means that outcomes lie above their predictions.
    pub mean: Estimate,
    /// The share of the values in each of 20 equal bins.
    pub histogram: Vec<f64>,
    /// The share of rows within the central set of probability 0.05, 0.1, … 0.95.
    pub curve: Vec<f64>,
    /// How many independent rows of equal weight these rows are worth.
    pub effective_rows: f64,
}

/// Each row's PIT value; the draws are for jumps, censored rows and ranks.
pub(crate) fn transform(
    predicted: &Distribution,
    observed: &Observed,
    draws: Draws,
) -> Result<Vec<f64>> {
    let uniform = |row| RandomUse::Pit.uniform(draws.seed, draws.first_row as usize + row);
    if predicted.dims() > 1 {
        let ranks = rank_spans(predicted, observed, draws)?;
        return Ok(spread_ranks(&ranks, draws));
    }
    let value = |(row, [low, high]): (usize, [f64; 2])| low + uniform(row) * (high - low);
    Ok(spans(predicted, observed)?.into_iter().enumerate().map(value).collect())
}

/// For several targets, the shares of the draws that are likelier than each row, and no less likely.
pub(crate) fn rank_spans(
    predicted: &Distribution,
    observed: &Observed,
    draws: Draws,
) -> Result<Vec<[f64; 2]>> {
    let draws = Draws { seed: RandomUse::Ranks.seed(draws.seed), ..draws };
    Ok(predicted.drawn_ranks(&observed.targets, draws)?)
}

/// A true value is equally likely to take any of the n + 1 places among n draws, ties included.
pub(crate) fn spread_ranks(spans: &[[f64; 2]], draws: Draws) -> Vec<f64> {
    let count = draws.count as f64;
    let spread = |(row, &[low, high]): (usize, &[f64; 2])| {
        let uniform = RandomUse::Pit.uniform(draws.seed, draws.first_row as usize + row);
        (low * count + uniform * ((high - low) * count + 1.0)) / (count + 1.0)
    };
    spans.iter().enumerate().map(spread).collect()
}

/// For one target, the least and the most that each row's PIT value can be.
pub(crate) fn spans(predicted: &Distribution, observed: &Observed) -> Result<Vec<[f64; 2]>> {
    if let Some(parts) = parts(predicted, observed)? {
        return Ok(parts.iter().map(|&[below, own, _]| [below, (below + own).min(1.0)]).collect());
    }
    let y = &observed.targets;
    let (before, at) = (predicted.cdf_left(y)?, predicted.cdf(y)?);
    let span = |row: usize| match observed.censoring_of(row) {
        Censoring::None => [before[row], at[row]],
        Censoring::Left => [0.0, at[row]],
        _ => [at[row], 1.0],
    };
    Ok((0..y.len()).map(span).collect())
}

#[derive(Clone)]
pub(crate) struct PitSums {
    cells: Vec<f64>,
    mean: RunningMean,
    /// The distance from ½, which shows rows that share a wrong width.
    reach: RunningMean,
}

impl PitSums {
    pub fn new(lags: usize) -> Self {
        Self {
            cells: vec![0.0; CELLS],
            mean: RunningMean::with_lags(lags),
            reach: RunningMean::with_lags(lags),
        }
    }

    pub fn add(&mut self, values: &[f64], observed: &Observed) {
        for (at, &value) in values.iter().enumerate() {
            self.add_one(value, RowRoles::of(observed, at));
        }
    }

    /// Adds rows with frequencies, whose cases each have their own draw from a jump. Where they
    /// are too many for that, those that share a draw count as one.
    pub fn add_cases(&mut self, spans: &[[f64; 2]], observed: &Observed, draws: Draws) {
        let cases = (0..spans.len()).map(|at| observed.frequency(at)).sum();
        let parting = Parting::new(spans.len(), cases);
        for (at, &[low, high]) in spans.iter().enumerate() {
            let row = RowRoles::of(observed, at);
            let (copies, cases) =
                if low < high { (parting.copies(row.cases), 1.0) } else { (1, row.cases) };
            let copy = RowRoles { weight: row.weight / copies as f64, cases, ..row };
            let mut generator = RandomUse::Pit.generator(draws.seed, draws.first_row as usize + at);
            (0..copies)
                .for_each(|_| self.add_one(low + generator.random::<f64>() * (high - low), copy));
        }
    }

    fn add_one(&mut self, value: f64, row: RowRoles) {
        self.cells[((value * CELLS as f64) as usize).min(CELLS - 1)] += row.weight;
        self.mean.add(value, row);
        self.reach.add((value - 0.5).abs(), row);
    }

    pub fn effective_rows(&self) -> f64 {
        self.mean.effective_rows().min(self.reach.effective_rows())
    }

    pub fn finish(&self, target: Option<String>) -> Pit {
        let total: f64 = self.cells.iter().sum();
        let mut cdf = vec![0.0];
        for weight in &self.cells {
            cdf.push(cdf[cdf.len() - 1] + weight / total);
        }
        let gaps = cdf.iter().enumerate().map(|(edge, share)| share - edge as f64 / CELLS as f64);
        let distance = gaps.map(f64::abs).fold(0.0, f64::max);
        let step = CELLS / BINS;
        let central = |width: usize| match target {
            Some(_) => cdf[(CELLS + width) / 2] - cdf[(CELLS - width) / 2],
            None => cdf[width],
        };
        let effective_rows = self.effective_rows();
        Pit {
            distance,
            p_value: kolmogorov_tail(distance, effective_rows),
            mean: self.mean.estimate(),
            histogram: (0..BINS).map(|bin| cdf[(bin + 1) * step] - cdf[bin * step]).collect(),
            curve: (1..BINS).map(|level| central(level * step)).collect(),
            effective_rows,
            target,
        }
    }
}
