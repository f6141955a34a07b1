//! The encoded rows that a fit works on.

pub mod counts;

use mixden_dist::Censoring;

use crate::Result;
use crate::limits::ROW_MEMORY;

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
    pub fn check_memory(&mut self, lists: usize) -> Result<()> {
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

fn select<T: Copy>(values: &[T], width: usize, rows: &[usize]) -> Vec<T> {
    rows.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
}

impl Inputs {
    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let width = |values: usize| values / self.rows.max(1);
        Self {
            rows: rows.len(),
            numeric: select(&self.numeric, width(self.numeric.len()), rows),
            codes: select(&self.codes, width(self.codes.len()), rows),
        }
    }
}

impl Observed {
    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            dims: self.dims,
            targets: select(&self.targets, self.dims, rows),
            weights: self.weights.as_ref().map(|values| select(values, 1, rows)),
            censoring: self.censoring.as_ref().map(|values| select(values, 1, rows)),
            times: self.times.as_ref().map(|values| select(values, 1, rows)),
            groups: self.groups.as_ref().map(|values| select(values, 1, rows)),
        }
    }

    /// The rows that have a target and some weight.
    pub fn usable_rows(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&row| self.has_target(row) && self.weight(row) > 0.0).collect()
    }

    /// Whether the rows have times or groups, and so may not be independent.
    pub fn has_clusters(&self) -> bool {
        self.times.is_some() || self.groups.is_some()
    }

    /// The rows whose target is only a limit.
    pub fn censored_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.rows()).filter(|&row| self.censoring_of(row) != Censoring::None)
    }
}

impl Dataset {
    /// Adds rows that are only ever scored, and so need no times or groups.
    pub fn append(&mut self, other: Self) {
        fn join<T: Copy>(
            all: &mut Option<Vec<T>>,
            added: Option<Vec<T>>,
            rows: [usize; 2],
            usual: T,
        ) {
            if all.is_some() || added.is_some() {
                let all = all.get_or_insert_with(|| vec![usual; rows[0]]);
                all.extend(added.unwrap_or_else(|| vec![usual; rows[1]]));
            }
        }
        let rows = [self.inputs.rows, other.inputs.rows];
        join(&mut self.observed.weights, other.observed.weights, rows, 1.0);
        if let Some(weights) = &mut self.observed.weights {
            // Weights are later divided by their mean, which the added rows must not move.
            let (own, added) = weights.split_at_mut(rows[0]);
            let mean = |weights: &[f64]| {
                weights.iter().map(|weight| weight / weights.len() as f64).sum::<f64>()
            };
            let (own_mean, added_mean) = (mean(own), mean(added));
            added.iter_mut().for_each(|weight| *weight = *weight / added_mean * own_mean);
        }
        join(&mut self.observed.censoring, other.observed.censoring, rows, Censoring::None);
        self.observed.targets.extend(other.observed.targets);
        self.inputs.numeric.extend(other.inputs.numeric);
        self.inputs.codes.extend(other.inputs.codes);
        self.inputs.rows += other.inputs.rows;
    }
}
