//! The hazard and the cumulative hazard.

use crate::family::Family;
use crate::mixture::{component::Part, target_row::TargetRow};
use crate::numeric::special::{ln_sum_exp, logistic};
use crate::query::batch::Cost;
use crate::space::kind::Censoring;
use crate::{distribution::Distribution, error::Error, tail::Tail};

/// Past this cumulative hazard, the logarithms of the density and of the tail are too large for
/// their difference to keep twelve digits.
const FAR_HAZARD: f64 = 5e3;

impl Distribution {
    /// The density at `y` over P(Y > y); at a point mass or on a grid, P(Y = y | Y ≥ y). It is NaN
    /// past the greatest value that can occur.
    pub fn hazard(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("hazard", "y"), y, Cost::ROOT, |row, y| row.hazard(y))
    }

    /// −ln P(Y > y).
    pub fn cumulative_hazard(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("cumulative_hazard", "y"), y, Cost::EVALUATION, |row, y| {
            0.0 - row.ln_likelihood(y, Censoring::Right)
        })
    }
}

impl TargetRow<'_> {
    fn hazard(&self, y: f64) -> f64 {
        let [ln_pdf, ln_sf] =
            [Censoring::None, Censoring::Right].map(|it| self.ln_likelihood(y, it));
        if self.space.jumps_at(y) {
            return logistic(ln_pdf - ln_sf);
        }
        let is_far = -ln_sf > FAR_HAZARD && self.map().contains(y);
        let is_light = matches!(self.mixture.family, Family::Normal | Family::Laplace)
            && self.mixture.joined_at(Tail::Upper).is_none();
        if is_far && is_light && !self.mixture.parts.is_empty() {
            self.far_hazard(self.map().to_latent(y)) * self.map().ln_jacobian(y).exp()
        } else {
            (ln_pdf - ln_sf).exp()
        }
    }

    /// The latent hazard where every part is at least 90 scales behind: the mean of their own
    /// hazards, each weighed by the part's share of what is left.
    fn far_hazard(&self, z: f64) -> f64 {
        let (family, parts) = (self.mixture.family, &self.mixture.parts);
        let own = |part: &Part| {
            let t = part.standardise(z);
            // Laplace's continued fraction for the normal tail.
            let normal = || (1..=4).rev().fold(t, |rest, depth| t + f64::from(depth) / rest);
            (if family == Family::Normal { normal() } else { 1.0 }) / part.scale
        };
        let ln_left = |part: &Part| part.ln_density(family, z) - own(part).ln();
        let ln_total = ln_sum_exp(parts.iter().map(ln_left));
        if ln_total == f64::NEG_INFINITY {
            return parts.iter().map(own).fold(f64::INFINITY, f64::min);
        }
        let shares = || parts.iter().map(|part| (ln_left(part) - ln_total).exp());
        shares().zip(parts).map(|(share, part)| share * own(part)).sum::<f64>()
            / shares().sum::<f64>()
    }
}
