//! Value at risk, expected shortfall and the continuous ranked probability score.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::family::Family;
use crate::integral::tail_integral::TailIntegrand;
use crate::mixture::target_row::TargetRow;
use crate::query::batch::Cost;
use crate::{distribution::Distribution, error::Error, tail::Tail};

/// With more components than this, the integral for the CRPS is cheaper than a sum over pairs.
const MAX_PAIRED: usize = 100;

impl Distribution {
    /// The quantile that leaves probability `level`, at most ½, in `tail`. No sign is changed.
    pub fn value_at_risk(&self, level: &[f64], tail: Tail) -> Result<Vec<f64>, Error> {
        check_risk_levels(level)?;
        self.each_value(("value_at_risk", "level"), level, Cost::ROOT, |row, level| {
            row.quantile(tail, level)
        })
    }

    /// The mean of the quantile function over the share `level`, at most ½, of `tail`.
    pub fn expected_shortfall(&self, level: &[f64], tail: Tail) -> Result<Vec<f64>, Error> {
        check_risk_levels(level)?;
        self.each_value(("expected_shortfall", "level"), level, Cost::INTEGRAL, |row, level| {
            // Written as an excess over the quantile, it holds at point masses too.
            let quantile = row.quantile(tail, level);
            if quantile.is_infinite() {
                return quantile;
            }
            let shortfall = quantile + tail.sign() * row.mean_excess(quantile, tail) / level;
            shortfall.clamp(row.quantile(Tail::Lower, 0.0), row.quantile(Tail::Upper, 0.0))
        })
    }

    /// The continuous ranked probability score, ∫ (F(t) − 1{y ≤ t})² dt. Lower is better.
    pub fn crps(&self, y: &[f64]) -> Result<Vec<f64>, Error> {
        self.each_value(("crps", "y"), y, Cost::CURVE, |row, y| row.crps(y))
    }
}

fn check_risk_levels(levels: &[f64]) -> Result<(), Error> {
    let refused = levels.iter().find(|&&level| !(level > 0.0 && level <= 0.5));
    refused.map_or(Ok(()), |&value| Err(Error::RiskLevel { value }))
}

impl TargetRow<'_> {
    /// The mean distance by which Y passes `threshold` towards `tail`, counting 0 when it doesn't.
    fn mean_excess(&self, threshold: f64, tail: Tail) -> f64 {
        if !self.is_plain() {
            return self.tail_integral(threshold, tail, TailIntegrand::Powers(1))[0];
        }
        let (map, sign) = (self.map(), tail.sign());
        let (z, excess) = (map.to_latent(threshold), self.mixture.family.formulas().mean_excess);
        let parts =
            self.mixture.parts.iter().map(|part| {
                part.weight * part.scale * excess(sign * part.standardise(z), part.dof)
            });
        let masses =
            self.masses().map(|(mass, weight)| weight * (sign * (mass - threshold)).max(0.0));
        map.scale * parts.sum::<f64>() + masses.sum::<f64>()
    }

    fn crps(&self, y: f64) -> f64 {
        let mixture = &self.mixture;
        if y.is_infinite() {
            f64::INFINITY
        } else if self.is_plain()
            && mixture.family == Family::Normal
            && mixture.parts.len() <= MAX_PAIRED
            && self.masses().next().is_none()
        {
            // E|Y − y| − ½ E|Y − Y′|, where differences of normals are normal.
            let pairs = mixture.parts.iter().enumerate().map(|(index, part)| {
                let with_earlier = mixture.normal_distance(part.loc, part.scale.powi(2), index);
                part.weight * (with_earlier + 0.5 * FRAC_2_SQRT_PI * part.weight * part.scale)
            });
            let miss = mixture.normal_distance(self.map().to_latent(y), 0.0, mixture.parts.len());
            self.map().scale * (miss - pairs.sum::<f64>())
        } else {
            // The side with more probability goes first, and sets the accuracy that the other needs.
            let first =
                if self.probability(Tail::Lower, y) > 0.5 { Tail::Lower } else { Tail::Upper };
            let add = |beside: f64, tail| {
                beside + self.tail_integral(y, tail, TailIntegrand::Square { beside })[0]
            };
            [first, first.opposite()].into_iter().fold(0.0, add)
        }
    }
}
