//! The values that one target can take, and what an observation says about its latent variable.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::space::{grid::Grid, map::TargetMap};

/// The most point masses that a target may have.
pub const MAX_POINT_MASSES: usize = 32;

/// How a recorded value c relates to the true one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Censoring {
    /// Y = c.
    #[default]
    None,
    /// Y > c.
    Right,
    /// Y ≤ c.
    Left,
    /// c < Y ≤ this.
    Until(f64),
}

/// What a recorded value says, in latent terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LatentOutcome {
    /// The likelihood is the latent density at `z` times the Jacobian.
    Point {
        /// The latent value.
        z: f64,
        /// ln dz/dy there.
        ln_jacobian: f64,
    },
    /// The likelihood is the probability of a latent interval, plus that of some point masses.
    Event {
        /// The interval's start; may be −∞. Equal to `upper` when there is no interval.
        lower: f64,
        /// The interval's end; may be +∞.
        upper: f64,
        /// Bit i is set when point mass i belongs to the event.
        masses: u32,
    },
    /// No distribution on this space can produce the value.
    Impossible,
}

/// One target's bounds, point masses and grid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetKind {
    /// With a grid, its bounds are the outer edges of the end cells.
    pub map: TargetMap,
    /// Values with a probability of their own, in increasing order.
    pub point_masses: Vec<f64>,
    /// The values to which the target is rounded.
    pub grid: Option<Grid>,
}

impl TargetKind {
    /// A target with no point masses and no grid.
    pub fn continuous(map: TargetMap) -> Self {
        Self { map, ..Self::default() }
    }

    /// Whether it has neither point masses nor a grid.
    pub fn is_continuous(&self) -> bool {
        self.grid.is_none() && self.point_masses.is_empty()
    }

    /// Whether the cdf can jump at `y`, so that the pdf there is a probability.
    pub fn jumps_at(&self, y: f64) -> bool {
        self.grid.is_some() || self.point_masses.contains(&y)
    }

    /// The value nearest to `y` that the target can take apart from its point masses. It is never
    /// a bound, where the density is zero.
    pub(crate) fn nearest(&self, y: f64) -> f64 {
        let (lower, upper) = self.map.support();
        let y = y.max(lower.next_up()).min(upper.next_down());
        self.grid.map_or(y, |grid| {
            let (first, last) = self.cell_range(grid);
            grid.value(grid.nearest_cell(y).clamp(first, last))
        })
    }

    /// Checks every rule stated on the fields of the target with this number.
    pub(crate) fn validate(&self, target: usize) -> Result<(), Error> {
        let masses = &self.point_masses;
        if let Some(rule) = self.map.broken_rule() {
            return Err(Error::Map { target, rule });
        }
        if masses.len() > MAX_POINT_MASSES {
            return Err(Error::TooManyMasses { found: masses.len(), limit: MAX_POINT_MASSES });
        }
        if !masses.iter().all(|mass| mass.is_finite()) || !masses.is_sorted_by(|a, b| a < b) {
            return Err(Error::PointMasses { rule: "finite, distinct and in increasing order" });
        }
        self.grid.map_or(Ok(()), |grid| self.validate_grid(grid))
    }

    fn validate_grid(&self, grid: Grid) -> Result<(), Error> {
        let map = self.map;
        if !(grid.origin.is_finite() && grid.step.is_finite() && grid.step > 0.0) {
            let rule = "its origin must be finite, and its step positive and finite";
            return Err(Error::Grid { rule });
        }
        let is_edge = |bound: &f64| grid.cell(bound + 0.5 * grid.step).is_some();
        let (first, last) = self.cell_range(grid);
        if !map.lower.iter().chain(&map.upper).all(is_edge) || first > last {
            return Err(Error::Grid { rule: "each bound must lie half a step beyond a value" });
        }
        let cells: Option<Vec<f64>> = self.point_masses.iter().map(|&y| grid.cell(y)).collect();
        if !cells.is_some_and(|cells| cells.is_sorted_by(|a, b| a < b)) {
            return Err(Error::PointMasses { rule: "distinct values on the resolution's grid" });
        }
        Ok(())
    }

    /// Reads a value. Training and scoring both go through this rule.
    ///
    /// An uncensored value is impossible off the grid, and at or beyond a bound unless a point
    /// mass stands there or the bound has a rim. NaN is impossible.
    pub fn observe(&self, y: f64, censoring: Censoring) -> LatentOutcome {
        if y.is_nan() {
            return LatentOutcome::Impossible;
        }
        let map = &self.map;
        let (lower, upper, masses) = match (censoring, self.grid) {
            (Censoring::None, None) => match self.masses_where(|mass| mass == y) {
                0 => {
                    let Some(y) = map.reading(y) else { return LatentOutcome::Impossible };
                    let ln_jacobian = map.ln_jacobian(y);
                    return LatentOutcome::Point { z: map.to_latent(y), ln_jacobian };
                }
                masses => (0.0, 0.0, masses),
            },
            (Censoring::None, Some(grid)) => {
                let Some(cell) = grid.cell(y) else { return LatentOutcome::Impossible };
                self.cells_event(grid, [cell; 2])
            }
            (Censoring::Left, _) => {
                let (z, below) = self.split(y);
                (f64::NEG_INFINITY, z, self.masses_where(|_| true) & low_bits(below))
            }
            (Censoring::Right, _) => {
                let (z, below) = self.split(y);
                (z, f64::INFINITY, self.masses_where(|_| true) & !low_bits(below))
            }
            (Censoring::Until(end), _) if end > y => {
                let ((lower, before), (upper, through)) = (self.split(y), self.split(end));
                (lower, upper, low_bits(through) & !low_bits(before))
            }
            (Censoring::Until(_), _) => return LatentOutcome::Impossible,
        };
        match (lower < upper, masses) {
            (true, _) => LatentOutcome::Event { lower, upper, masses },
            (false, 0) => LatentOutcome::Impossible,
            (false, _) => LatentOutcome::Event { lower: 0.0, upper: 0.0, masses },
        }
    }

    /// Whether components keep their family in the target's units, which gives closed forms.
    pub(crate) fn is_plain(&self) -> bool {
        self.grid.is_none() && self.map.is_affine()
    }

    /// The event Y ≤ y: the latent value at which it ends, and how many point masses it holds.
    pub(crate) fn split(&self, y: f64) -> (f64, usize) {
        let masses = &self.point_masses;
        let Some(grid) = self.grid else {
            return (self.map.to_latent(y), masses.partition_point(|&mass| mass <= y));
        };
        let cell = grid.floor_cell(y);
        let below = masses.partition_point(|&mass| grid.nearest_cell(mass) <= cell);
        (self.latent_edge(grid, cell), below)
    }

    /// The latent ends of a run of cells, and the bits of the point masses in it.
    pub(crate) fn cells_event(&self, grid: Grid, [first, last]: [f64; 2]) -> (f64, f64, u32) {
        let masses = self.masses_where(|mass| (first..=last).contains(&grid.nearest_cell(mass)));
        (self.latent_edge(grid, first - 1.0), self.latent_edge(grid, last), masses)
    }

    /// The first and last cells within the bounds.
    pub(crate) fn cell_range(&self, grid: Grid) -> (f64, f64) {
        let (lower, upper) = self.map.support();
        (grid.position(lower).ceil(), grid.position(upper).floor())
    }

    /// The latent value of a cell's upper edge; exactly infinite at the bounds.
    pub(crate) fn latent_edge(&self, grid: Grid, cell: f64) -> f64 {
        let (first, last) = self.cell_range(grid);
        if cell < first {
            f64::NEG_INFINITY
        } else if cell >= last {
            f64::INFINITY
        } else {
            self.map.to_latent(grid.upper_edge(cell))
        }
    }

    fn masses_where(&self, belongs: impl Fn(f64) -> bool) -> u32 {
        let bits = (0..u32::BITS).zip(&self.point_masses);
        bits.filter(|&(_, &mass)| belongs(mass)).map(|(bit, _)| 1 << bit).sum()
    }
}

/// The chance that a target lies on none of the point masses that have these.
pub(crate) fn off_masses(chances: &[f64]) -> f64 {
    (1.0 - chances.iter().sum::<f64>()).max(0.0)
}

fn low_bits(count: usize) -> u32 {
    !u32::MAX.unbounded_shl(count as u32)
}
