//! One row of a single target, and its probabilities.

use crate::mixture::{Mixture, Part, UNDERFLOW_RISK};
use crate::special::ln_sum_exp;
use crate::{Censoring, Distribution, Family, Observation, Tail, TargetMap, TargetSpace};

/// One distribution of one target.
pub(crate) struct Row<'a> {
    pub space: &'a TargetSpace,
    pub mass_weights: &'a [f64],
    pub mixture: Mixture,
}

/// Reads rows of a batch into one reused [`Row`].
pub(crate) struct RowReader<'a> {
    batch: &'a Distribution,
    loaded: Option<usize>,
    row: Row<'a>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Distribution) -> Self {
        Self { batch, loaded: None, row: Row::new(&batch.space, batch.components.family) }
    }

    pub fn get(&mut self, row: usize) -> &Row<'a> {
        if self.loaded.replace(row) != Some(row) {
            self.row.mass_weights = self.batch.row_mass_weights(row);
            self.row.mixture.set(self.batch.components.row(row).map(|part| Part::along(0, &part)));
        }
        &self.row
    }
}

impl<'a> Row<'a> {
    /// A row with no parts or masses yet.
    pub fn new(space: &'a TargetSpace, family: Family) -> Self {
        Self { space, mass_weights: &[], mixture: Mixture::new(family) }
    }

    pub fn map(&self) -> &TargetMap {
        &self.space.maps[0]
    }

    /// Whether the parts keep their family in the target's units, which gives closed forms.
    pub fn is_plain(&self) -> bool {
        self.map().is_affine() && self.space.grid.is_none()
    }

    /// The value and weight of each point mass that has any weight, in increasing order.
    pub fn masses(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> + Clone {
        let values = self.space.point_masses.iter().copied();
        values.zip(self.mass_weights.iter().copied()).filter(|&(_, weight)| weight > 0.0)
    }

    /// The point masses in order, from the end opposite `tail` to `tail`.
    pub fn masses_towards(&self, tail: Tail) -> impl Iterator<Item = (f64, f64)> + Clone {
        let mut masses = self.masses();
        std::iter::from_fn(
            move || if tail == Tail::Upper { masses.next() } else { masses.next_back() },
        )
    }

    /// P(Y ≤ y) for the lower tail, P(Y > y) for the upper.
    pub fn probability(&self, tail: Tail, y: f64) -> f64 {
        let (z, count) = self.space.split(y);
        let at = self.mixture.evaluate(z);
        let (below, above) = self.mass_weights.split_at(count);
        let side =
            |tail: Tail| tail.pick(below, above).iter().fold(at.tail(tail), |sum, w| sum + w);
        // The smaller side is the more accurate, and makes the cdf end at exactly 1.
        let own = side(tail);
        if own <= 0.5 { own } else { 1.0 - side(tail.opposite()) }
    }

    pub fn ln_likelihood(&self, y: f64, censoring: Censoring) -> f64 {
        match self.space.observe(y, censoring) {
            Observation::Point { z, ln_jacobian } => self.mixture.ln_density(z) + ln_jacobian,
            Observation::Event { lower, upper, masses } => self.ln_event(lower, upper, masses),
            Observation::Impossible => f64::NEG_INFINITY,
        }
    }

    fn ln_event(&self, lower: f64, upper: f64, masses: u32) -> f64 {
        let weight_of = |masses: u32| -> f64 {
            let weights = self.mass_weights.iter().enumerate();
            weights.filter(|(bit, _)| masses >> bit & 1 == 1).map(|(_, weight)| weight).sum()
        };
        let (start, end) = (self.mixture.evaluate(lower), self.mixture.evaluate(upper));
        let outside = start.tail(Tail::Lower) + end.tail(Tail::Upper) + weight_of(!masses);
        if outside < 0.5 {
            return (0.0 - outside).ln_1p();
        }
        let (through, from) = (end.tail(Tail::Lower), start.tail(Tail::Upper));
        let between = if through < from {
            through - start.tail(Tail::Lower)
        } else {
            from - end.tail(Tail::Upper)
        };
        let inside = between + weight_of(masses);
        if inside > UNDERFLOW_RISK && inside > 0.01 * through.min(from) {
            return inside.ln();
        }
        ln_sum_exp([self.mixture.ln_interval(lower, upper), weight_of(masses).ln()])
    }
}
