//! One row of a single target, and its probabilities.

use std::f64::consts::LN_2;

use crate::family::Family;
use crate::mixture::component::Part;
use crate::mixture::latent::{LatentMixture, UNDERFLOW_RISK};
use crate::numeric::special::ln_sum_exp;
use crate::space::kind::{Censoring, LatentOutcome, TargetKind};
use crate::space::{grid::Grid, map::TargetMap};
use crate::tail::Tail;

/// One distribution of one target.
pub(crate) struct TargetRow<'a> {
    pub space: &'a TargetKind,
    /// One for each point mass, or none at all.
    pub mass_weights: &'a [f64],
    pub mixture: LatentMixture,
}

impl<'a> TargetRow<'a> {
    /// A row of these parts, with no point masses.
    pub fn of(
        space: &'a TargetKind,
        family: Family,
        parts: impl IntoIterator<Item = Part>,
    ) -> Self {
        let mut mixture = LatentMixture::new(family);
        mixture.set(parts);
        Self { space, mass_weights: &[], mixture }
    }

    pub fn map(&self) -> &TargetMap {
        &self.space.map
    }

    /// Whether the row is its parts and masses, unbent, which gives closed forms.
    pub fn is_plain(&self) -> bool {
        self.space.is_plain() && self.mixture.joined.is_empty()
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
        self.probability_at(tail, self.space.split(y))
    }

    /// P(Y < y).
    pub fn probability_below(&self, y: f64) -> f64 {
        if let Some(grid) = self.space.grid {
            let before = grid.cell(y).map_or(y, |cell| grid.value(cell - 1.0));
            return self.probability(Tail::Lower, before);
        }
        let below = self.space.point_masses.partition_point(|&mass| mass < y);
        self.probability_at(Tail::Lower, (self.map().to_latent(y), below))
    }

    /// The probability on one side of the latent value `z` and the first `count` point masses.
    fn probability_at(&self, tail: Tail, (z, count): (f64, usize)) -> f64 {
        let at = self.mixture.evaluate(z);
        let (below, above) = self.mass_weights.split_at(count.min(self.mass_weights.len()));
        let side =
            |tail: Tail| tail.pick(below, above).iter().fold(at.tail(tail), |sum, w| sum + w);
        // The smaller side is the more accurate, and makes the cdf end at exactly 1.
        let own = side(tail);
        if own <= 0.5 { own } else { 1.0 - side(tail.opposite()) }
    }

    pub fn ln_likelihood(&self, y: f64, censoring: Censoring) -> f64 {
        match self.space.observe(y, censoring) {
            LatentOutcome::Point { z, ln_jacobian } => self.mixture.ln_density(z) + ln_jacobian,
            LatentOutcome::Event { lower, upper, masses } => self.ln_event(lower, upper, masses),
            LatentOutcome::Impossible => f64::NEG_INFINITY,
        }
    }

    /// The log-density in the target's units, at a latent value.
    pub fn ln_height(&self, z: f64) -> f64 {
        self.mixture.ln_density_quickly(z) - self.map().ln_slope(z)
    }

    /// The weight of the point mass at `y`, or zero.
    pub fn mass_at(&self, y: f64) -> f64 {
        self.masses().find(|&(mass, _)| mass == y).map_or(0.0, |(_, weight)| weight)
    }

    /// The log-probability of a cell. Between whole numbers it is smooth, so long sums can sample it.
    pub fn ln_cell(&self, grid: Grid, cell: f64) -> f64 {
        self.ln_cells(grid, cell, cell)
    }

    /// The log-probability of the cells from `first` to `last`.
    pub fn ln_cells(&self, grid: Grid, first: f64, last: f64) -> f64 {
        let (lower, upper, masses) = self.space.cells_event(grid, [first, last]);
        self.ln_event(lower, upper, masses)
    }

    /// The log-probability of a latent interval together with the point masses whose bits are set.
    pub fn ln_event(&self, lower: f64, upper: f64, masses: u32) -> f64 {
        let weight_of = |masses: u32| -> f64 {
            let weights = self.mass_weights.iter().enumerate();
            weights.filter(|(bit, _)| masses >> bit & 1 == 1).map(|(_, weight)| weight).sum()
        };
        // One count has a formula of its own. Only a probability near 1 needs the tails' digits.
        if let Some(counts) = self.mixture.counts().filter(|_| upper - lower < 1.5) {
            let ln_held = ln_sum_exp([counts.ln_interval(lower, upper), weight_of(masses).ln()]);
            if ln_held < -LN_2 {
                return ln_held;
            }
        }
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
