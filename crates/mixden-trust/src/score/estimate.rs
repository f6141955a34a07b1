//! Weighted means and their standard errors, in constant memory.

use std::collections::VecDeque;
use std::fmt;

use mixden::dist::special::incomplete_beta;
use mixden_data::text::{rounded, statistic};
use serde::{Serialize, Serializer};

use crate::score::dependence::{Clusters, RowRoles, TermProducts};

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
                write!(out, "{} ± {}", statistic(value), rounded(error, 2))
            }
            _ => write!(out, "{}", statistic(value)),
        }
    }
}

/// The sums behind an [`Estimate`].
#[derive(Clone, Debug, Default)]
pub(crate) struct RunningMean {
    /// How many neighbours a row may be correlated with (Newey and West 1987).
    lags: usize,
    cases: f64,
    /// The first value and weight. The rest are taken relative to them, to keep sums accurate.
    origin: Option<(f64, f64)>,
    /// Σ w·x and Σ w.
    sums: [f64; 2],
    /// Of each row with itself, and with all the rows within `lags`.
    own: TermProducts,
    near: TermProducts,
    recent: VecDeque<[f64; 2]>,
    /// By time, and by group.
    clusters: [Clusters; 2],
    /// The sum of the values that aren't finite.
    extremes: f64,
}

impl RunningMean {
    pub fn with_lags(lags: usize) -> Self {
        Self { lags, ..Self::default() }
    }

    pub fn add(&mut self, value: f64, RowRoles { weight, cases, keys }: RowRoles) {
        self.cases += cases;
        if !value.is_finite() {
            self.extremes += value;
            return;
        }
        let (origin, unit) = *self.origin.get_or_insert((value, weight));
        let terms @ [x, w] = [(value - origin) * (weight / unit), weight / unit];
        self.sums = [self.sums[0] + x, self.sums[1] + w];
        let one_case = [x / cases, w / cases];
        let mut near = one_case;
        for (lag, [x, w]) in (1..).zip(&self.recent) {
            let taper = 2.0 * (1.0 - f64::from(lag) / (self.lags as f64 + 1.0));
            near = [near[0] + taper * x, near[1] + taper * w];
        }
        self.own.add(terms, one_case);
        self.near.add(terms, near);
        if self.lags > 0 {
            self.recent.truncate(self.lags - 1);
            self.recent.push_front(terms);
        }
        for (clusters, key) in self.clusters.iter_mut().zip(keys) {
            key.into_iter().for_each(|key| clusters.add(key, terms, cases));
        }
    }

    pub fn value(&self) -> f64 {
        self.estimate().value
    }

    pub fn total_weight(&self) -> f64 {
        self.origin.map_or(0.0, |(_, unit)| unit * self.sums[1])
    }

    /// How many independent rows of equal weight would say as much (Kish).
    pub fn effective_rows(&self) -> f64 {
        self.weighted_rows() / self.inflation()
    }

    /// The same, if the rows were independent.
    pub fn weighted_rows(&self) -> f64 {
        self.sums[1].powi(2) / self.own.0[2]
    }

    /// How many times the variance exceeds that of independent rows; at least 1.
    pub fn inflation(&self) -> f64 {
        let independent = self.own.variance(self.sums[0] / self.sums[1], self.cases);
        if independent > 0.0 { (self.variance().0 / independent).max(1.0) } else { 1.0 }
    }

    /// The largest variance that neighbours, times or groups give the sum, and its units' number.
    fn variance(&self) -> (f64, f64) {
        let mean = self.sums[0] / self.sums[1];
        let of = |(products, units): (TermProducts, f64)| (products.variance(mean, units), units);
        let clustered = self.clusters.iter().filter_map(Clusters::products).map(of);
        clustered
            .fold(of((self.near, self.cases)), |most, it| if it.0 > most.0 { it } else { most })
    }

    pub fn estimate(&self) -> Estimate {
        let (Some((origin, _)), 0.0) = (self.origin, self.extremes) else {
            let value = if self.cases == 0.0 { f64::NAN } else { self.extremes };
            return Estimate { value, standard_error: f64::NAN };
        };
        let [total, weight] = self.sums;
        Estimate {
            value: origin + total / weight,
            standard_error: self.variance().0.sqrt() / weight,
        }
    }

    /// The two-sided t-test that the true mean is 0.
    pub fn p_value(&self) -> Option<f64> {
        self.test(self.estimate())
    }

    /// The same test, of an estimate whose error may have been found in another way.
    pub fn test(&self, Estimate { value, standard_error }: Estimate) -> Option<f64> {
        let units = self.weighted_rows().min(self.variance().1);
        let dof = (units - 1.0).clamp(1.0, MOST_DOF);
        let t = if value == 0.0 { 0.0 } else { value / standard_error };
        (!standard_error.is_nan()).then(|| incomplete_beta(dof / 2.0, 0.5, dof / (dof + t * t)))
    }
}
