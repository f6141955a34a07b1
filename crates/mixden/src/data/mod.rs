//! What a fit is given, and the encoded rows that it works on.

pub(crate) mod counts;
mod names;
mod roles;
pub(crate) mod sample;
pub(crate) mod show;
mod split;
pub(crate) mod spread;

use mixden_dist::Censoring;

use crate::limits::ROW_MEMORY;
use crate::{Result, Source};
pub use names::{find_name, fold_name};
pub use roles::Roles;
pub use split::Split;
pub(crate) use split::{folds, holdouts, latest};

/// A training table and the part that each of its columns plays.
#[derive(Clone)]
pub struct Data<'a> {
    /// The training rows.
    pub source: &'a dyn Source,
    /// The columns that aren't plain inputs.
    pub roles: Roles,
    /// Rows to validate on, in place of rows held out from `source`.
    pub validation: Option<&'a dyn Source>,
}

impl<'a> Data<'a> {
    /// Predicts `targets` from every other column.
    pub fn new(source: &'a dyn Source, targets: &[&str]) -> Self {
        let targets = targets.iter().map(|&name| name.into()).collect();
        Self { source, roles: Roles { targets, ..Roles::default() }, validation: None }
    }
}

/// The shape of an encoded row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputLayout {
    /// How many of the numeric slots, from the first, hold continuous values.
    pub continuous: usize,
    /// All numeric slots: the continuous ones, then gap flags, two-level columns and date cycles.
    pub numeric: usize,
    /// For each embedded column, its number of codes, counting the fallback code 0.
    pub levels: Vec<usize>,
}

/// Encoded inputs, as the network takes them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    /// The number of rows.
    pub rows: usize,
    /// Finite values, row by row, [`InputLayout::numeric`] a row.
    pub numeric: Vec<f32>,
    /// Codes, row by row, one for each of [`InputLayout::levels`].
    pub codes: Vec<u32>,
}

/// The targets, and everything else about each row that isn't an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    /// The number of targets.
    pub dims: usize,
    /// The targets in their own units, row by row; NaN is a gap.
    pub targets: Vec<f64>,
    /// Each row's weight.
    pub weights: Option<Vec<f64>>,
    /// Whether each row's target is exact or only a limit.
    pub censoring: Option<Vec<Censoring>>,
    /// Each row's time.
    pub times: Option<Vec<f64>>,
    /// Each row's group, numbered in order of first appearance.
    pub groups: Option<Vec<u32>>,
}

impl Observed {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.targets.len() / self.dims.max(1)
    }

    /// The targets of one row.
    pub fn target(&self, row: usize) -> &[f64] {
        &self.targets[row * self.dims..][..self.dims]
    }

    /// Whether every target of the row is present.
    pub fn has_target(&self, row: usize) -> bool {
        !self.target(row).iter().any(|value| value.is_nan())
    }

    /// The weight of a row; 1 without a weight column.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The censoring of a row; exact without a censoring column.
    pub fn censoring_of(&self, row: usize) -> Censoring {
        self.censoring.as_ref().map_or(Censoring::None, |censoring| censoring[row])
    }
}

/// The usable rows of a table, encoded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    /// The inputs of the kept rows.
    pub inputs: Inputs,
    /// The targets of the kept rows.
    pub observed: Observed,
    /// Each kept row's position in the source, from 0.
    pub source_rows: Vec<u32>,
    /// Rows left out because a target is missing.
    pub without_target: usize,
    /// Rows left out because their weight is 0.
    pub without_weight: usize,
}

impl Dataset {
    /// Fails unless there is room to work on the rows so far, with `lists` of their numbers.
    ///
    /// Asked after each chunk, it refuses a table as soon as that is too large, and leaves room for
    /// the next chunk's targets.
    pub(crate) fn check_memory(&mut self, lists: usize) -> Result<()> {
        // Sorted and latent copies of the targets, their intervals, and the places of a split.
        let words = self.inputs.rows.saturating_mul(8 + 6 * self.observed.dims + lists);
        let checked = ROW_MEMORY.check::<u32>(words).or_else(|_| {
            self.inputs.numeric.shrink_to_fit();
            self.inputs.codes.shrink_to_fit();
            ROW_MEMORY.check::<u32>(words)
        });
        Ok(checked?)
    }
}
