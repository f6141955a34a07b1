//! A mixture's cdf and its derivatives at one point.

use crate::tail::Tail;

/// A mixture at one point.
#[derive(Clone, Copy, Default)]
pub(crate) struct MixturePoint {
    /// The weight of the parts centred below the point, and of the rest.
    pub centred: [f64; 2],
    /// The probability that parts centred above spill below the point, less the reverse.
    pub spill: f64,
    pub density: f64,
    /// The derivative of the density.
    pub slope: f64,
}

impl MixturePoint {
    /// The probability in one tail.
    pub fn tail(&self, tail: Tail) -> f64 {
        self.surplus(tail, 0.0)
    }

    /// The probability in one tail less `level`; accurate even in a gap between components.
    pub fn surplus(&self, tail: Tail, level: f64) -> f64 {
        (tail.pick(self.centred[0], self.centred[1]) - level) - tail.sign() * self.spill
    }
}
