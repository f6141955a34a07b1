//! One row's fitted tail, as its latent mixture sees it.

use crate::family::tail_law::{TailCurve, TailLaw, TailStart};
use crate::mixture::point::MixturePoint;
use crate::numeric::special::ln_one_minus_exp;
use crate::space::map::TargetMap;
use crate::tail::Tail;

/// Where a row's mixture hands over to a tail.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TailJoin {
    /// The latent value of the join.
    pub z: f64,
    pub start: TailStart,
}

impl TailJoin {
    /// The join of a row that keeps its mixture's own tail.
    pub fn never(side: Tail) -> Self {
        let z = side.sign() * f64::INFINITY;
        Self { z, start: TailStart { join: z, probability: 0.0, unit: 1.0, mills: 1.0 } }
    }
}

/// What stands in for a mixture past a join. Its arguments are latent values past that join.
#[derive(Clone, Copy)]
pub(crate) struct JoinedTail {
    pub side: Tail,
    pub join: TailJoin,
    pub law: TailLaw,
    pub map: TargetMap,
}

impl JoinedTail {
    pub fn is_passed(&self, z: f64) -> bool {
        self.side.pick(z < self.join.z, z > self.join.z)
    }

    pub fn curve(&self) -> TailCurve {
        self.law.at(self.join.start)
    }

    /// The share of the continuous part that it holds.
    pub fn share(&self) -> f64 {
        self.join.start.probability
    }

    /// The distance in the target's units from the join to `anchor + offset`.
    pub fn distance(&self, anchor: f64, offset: f64) -> f64 {
        self.map.difference(self.join.z, (anchor - self.join.z) + offset).abs()
    }

    /// The latent value at a distance past the join.
    pub fn latent(&self, distance: f64) -> f64 {
        let step = self.side.sign() * distance;
        if self.map.is_affine() {
            return self.join.z + step / self.map.scale;
        }
        // Measured from the bound, a join that crowds it keeps its digits.
        let [lower, upper] = [self.map.lower, self.map.upper].map(|bound| bound.and(Some(0.0)));
        let map = TargetMap { lower, upper, ..self.map };
        map.to_latent(map.from_latent(self.join.z) + step)
    }

    /// The latent value past which it holds exp(−`hazard`) of its probability.
    pub fn quantile(&self, hazard: f64) -> f64 {
        self.latent(self.curve().distance(hazard))
    }

    /// The continuous part at `z`, if its weight is `total`.
    pub fn evaluate(&self, z: f64, total: f64) -> MixturePoint {
        let (ln_sf, rest) = self.curve().beyond(self.distance(z, 0.0));
        let (held, sign, stretch) =
            (total * self.share() * ln_sf.exp(), self.side.sign(), self.map.slope(z));
        let density = held * (stretch / rest.mills());
        MixturePoint {
            centred: self.side.pick([0.0, total], [total, 0.0]),
            spill: -sign * held,
            density,
            slope: -density * (sign * rest.decay() * stretch + self.map.pull(z)),
        }
    }

    /// The latent log-density, if the continuous part has weight `total`.
    pub fn ln_density(&self, z: f64, total: f64) -> f64 {
        let (ln_sf, rest) = self.curve().beyond(self.distance(z, 0.0));
        ln_sf + (total * self.share() * (self.map.slope(z) / rest.mills())).ln()
    }

    /// The log of the share of the continuous part that it holds between two latent values.
    pub fn ln_interval(&self, lower: f64, upper: f64) -> f64 {
        let (near, far) =
            self.side.pick((upper.min(self.join.z), lower), (lower.max(self.join.z), upper));
        if !self.is_passed(far) || lower >= upper {
            return f64::NEG_INFINITY;
        }
        let (ln_sf, rest) = self.curve().beyond(self.distance(near, 0.0));
        let width = self.map.difference(near, far - near).abs();
        self.share().ln() + ln_sf + ln_one_minus_exp(rest.ln_sf(width))
    }
}
