//! Backtests of value at risk and expected shortfall.

use std::cmp::Ordering;

use mixden::dist::special::{gamma_q, normal_cdf};
use mixden::{Distribution, Error, Result, Tail};
use mixden_data::Observed;
use serde::Serialize;

use crate::check::significance::{chi_square_tail, deviance, surprise};
use crate::score::dependence::RowRoles;
use crate::score::estimate::{Estimate, RunningMean};

/// A tail this many times as likely holds the rows that come near to a breach.
const NEAR: f64 = 5.0;
/// A series may have this share of repeated times.
const FEW_TIES: f64 = 0.02;

/// The record of one tail. Each row counts once. A small p-value rejects the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Backtest {
    /// The probability of the tail.
    pub level: f64,
    /// Which tail.
    pub tail: Tail,
    /// The rows.
    pub rows: usize,
    /// The rows whose outcome lay strictly beyond the value at risk.
    pub breaches: usize,
    /// How many the model expects: level × rows, or fewer for counts and point masses.
    pub expected: f64,
    /// Kupiec's (1995) test of the number of breaches.
    pub kupiec_p: f64,
    /// Christoffersen's (1998) test that a breach doesn't make the next period's likelier;
    /// `None` for a panel, whose rows share their times.
    pub independence_p: Option<f64>,
    /// Christoffersen's test of both at once.
    pub conditional_coverage_p: Option<f64>,
    /// The mean outcome of the breaches.
    pub observed_shortfall: Estimate,
    /// The mean of what the model expected of a breach in those periods.
    pub expected_shortfall: Estimate,
    /// Du and Escanciano's (2017) unconditional test of expected shortfall.
    pub shortfall_p: f64,
    /// The test of how improbably deep the outcomes in the tail lie. Unlike Du and Escanciano's, it
    /// tells a crash from a bad day.
    pub depth_p: f64,
    /// Whether a breach makes the next period's likelier, rather than less likely.
    #[serde(skip)]
    pub(crate) is_clustered: bool,
    /// Whether the breaches lie too deep, by the surer of the two tests of that.
    #[serde(skip)]
    pub(crate) is_too_deep: bool,
}

pub(crate) fn is_breach(y: f64, value_at_risk: f64, tail: Tail) -> bool {
    match tail {
        Tail::Lower => y < value_at_risk,
        Tail::Upper => y > value_at_risk,
    }
}

#[derive(Default)]
pub(crate) struct BacktestSums {
    level: f64,
    tail: Tail,
    rows: usize,
    breaches: usize,
    expected: f64,
    last: Option<bool>,
    /// The last time seen, and the way that times have run so far.
    clock: Option<(f64, Ordering)>,
    /// The rows that have the time of the row before.
    ties: usize,
    /// Periods, by whether the one before was a breach and then whether they are.
    transitions: [[f64; 2]; 2],
    /// The sum of how far into the tail each PIT value lies, from 0 to 1.
    depth: f64,
    /// The PIT values in the tail, and the sum of their depths on a log scale, each Exp(1).
    in_tail: f64,
    ln_depth: f64,
    /// Show how far rows that share a time breach together, and come near to it together. A calm
    /// sample can hide the first.
    hits: [RunningMean; 2],
    outcomes: RunningMean,
    shortfalls: RunningMean,
}

impl BacktestSums {
    pub fn new(level: f64, tail: Tail) -> Self {
        Self { level, tail, ..Self::default() }
    }

    /// `numbers` are the rows' places in the table.
    pub fn add(
        &mut self,
        predicted: &Distribution,
        (observed, numbers): (&Observed, &[usize]),
        pit: &[f64],
    ) -> Result<()> {
        self.check_order(observed, numbers)?;
        let (level, tail, y) = (self.level, self.tail, &observed.targets);
        let limits = predicted.value_at_risk(&[level], tail)?;
        let chances = match tail {
            Tail::Lower => predicted.cdf_left(&limits)?,
            Tail::Upper => predicted.sf(&limits)?,
        };
        for (row, (&y, &pit)) in y.iter().zip(pit).enumerate() {
            let at = row % limits.len();
            let is_breach = is_breach(y, limits[at], tail);
            if let Some(last) = self.last.replace(is_breach) {
                self.transitions[usize::from(last)][usize::from(is_breach)] += 1.0;
            }
            if is_breach {
                // The tail beyond a jump at the value at risk is smaller than `level`.
                let beyond = [chances[at].clamp(f64::MIN_POSITIVE, level)];
                let shortfall = predicted.select(&[at])?.expected_shortfall(&beyond, tail)?;
                self.shortfalls.add(shortfall[0], RowRoles::PLAIN);
                self.outcomes.add(y, RowRoles::PLAIN);
                self.breaches += 1;
            }
            let from_end = if tail == Tail::Lower { pit } else { 1.0 - pit };
            self.depth += (1.0 - from_end / level).max(0.0);
            if from_end < level {
                self.in_tail += 1.0;
                self.ln_depth += surprise(from_end / level);
            }
            self.expected += chances[at];
            let [time, _] = RowRoles::of(observed, row).keys;
            for (hits, is_hit) in self.hits.iter_mut().zip([is_breach, from_end < NEAR * level]) {
                hits.add(f64::from(is_hit), RowRoles { keys: [time, None], ..RowRoles::PLAIN });
            }
        }
        self.rows += y.len();
        Ok(())
    }

    /// Breaches can only be seen to cluster in rows that run forwards, or backwards, in time.
    fn check_order(&mut self, observed: &Observed, numbers: &[usize]) -> Result<()> {
        for (&time, number) in observed.times.iter().flatten().zip(numbers) {
            let (last, so_far) = self.clock.unwrap_or((time, Ordering::Equal));
            let is_onward = |step: &Ordering| step.is_eq() || *step != so_far.reverse();
            let Some(step) = time.partial_cmp(&last).filter(is_onward) else {
                return Err(Error::BadTable(format!(
                    "row {number} is out of order or has no time; sort the table by time to \
                     backtest it"
                )));
            };
            self.ties += usize::from(step.is_eq() && self.clock.is_some());
            self.clock = Some((time, so_far.then(step)));
        }
        Ok(())
    }

    pub fn finish(&self) -> Backtest {
        let (level, rows) = (self.level, self.rows as f64);
        let is_series = self.ties as f64 <= FEW_TIES * rows;
        let inflation = self.hits[0].inflation().max(self.hits[1].inflation());
        let count = deviance(rows / inflation, self.breaches as f64 / rows, self.expected / rows);
        let pooled = (self.transitions[0][1] + self.transitions[1][1]) / (rows - 1.0);
        let after = self.transitions.iter().filter(|[calm, breach]| calm + breach > 0.0);
        let clustering: f64 = after
            .map(|[calm, breach]| deviance(calm + breach, breach / (calm + breach), pooled))
            .sum();
        let depth_variance = level * (1.0 / 3.0 - level / 4.0);
        let z = (self.depth - rows * level / 2.0) / (rows * depth_variance * inflation).sqrt();
        let deeper = gamma_q(self.in_tail / inflation, self.ln_depth / inflation);
        let shortfall_p = 2.0 * normal_cdf(-z.abs());
        let depth_p = if self.in_tail > 0.0 { 2.0 * deeper.min(1.0 - deeper) } else { 1.0 };
        let [calm, again] = self.transitions[1];
        Backtest {
            level,
            tail: self.tail,
            rows: self.rows,
            breaches: self.breaches,
            expected: self.expected,
            kupiec_p: chi_square_tail(count, 1.0),
            independence_p: is_series.then(|| chi_square_tail(clustering, 1.0)),
            conditional_coverage_p: is_series.then(|| chi_square_tail(count + clustering, 2.0)),
            observed_shortfall: self.outcomes.estimate(),
            expected_shortfall: self.shortfalls.estimate(),
            shortfall_p,
            depth_p,
            is_clustered: again > pooled * (calm + again),
            is_too_deep: if shortfall_p < depth_p { z > 0.0 } else { deeper < 0.5 },
        }
    }
}
