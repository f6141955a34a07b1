//! The evenly spaced values of a rounded target.

use serde::{Deserialize, Serialize};

/// The target is a continuous variable rounded to `origin + k · step`.
///
/// Cell numbers k are whole numbers held as `f64`, so that they may be huge or infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The value of cell 0.
    pub origin: f64,
    /// The distance between neighbouring values.
    pub step: f64,
}

impl Grid {
    /// The share of a step by which a value may miss the grid, as one stored in `f32` does.
    const TOLERANCE: f64 = 1e-4;

    /// The value of a cell. Decimal steps give the numbers as written: 0.3, not 3 × 0.1.
    pub fn value(&self, cell: f64) -> f64 {
        let mut power = 1.0;
        for _ in 0..=12 {
            let (origin, step) = ((self.origin * power).round(), (self.step * power).round());
            if origin / power == self.origin && step / power == self.step {
                return (origin + cell * step) / power;
            }
            power *= 10.0;
        }
        self.origin + cell * self.step
    }

    /// The cell whose value is nearest to `y`.
    pub fn nearest_cell(&self, y: f64) -> f64 {
        (self.position(y) + 0.5).floor()
    }

    /// The grid value nearest to `y`.
    pub fn round(&self, y: f64) -> f64 {
        self.value(self.nearest_cell(y))
    }

    /// The cell whose value is `y`, if `y` is on the grid.
    pub fn cell(&self, y: f64) -> Option<f64> {
        let cell = self.nearest_cell(y);
        let slack = Self::TOLERANCE + 2.0 * f64::EPSILON * y.abs() / self.step;
        ((self.position(y) - cell).abs() <= slack).then_some(cell)
    }

    /// The last cell whose value is at most `y`.
    pub(crate) fn floor_cell(&self, y: f64) -> f64 {
        self.cell(y).unwrap_or_else(|| self.position(y).floor())
    }

    /// The boundary between a cell and the next.
    pub(crate) fn upper_edge(&self, cell: f64) -> f64 {
        self.origin + (cell + 0.5) * self.step
    }

    /// `y` in steps from the origin.
    pub(crate) fn position(&self, y: f64) -> f64 {
        (y - self.origin) / self.step
    }
}
