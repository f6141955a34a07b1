//! What each row says of its target.

use mixden_dist::Censoring;

use crate::column::{pick, pick_rows};

/// The targets, and everything else about each row that isn't an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    /// The number of targets.
    pub dims: usize,
    /// The targets in their own units, row by row; NaN is a gap.
    pub targets: Vec<f64>,
    /// The weight of each of a row's cases.
    pub weights: Option<Vec<f64>>,
    /// How many cases each row stands for.
    pub frequencies: Option<Vec<f64>>,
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

    /// The weight of a row, with all its cases; 1 without a weight or a frequency.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row]) * self.frequency(row)
    }

    /// The cases that a row stands for; 1 without a frequency.
    pub fn frequency(&self, row: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |frequencies| frequencies[row])
    }

    /// Whether a number can be a frequency: whole, and small enough to count exactly.
    pub fn is_frequency(value: f64) -> bool {
        (0.0..=1e15).contains(&value) && value.fract() == 0.0
    }

    /// The censoring of a row; exact without a censoring column.
    pub fn censoring_of(&self, row: usize) -> Censoring {
        self.censoring.as_ref().map_or(Censoring::None, |censoring| censoring[row])
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            times: self.times.as_ref().map(|values| pick(values, rows)),
            groups: self.groups.as_ref().map(|values| pick(values, rows)),
            ..self.outcomes(rows)
        }
    }

    /// The same without times and groups, which rows that are only scored don't have.
    pub fn outcomes(&self, rows: &[usize]) -> Self {
        Self {
            dims: self.dims,
            targets: pick_rows(&self.targets, self.dims, rows),
            weights: self.weights.as_ref().map(|values| pick(values, rows)),
            frequencies: self.frequencies.as_ref().map(|values| pick(values, rows)),
            censoring: self.censoring.as_ref().map(|values| pick(values, rows)),
            times: None,
            groups: None,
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
