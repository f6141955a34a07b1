//! The component families, standardised to location 0 and scale 1.

pub(crate) mod count;
pub(crate) mod formulas;
mod laplace;
pub(crate) mod normal;
pub(crate) mod student_t;
pub(crate) mod tail_law;

use std::f64::consts::LN_2;

use fearless_simd::{Simd, f64x8};
use serde::{Deserialize, Serialize};

use crate::family::formulas::{Formulas, StandardLanes};
use crate::family::laplace::{LAPLACE, laplace_lanes};
use crate::family::normal::{NORMAL, normal_lanes};
use crate::family::student_t::{STUDENT_T, student_lanes};
use crate::numeric::{linear::dot, quadrature::mean_of_flat, special::ln_one_minus_exp};

/// The shape of a mixture's components. Every continuous family is symmetric about its location.
///
/// The methods take the degrees of freedom `dof`, which only Student-t reads. A count has no
/// standard form, so for one they describe the normal that it tends to; its own probabilities are
/// those of a [`CountLaw`](crate::CountLaw).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Gaussian.
    #[default]
    Normal,
    /// Student-t; elliptical in several dimensions.
    StudentT,
    /// Density e^(−|z|)/2; independent along each axis.
    Laplace,
    /// Counts whose variance is their mean.
    Poisson,
    /// Counts whose variance is mean + mean² / size.
    NegativeBinomial,
}

impl Family {
    /// Whether it is a law of the whole numbers from 0 up.
    pub fn is_count(self) -> bool {
        matches!(self, Self::Poisson | Self::NegativeBinomial)
    }

    pub(crate) fn formulas(self) -> &'static Formulas {
        match self {
            Self::Normal | Self::Poisson | Self::NegativeBinomial => &NORMAL,
            Self::StudentT => &STUDENT_T,
            Self::Laplace => &LAPLACE,
        }
    }

    /// The family at eight distances from its centre. `fit` reads Student-t's fitted tails.
    #[inline(always)]
    pub(crate) fn lanes<S: Simd>(
        self,
        t: f64x8<S>,
        fit: impl Fn(usize) -> f64x8<S>,
    ) -> StandardLanes<S> {
        match self {
            Self::Normal | Self::Poisson | Self::NegativeBinomial => normal_lanes(t),
            Self::StudentT => student_lanes(t, fit),
            Self::Laplace => laplace_lanes(t),
        }
    }

    /// The log-density at `z`.
    pub fn ln_pdf(self, z: f64, dof: f64) -> f64 {
        (self.formulas().ln_pdf)(z, dof)
    }

    /// ln P(Z ≤ z). The log-survival function is `ln_cdf(-z, dof)`.
    pub fn ln_cdf(self, z: f64, dof: f64) -> f64 {
        (self.formulas().ln_cdf)(z, dof)
    }

    /// P(Z ≤ z).
    pub fn cdf(self, z: f64, dof: f64) -> f64 {
        self.ln_cdf(z, dof).exp()
    }

    /// ln P(a < Z < b), accurate for narrow intervals and far tails; −∞ unless a < b.
    pub fn ln_interval(self, a: f64, b: f64, dof: f64) -> f64 {
        self.ln_interval_of_width(a, b, b - a, dof)
    }

    /// [`Self::ln_interval`] for a caller who knows `width` better than `b - a` does.
    pub(crate) fn ln_interval_of_width(self, a: f64, b: f64, width: f64, dof: f64) -> f64 {
        if width.is_nan() || width <= 0.0 {
            return f64::NEG_INFINITY;
        }
        // Mirror into the lower half, where the cdf keeps its relative accuracy.
        let (a, b) = if a + b > 0.0 { (-b, -a) } else { (a, b) };
        if let Some(closed_form) = self.formulas().ln_interval {
            return closed_form(a, b, width);
        }
        let (ln_below, ln_through) = (self.ln_cdf(a, dof), self.ln_cdf(b, dof));
        if ln_through == f64::NEG_INFINITY {
            return ln_through;
        } else if ln_through - ln_below > 0.02 {
            return ln_through + ln_one_minus_exp(ln_below - ln_through);
        }
        // The difference would cancel, but the density is almost flat across the interval.
        let ln_top = self.ln_pdf(b, dof);
        ln_top + (width * mean_of_flat(|u| (self.ln_pdf(b - width * u, dof) - ln_top).exp())).ln()
    }

    /// The inverse of [`Self::ln_cdf`].
    pub fn quantile_from_ln(self, ln_p: f64, dof: f64) -> f64 {
        if ln_p > -LN_2 {
            return -self.quantile_from_ln(ln_one_minus_exp(ln_p).min(-LN_2), dof);
        }
        (self.formulas().lower_quantile)(ln_p, dof)
    }

    /// Given `known` standardised coordinates whose squares sum to `squares`, the next is of
    /// the same family, with the scale and degrees of freedom returned.
    pub(crate) fn conditional(self, dof: f64, known: usize, squares: f64) -> (f64, f64) {
        let next_dof = dof + known as f64;
        (if self.formulas().has_dof { ((dof + squares) / next_dof).sqrt() } else { 1.0 }, next_dof)
    }

    /// How far the joint log-density at a standardised vector is below its peak; infinite if the
    /// vector is not finite.
    pub(crate) fn ln_joint_fall(self, z: &[f64], dof: f64) -> f64 {
        let squares = dot(z, z);
        if squares.is_nan() {
            f64::INFINITY
        } else {
            (self.formulas().ln_joint_fall)(z, squares, dof)
        }
    }
}
