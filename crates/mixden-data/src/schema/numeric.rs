//! Numeric inputs: their centre, scale and gaps.

use super::left_out::{CONSTANT, EMPTY, INFINITE};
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// Left as they are.
    None,
    /// By the mean and standard deviation, wild values aside.
    ZScore,
    /// By the median and a robust scale, then squashed smoothly into a bounded range.
    Robust,
}

/// What a scan has seen of a numeric or date column.
pub(super) struct NumericTally {
    sample: Sample<f64>,
    least: f64,
    most: f64,
    has_gaps: bool,
}

impl NumericTally {
    pub fn new() -> Self {
        let sample = Sample::new(SAMPLE_SIZE);
        Self { sample, least: f64::INFINITY, most: f64::NEG_INFINITY, has_gaps: false }
    }

    pub fn push(&mut self, value: f64) {
        if value.is_finite() {
            let value = value.clamp(-LARGEST_VALUE, LARGEST_VALUE) + 0.0;
            (self.least, self.most) = (self.least.min(value), self.most.max(value));
            self.sample.push(value);
        } else {
            self.has_gaps |= value.is_nan();
        }
    }

    /// The encoding and the sorted sample, or the reason for leaving the column out.
    pub fn finish(self, scaling: Scaling) -> Result<(Numeric, Vec<Weighted>), &'static str> {
        let Self { sample, least, most, has_gaps } = self;
        if least > most {
            return Err(if has_gaps { EMPTY } else { INFINITE });
        }
        if least == most && !has_gaps {
            return Err(CONSTANT);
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
        Ok((Numeric { scaling, center, scale, least, median, most, has_gaps }, values))
    }
}

/// The encoding of a numeric column: (value − `center`) / `scale`, limited as `scaling` says.
/// The other fields describe its training values.
#[allow(missing_docs)]
#[derive(Clone, Debug, PartialEq)]
pub struct Numeric {
    pub scaling: Scaling,
    pub center: f64,
    pub scale: f64,
    pub least: f64,
    pub median: f64,
    pub most: f64,
    pub has_gaps: bool,
}

impl Numeric {
    /// Whether the values say anything beyond being present.
    pub(super) fn varies(&self) -> bool {
        self.least < self.most
    }

    /// Whether training saw values on both sides of this one, or gaps if it is one.
    pub(super) fn covers(&self, value: f64) -> bool {
        (self.least..=self.most).contains(&value) || (value.is_nan() && self.has_gaps)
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
            _ if value.is_nan() => self.median,
            _ => value.clamp(self.least, self.most),
        };
        let z = ((value - self.center) / self.scale).clamp(-LARGEST_UNSCALED, LARGEST_UNSCALED);
        match self.scaling {
            Scaling::None => z as f32,
            Scaling::ZScore => z.clamp(-LARGEST_Z_SCORE, LARGEST_Z_SCORE) as f32,
            Scaling::Robust => (z / (1.0 + z * z * SQUASH.powi(-2)).sqrt()) as f32,
        }
    }
}
