//! Date inputs: a trend, and the cycles that the data can show.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::left_out::LeftOut;
use super::numeric::{Numeric, NumericTally, Scaling};
use crate::cells::date::{DAY, DateOrder};
use crate::empirical::spread::Weighted;
use crate::error::Result;

/// Over fewer turns than this, a cycle can't be told from the trend.
const LEAST_TURNS: f64 = 1.5;
/// Phases whose mean resultant length is above this are one phase, give or take summer time.
const ONE_PHASE: f64 = 0.98;
/// Dates this far apart are monthly at best, and fall on their weekdays by accident.
const MONTHLY: f64 = 27.0 * DAY;

/// A period whose phase is an input.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cycle {
    Day,
    Week,
    Year,
}

impl Cycle {
    fn seconds(self) -> f64 {
        match self {
            Self::Day => DAY,
            Self::Week => 7.0 * DAY,
            Self::Year => 365.2425 * DAY,
        }
    }

    /// The sine and cosine of the phase; a gap lies at the centre of the circle.
    pub(super) fn encode(self, time: f64) -> [f32; 2] {
        if !time.is_finite() {
            return [0.0; 2];
        }
        let turns = time / self.seconds();
        ((TAU * (turns - turns.floor())) as f32).sin_cos().into()
    }

    fn shows_in(self, sorted: &[Weighted]) -> bool {
        let span = sorted[sorted.len() - 1].0 - sorted[0].0;
        let monthly = || {
            let mut steps = sorted.windows(2).map(|pair| pair[1].0 - pair[0].0);
            steps.all(|step| step == 0.0 || step >= MONTHLY)
        };
        let phases = sorted.iter().map(|(time, _)| self.encode(*time).map(f64::from));
        let [sines, cosines] = phases.fold([0.0; 2], |sum, x| [sum[0] + x[0], sum[1] + x[1]]);
        span >= LEAST_TURNS * self.seconds()
            && sines.hypot(cosines) < ONE_PHASE * sorted.len() as f64
            && (self == Self::Year || !monthly())
    }
}

/// The encoding of a date column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Date {
    /// The encoding of its seconds since 1970.
    pub trend: Numeric,
    /// The cycles that the training dates showed.
    pub cycles: Vec<Cycle>,
    /// The order of day and month, if the dates were text that showed one.
    pub order: Option<DateOrder>,
}

impl Date {
    /// The encoding, or the reason for leaving the column out.
    pub(super) fn learn(tally: NumericTally) -> Result<Self, LeftOut> {
        // Seconds since 1970 are of no use to a network unscaled, whatever the other inputs get.
        let (trend, sorted) = tally.finish(Scaling::Robust)?;
        let cycles = [Cycle::Day, Cycle::Week, Cycle::Year].into_iter();
        let cycles = cycles.filter(|cycle| cycle.shows_in(&sorted)).collect();
        Ok(Self { trend, cycles, order: None })
    }
}
