//! Numeric inputs: their centre, scale and gaps.

use serde::{Deserialize, Serialize};

use super::left_out::{CONSTANT, EMPTY, INFINITE, LeftOut, ROUNDED};
use crate::cells::level::FIRST_INEXACT;
use crate::cells::number::DecimalMark;
use crate::empirical::sample::Sample;
use crate::empirical::spread::{Bulk, Sorted, Weighted};
use crate::error::Result;

/// Values a column from which its centre and scale are learnt.
const SAMPLE_SIZE: usize = 32_768;
/// Robust scaling pulls values in to this many reaches before it takes their standard deviation.
const WINSOR_REACHES: f64 = 3.0;
/// The least robust scale, in reaches; it keeps the rare values of a sparse column apart.
const LEAST_SCALE_REACHES: f64 = 0.5;
/// The robust squash levels off at this many scales.
const SQUASH: f64 = 3.0;
/// Z-scores take their mean and standard deviation from values within this many reaches.
const Z_SCORE_REACHES: f64 = 30.0;
/// The largest z-score.
const LARGEST_Z_SCORE: f64 = 20.0;
/// The largest unscaled input; it leaves the network's f32 sums room.
const LARGEST_UNSCALED: f64 = 1e12;
/// Differences of values up to this size can't overflow.
const LARGEST_VALUE: f64 = 1e300;

/// How numeric inputs are brought to a common scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scaling {
    /// Left as they are.
    None,
    /// By the mean and standard deviation, wild values aside.
    ZScore,
    /// By the median and a robust scale, then squashed smoothly into a bounded range.
    Robust,
}

impl Scaling {
    /// What [`Self::Robust`] makes of a scaled value.
    #[inline]
    pub fn squash(z: f64) -> f32 {
        (z / (1.0 + z * z * SQUASH.powi(-2)).sqrt()) as f32
    }

    /// The scaled value that was squashed into this one, as nearly as f32 tells.
    pub fn unsquash(squashed: f32) -> f32 {
        let squashed = f64::from(squashed);
        (squashed / (1.0 - (squashed / SQUASH).powi(2)).max(1e-8).sqrt()) as f32
    }
}

/// What a scan has seen of a numeric or date column.
#[derive(Serialize, Deserialize)]
pub(super) struct NumericTally {
    sample: Sample<f64>,
    least: f64,
    most: f64,
    has_gaps: bool,
    has_infinities: [bool; 2],
}

impl NumericTally {
    pub fn new() -> Self {
        let sample = Sample::new(SAMPLE_SIZE);
        Self {
            sample,
            least: f64::INFINITY,
            most: f64::NEG_INFINITY,
            has_gaps: false,
            has_infinities: [false; 2],
        }
    }

    pub fn add(&mut self, values: &[f64], rows: &[u32]) {
        rows.iter().for_each(|&row| self.push(values[row as usize]));
    }

    fn push(&mut self, value: f64) {
        if value.is_finite() {
            let value = value.clamp(-LARGEST_VALUE, LARGEST_VALUE) + 0.0;
            (self.least, self.most) = (self.least.min(value), self.most.max(value));
            self.sample.push(value);
        } else if value.is_nan() {
            self.has_gaps = true;
        } else {
            self.has_infinities[usize::from(value > 0.0)] = true;
        }
    }

    /// The encoding and the sorted sample, or the reason for leaving the column out.
    pub fn finish(self, scaling: Scaling) -> Result<(Numeric, Vec<Weighted>), LeftOut> {
        let Self { sample, least, most, has_gaps, has_infinities: [below, above] } = self;
        if least > most {
            return Err(if below || above { INFINITE } else { EMPTY });
        }
        if least == most && !(has_gaps || below || above) {
            return Err(if least.abs() < FIRST_INEXACT { CONSTANT } else { ROUNDED });
        }
        let mut values = Vec::from_iter(sample.into_items());
        // A subsample can miss the only values that differ.
        if values.iter().all(|other| *other == values[0]) {
            values.extend([least, most]);
        }
        let values = Vec::from_iter(Sorted::of(values).0.into_iter().map(|value| (value, 1.0)));
        let bulk = Bulk::of(&values);
        let (center, scale) = match scaling {
            Scaling::None => (0.0, 1.0),
            Scaling::ZScore => bulk.trimmed(&values, Z_SCORE_REACHES),
            Scaling::Robust => {
                let (_, deviation) = bulk.winsorised(&values, WINSOR_REACHES);
                (bulk.median, deviation.max(LEAST_SCALE_REACHES * bulk.reach))
            }
        };
        let (median, scale) = (bulk.median, scale.max(f64::MIN_POSITIVE));
        let (has_minus_infinity, has_infinity) = (below, above);
        Ok((
            Numeric {
                scaling,
                center,
                scale,
                least,
                median,
                most,
                has_gaps,
                has_minus_infinity,
                has_infinity,
                mark: None,
            },
            values,
        ))
    }
}

/// The encoding of a numeric column: (value − `center`) / `scale`, limited as `scaling` says.
/// The other fields describe its training values.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Numeric {
    pub scaling: Scaling,
    pub center: f64,
    pub scale: f64,
    pub least: f64,
    pub median: f64,
    pub most: f64,
    pub has_gaps: bool,
    pub has_minus_infinity: bool,
    pub has_infinity: bool,
    /// The decimal mark, if the numbers were text.
    pub mark: Option<DecimalMark>,
}

impl Numeric {
    /// Whether the values say anything beyond being present.
    pub(super) fn varies(&self) -> bool {
        self.least < self.most
    }

    /// Widens the range to hold `value`. A column that didn't vary has no slot for it.
    pub(super) fn take_in(&mut self, value: f64) {
        if self.varies() && value.abs() <= LARGEST_VALUE {
            (self.least, self.most) = (self.least.min(value), self.most.max(value));
        }
    }

    /// For each state that training saw besides a finite number, whether `value` is in it.
    #[inline]
    pub(super) fn states(&self, value: f64) -> impl Iterator<Item = bool> {
        let states = [
            (self.has_gaps, value.is_nan()),
            (self.has_minus_infinity, value == f64::NEG_INFINITY),
            (self.has_infinity, value == f64::INFINITY),
        ];
        states.into_iter().filter_map(|(was_seen, is_in)| was_seen.then_some(is_in))
    }

    /// The slots that flag those states.
    pub(super) fn flags(&self) -> usize {
        self.states(0.0).count()
    }

    /// Whether training saw values on both sides of this one, or its very state.
    pub(super) fn covers(&self, value: f64) -> bool {
        (self.least..=self.most).contains(&value) || self.states(value).any(|is_in| is_in)
    }

    pub(super) fn is_valid(&self) -> bool {
        let numbers = [self.center, self.scale, self.least, self.median, self.most];
        numbers.iter().all(|number| number.is_finite())
            && self.scale > 0.0
            && (self.least..=self.most).contains(&self.median)
    }

    pub(super) fn encode(&self, value: f64) -> f32 {
        let value = match value {
            _ if value.is_finite() => value,
            _ if value.is_nan() || self.covers(value) => self.median,
            _ => value.clamp(self.least, self.most),
        };
        let z = ((value - self.center) / self.scale).clamp(-LARGEST_UNSCALED, LARGEST_UNSCALED);
        match self.scaling {
            Scaling::None => z as f32,
            Scaling::ZScore => z.clamp(-LARGEST_Z_SCORE, LARGEST_Z_SCORE) as f32,
            Scaling::Robust => Scaling::squash(z),
        }
    }
}
