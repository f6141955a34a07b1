//! One row of a single target, and its probabilities.

use crate::mixture::{Mixture, UNDERFLOW_RISK};
use crate::special::ln_sum_exp;
use crate::table::Table;
use crate::{Censoring, Distribution, Family, Grid, Observation, Tail, TargetMap, TargetSpace};

/// One distribution of one target.
pub(crate) struct Row<'a> {
    pub space: &'a TargetSpace,
    /// One for each point mass, or none at all.
    pub mass_weights: &'a [f64],
    pub mixture: Mixture,
}

/// Reads rows of a batch into one reused [`Row`].
pub(crate) struct RowReader<'a> {
    batch: &'a Distribution,
    table: Option<&'a Table>,
    loaded: Option<usize>,
    row: Row<'a>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Distribution) -> Self {
        Self {
            batch,
            table: None,
            loaded: None,
            row: Row::new(&batch.space, batch.components.family),
        }
    }

    /// Gives each row a curve from `table`.
    pub fn with(self, table: Option<&'a Table>) -> Self {
        Self { table, ..self }
    }

    pub fn get(&mut self, row: usize) -> &Row<'a> {
        if self.loaded.replace(row) != Some(row) {
            self.row.mass_weights = self.batch.row_mass_weights(row);
            self.row.mixture.set(self.batch.components.parts(row));
            if let Some(table) = self.table {
                self.row.mixture.curve.set(table, self.batch.components.row_weights(row));
            }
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
        match self.space.grid {
            Some(grid) => {
                self.probability(Tail::Lower, grid.cell(y).map_or(y, |cell| grid.value(cell - 1.0)))
            }
            None => self.probability_at(
                Tail::Lower,
                (
                    self.map().to_latent(y),
                    self.space.point_masses.partition_point(|&mass| mass < y),
                ),
            ),
        }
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
            Observation::Point { z, ln_jacobian } => self.mixture.ln_density(z) + ln_jacobian,
            Observation::Event { lower, upper, masses } => self.ln_event(lower, upper, masses),
            Observation::Impossible => f64::NEG_INFINITY,
        }
    }

    /// The weight of the point mass at `y`, or zero.
    pub fn mass_at(&self, y: f64) -> f64 {
        self.masses().find(|&(mass, _)| mass == y).map_or(0.0, |(_, weight)| weight)
    }

    /// The log-probability of a cell. Between whole numbers it is smooth, so long sums can sample it.
    pub fn ln_cell(&self, grid: Grid, cell: f64) -> f64 {
        let (lower, upper, masses) = self.space.cell_event(grid, cell);
        self.ln_event(lower, upper, masses)
    }

    /// The log-probability of a latent interval together with the point masses whose bits are set.
    pub fn ln_event(&self, lower: f64, upper: f64, masses: u32) -> f64 {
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
