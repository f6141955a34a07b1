//! The component families, standardised to location 0 and scale 1.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use crate::special::{
    LN_SQRT_2PI, ln_one_minus_exp, normal_cdf, normal_ln_cdf, normal_lower_quantile,
};
use crate::student;

/// The shape of a mixture's components. Every family is symmetric about its location.
///
/// The methods take the degrees of freedom `dof`, which only Student-t reads.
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
}

impl Family {
    /// The log-density at `z`.
    pub fn ln_pdf(self, z: f64, dof: f64) -> f64 {
        match self {
            Self::Normal => -0.5 * z * z - LN_SQRT_2PI,
            Self::StudentT => student::ln_pdf(z, dof),
            Self::Laplace => -z.abs() - LN_2,
        }
    }

    /// ln P(Z ≤ z). The log-survival function is `ln_cdf(-z, dof)`.
    pub fn ln_cdf(self, z: f64, dof: f64) -> f64 {
        let ln_tail = match self {
            Self::Normal => return normal_ln_cdf(z),
            Self::StudentT => student::ln_tail(z, dof),
            Self::Laplace => -z.abs() - LN_2,
        };
        if z > 0.0 { ln_one_minus_exp(ln_tail) } else { ln_tail }
    }

    /// P(Z ≤ z).
    pub fn cdf(self, z: f64, dof: f64) -> f64 {
        match self {
            Self::Normal => normal_cdf(z),
            _ => self.ln_cdf(z, dof).exp(),
        }
    }

    /// ln P(a < Z < b), accurate for narrow intervals and far tails; −∞ unless a < b.
    pub fn ln_interval(self, a: f64, b: f64, dof: f64) -> f64 {
        self.ln_interval_of_width(a, b, b - a, dof)
    }

    /// [`Self::ln_interval`] for a caller who knows `width` better than `b - a` does.
    pub(crate) fn ln_interval_of_width(self, a: f64, b: f64, width: f64, dof: f64) -> f64 {
        const GAUSS_LEGENDRE: [(f64, f64); 5] = [
            (-0.906_179_845_938_664, 0.236_926_885_056_189_08),
            (-0.538_469_310_105_683_1, 0.478_628_670_499_366_47),
            (0.0, 0.568_888_888_888_888_9),
            (0.538_469_310_105_683_1, 0.478_628_670_499_366_47),
            (0.906_179_845_938_664, 0.236_926_885_056_189_08),
        ];
        if width.is_nan() || width <= 0.0 {
            return f64::NEG_INFINITY;
        }
        // Mirror into the lower half, where the cdf keeps its relative accuracy.
        let (a, b) = if a + b > 0.0 { (-b, -a) } else { (a, b) };
        if self == Self::Laplace && b <= 0.0 {
            return b - LN_2 + ln_one_minus_exp(-width);
        }
        let (ln_below, ln_through) = (self.ln_cdf(a, dof), self.ln_cdf(b, dof));
        if ln_through == f64::NEG_INFINITY {
            return ln_through;
        }
        if ln_through - ln_below > 0.02 {
            return ln_through + ln_one_minus_exp(ln_below - ln_through);
        }
        if self == Self::Laplace {
            return (-a.exp_m1() - (-b).exp_m1()).ln() - LN_2;
        }
        // The difference would cancel, but the density is almost flat across the interval.
        let (half, ln_top) = (0.5 * width, self.ln_pdf(b, dof));
        let relative = |x: f64| (self.ln_pdf(b + half * (x - 1.0), dof) - ln_top).exp();
        ln_top + (half * GAUSS_LEGENDRE.iter().map(|&(x, w)| w * relative(x)).sum::<f64>()).ln()
    }

    /// The inverse of [`Self::ln_cdf`].
    pub fn quantile_from_ln(self, ln_p: f64, dof: f64) -> f64 {
        if ln_p > -LN_2 {
            return -self.quantile_from_ln(ln_one_minus_exp(ln_p).min(-LN_2), dof);
        }
        match self {
            Self::Normal => normal_lower_quantile(ln_p),
            Self::StudentT => student::lower_quantile(ln_p, dof),
            Self::Laplace => ln_p + LN_2,
        }
    }

    /// −d ln density / dz.
    pub(crate) fn decay(self, z: f64, dof: f64) -> f64 {
        match self {
            Self::Normal => z,
            Self::StudentT => (dof + 1.0) / (dof / z + z),
            Self::Laplace => {
                if z > 0.0 {
                    1.0
                } else {
                    -1.0
                }
            }
        }
    }

    /// `E[Zᵖ]` for p = 1 to 4: infinite, or NaN for an odd power, where it does not exist.
    pub(crate) fn moments(self, dof: f64) -> [f64; 4] {
        let odd = |power: f64| if dof > power { 0.0 } else { f64::NAN };
        match self {
            Self::Normal => [0.0, 1.0, 0.0, 3.0],
            Self::Laplace => [0.0, 2.0, 0.0, 24.0],
            Self::StudentT => {
                let even = |power: f64| dof / (dof - power).max(0.0);
                [odd(1.0), even(2.0), odd(3.0), 3.0 * even(2.0) * even(4.0)]
            }
        }
    }

    /// E[max(Z − a, 0)].
    pub(crate) fn mean_excess(self, a: f64, dof: f64) -> f64 {
        let ln_density = self.ln_pdf(a, dof);
        let partial_mean = match self {
            Self::Laplace => return (-a).max(0.0) + ln_density.exp(),
            Self::Normal => ln_density.exp(),
            Self::StudentT if dof <= 1.0 => return f64::INFINITY,
            Self::StudentT => (ln_density + student::ln_kernel(a, dof)).exp() * dof / (dof - 1.0),
        };
        partial_mean - a * self.cdf(-a, dof)
    }

    /// Given `known` standardised coordinates whose squares sum to `squares`, the next is of
    /// the same family, with the scale and degrees of freedom returned.
    pub(crate) fn conditional(self, dof: f64, known: usize, squares: f64) -> (f64, f64) {
        let next_dof = dof + known as f64;
        (if self == Self::StudentT { ((dof + squares) / next_dof).sqrt() } else { 1.0 }, next_dof)
    }

    /// The joint log-density at the centre.
    pub(crate) fn ln_joint_peak(self, dims: usize, dof: f64) -> f64 {
        match self {
            Self::StudentT => student::ln_peak(dof, dims as f64),
            _ => dims as f64 * self.ln_pdf(0.0, dof),
        }
    }

    /// How far below that it is at a standardised vector; infinite if the vector is not finite.
    pub(crate) fn ln_joint_fall(self, z: &[f64], dof: f64) -> f64 {
        let squares: f64 = z.iter().map(|z| z * z).sum();
        match self {
            _ if squares.is_nan() => f64::INFINITY,
            Self::Normal => 0.5 * squares,
            Self::Laplace => z.iter().map(|z| z.abs()).sum(),
            Self::StudentT => {
                let without_overflow = || z.iter().fold(0.0, |radius: f64, &z| radius.hypot(z));
                let radius = if squares.is_finite() { squares.sqrt() } else { without_overflow() };
                0.5 * (dof + z.len() as f64) * student::ln_kernel(radius, dof)
            }
        }
    }
}
