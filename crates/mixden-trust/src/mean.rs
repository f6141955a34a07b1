//! Weighted means and their standard errors, in constant memory.

use std::collections::VecDeque;
use std::fmt;

use mixden::dist::special::incomplete_beta;
use serde::{Serialize, Serializer};

use crate::text;

/// Past this many degrees of freedom, Student's t is as good as normal.
const MOST_DOF: f64 = 1e4;

/// A mean over rows. In JSON a number that isn't finite is the string `inf`, `-inf` or `NaN`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The weighted mean.
    #[serde(serialize_with = "spell_extremes")]
    pub value: f64,
    /// Its standard error; NaN for a single row, or if the mean isn't finite.
    #[serde(serialize_with = "spell_extremes")]
    pub standard_error: f64,
}

fn spell_extremes<S: Serializer>(value: &f64, out: S) -> Result<S::Ok, S::Error> {
    if value.is_finite() { out.serialize_f64(*value) } else { out.collect_str(value) }
}

impl fmt::Display for Estimate {
    /// The error to two digits, and the value to the same place.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { value, standard_error } = *self;
        match standard_error {
            1e-6..1e9 => {
                let places = (1.0 - standard_error.log10().floor()).max(0.0) as usize;
                write!(out, "{value:.places$} ± {standard_error:.places$}")
            }
            error if error > 0.0 => {
                write!(out, "{} ± {}", text::number(value), text::rounded(error, 2))
            }
            _ => write!(out, "{}", text::number(value)),
        }
    }
}

/// The sums behind an [`Estimate`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Mean {
    /// How many neighbours a row may be correlated with (Newey and West 1987).
    lags: usize,
    rows: usize,
    /// The first value and weight. The rest are taken relative to them, to keep sums accurate.
    origin: Option<(f64, f64)>,
    /// Σ w·x and Σ w.
    sums: [f64; 2],
    /// The products of those terms with each other, over pairs of rows within `lags`.
    products: [f64; 3],
    squared_weights: f64,
    recent: VecDeque<[f64; 2]>,
    /// The sum of the values that aren't finite.
    extremes: f64,
}

impl Mean {
    pub fn with_lags(lags: usize) -> Self {
        Self { lags, ..Self::default() }
    }

    pub fn add(&mut self, value: f64, weight: f64) {
        self.rows += 1;
        if !value.is_finite() {
            self.extremes += value;
            return;
        }
        let (origin, unit) = *self.origin.get_or_insert((value, weight));
        let (x, w) = ((value - origin) * (weight / unit), weight / unit);
        self.sums = [self.sums[0] + x, self.sums[1] + w];
        self.squared_weights += w * w;
        let (mut near_x, mut near_w) = (x, w);
        for (lag, [x, w]) in (1..).zip(&self.recent) {
            let taper = 2.0 * (1.0 - f64::from(lag) / (self.lags as f64 + 1.0));
            (near_x, near_w) = (near_x + taper * x, near_w + taper * w);
        }
        let [xx, xw, ww] = self.products;
        self.products = [xx + x * near_x, xw + x * near_w + w * near_x, ww + w * near_w];
        if self.lags > 0 {
            self.recent.truncate(self.lags - 1);
            self.recent.push_front([x, w]);
        }
    }

    pub fn value(&self) -> f64 {
        self.estimate().value
    }

    /// How many rows of equal weight would say as much (Kish).
    pub fn effective_rows(&self) -> f64 {
        self.sums[1].powi(2) / self.squared_weights
    }

    pub fn estimate(&self) -> Estimate {
        let (Some((origin, _)), 0.0) = (self.origin, self.extremes) else {
            let value = if self.rows == 0 { f64::NAN } else { self.extremes };
            return Estimate { value, standard_error: f64::NAN };
        };
        let ([total, weight], [xx, xw, ww]) = (self.sums, self.products);
        let (mean, rows) = (total / weight, self.rows as f64);
        let squares = (xx - mean * xw + mean * mean * ww).max(0.0);
        let standard_error = (squares * rows / (rows - 1.0)).sqrt() / weight;
        Estimate { value: origin + mean, standard_error }
    }

    /// The two-sided t-test that the true mean is 0.
    pub fn p_value(&self) -> Option<f64> {
        let Estimate { value, standard_error } = self.estimate();
        let dof = (self.effective_rows() - 1.0).clamp(1.0, MOST_DOF);
        let t = if value == 0.0 { 0.0 } else { value / standard_error };
        (!standard_error.is_nan()).then(|| incomplete_beta(dof / 2.0, 0.5, dof / (dof + t * t)))
    }
}
