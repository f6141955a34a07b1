//! Tables of counts: one row for each combination of inputs and target, weighted by its cases.
//!
//! Holding out such a row takes every case of it from training, so validation would find nothing
//! worth learning. The rows are therefore repeated, as the cases were before they were counted.

use std::collections::HashMap;
use std::hash::Hash;
use std::iter::repeat_n;

use super::dataset::Dataset;
use super::observed::Observed;
use crate::error::Result;
use crate::frame::{Frame, Source};
use crate::schema::Schema;
use crate::schema::categorical::LEAST_ROWS;

/// A larger table loses little with its held-out rows.
const LARGEST_TABLE: usize = 5_000;
/// About the most rows that are made; past that, each stands for several cases.
const MOST_REPEATS: f64 = 50_000.0;
/// A table of single cases would have about this many pairs of equal rows, so having none is no
/// accident.
const MISSING_PAIRS: f64 = 6.0;
/// Real counts in a grid with empty cells would include some below this. Otherwise they are sums of
/// survey weights, or small cells were withheld.
const SMALL_COUNT: f64 = 4.0;
/// A grid that is this full has no cells to speak of that are empty by chance.
const FULL_GRID: f64 = 0.9;

/// What the weights of a table of counts were taken for.
#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    /// Numbers of cases.
    Cases,
    /// Sums of the weights of an unknown number of cases.
    Lumps,
}

impl Observed {
    /// Reads the weights as counts: the row of each case, and what it observed. `None` unless the
    /// weights are whole. Past some tens of thousands, each result stands for several cases.
    pub fn cases(&self) -> Option<(Vec<usize>, Self)> {
        self.whole_weights().map(|weights| self.parted(weights, 1.0))
    }

    /// The weights, if all are whole.
    pub fn whole_weights(&self) -> Option<&[f64]> {
        let is_count = |weight: &f64| weight.fract() == 0.0 && *weight <= f64::from(u32::MAX);
        self.weights.as_deref().filter(|weights| weights.iter().all(is_count))
    }

    /// Parts each row into copies that weigh about `unit`.
    fn parted(&self, weights: &[f64], unit: f64) -> (Vec<usize>, Self) {
        let each = (weights.iter().sum::<f64>() / MOST_REPEATS).max(unit);
        let repeats = |row: usize| (weights[row] / each).round().max(weights[row].min(1.0));
        let rows = (0..self.rows()).flat_map(|row| repeat_n(row, repeats(row) as usize));
        let rows = Vec::from_iter(rows);
        let shares = rows.iter().map(|&row| weights[row] / repeats(row)).collect();
        let parts = Self { weights: Some(shares), ..self.select(&rows) };
        (rows, parts)
    }

    /// Whether the size, the roles and the weights are those of a table of counts.
    pub fn may_be_counts(&self) -> bool {
        self.rows() <= LARGEST_TABLE
            && !self.has_clusters()
            && self.whole_weights().is_some_and(|all| all.iter().any(|&weight| weight != all[0]))
    }
}

/// The cases' values in increasing order, given each row's; evenly spaced ones if they are many.
pub fn of_cases(values: &[f64], counts: &[f64]) -> Vec<f64> {
    let mut rows = Vec::from_iter(values.iter().zip(counts));
    rows.sort_by(|a, b| a.0.total_cmp(b.0));
    let each = (counts.iter().sum::<f64>() / MOST_REPEATS.max(rows.len() as f64)).max(1.0);
    let (mut cases, mut so_far) = (Vec::new(), 0.0);
    for (&value, count) in rows {
        so_far += count;
        cases.resize((so_far / each).round() as usize, value);
    }
    cases
}

impl Dataset {
    /// The cases, if this is a table of counts.
    pub fn cases(&self) -> Option<(Self, Counted)> {
        let weights = self.observed.whole_weights().filter(|_| self.observed.may_be_counts())?;
        let fill = self.grid_fill()?;
        let mut sorted = weights.to_vec();
        sorted.sort_by(f64::total_cmp);
        // Copies of one respondent on both sides of a split would reward learning by heart.
        let (counted, unit) = match fill < FULL_GRID && sorted[0] >= SMALL_COUNT {
            true => (Counted::Lumps, sorted[sorted.len() / 4]),
            false => (Counted::Cases, 1.0),
        };
        let (rows, observed) = self.observed.parted(weights, unit);
        let source_rows = rows.iter().map(|&row| self.source_rows[row]).collect();
        Some((Self { inputs: self.inputs.select(&rows), observed, source_rows, ..*self }, counted))
    }

    /// The share of the combinations of inputs and target that occur, if each was counted once.
    fn grid_fill(&self) -> Option<f64> {
        let (Self { inputs, observed, .. }, rows) = (self, self.inputs.rows);
        let x = |row| {
            let numbers = row_of(&inputs.numeric, rows, row).iter().map(|value| value.to_bits());
            Vec::from_iter(numbers.chain(row_of(&inputs.codes, rows, row).iter().copied()))
        };
        let y = |row| {
            let values = observed.target(row).iter().map(|value| value.to_bits());
            (Vec::from_iter(values), observed.censoring_of(row))
        };
        let (xs, ys) = (Repeats::of((0..rows).map(x)), Repeats::of((0..rows).map(y)));
        let expected_pairs = xs.pairs * ys.pairs / (rows * (rows - 1) / 2) as f64;
        // A small table shows few pairs, but fills most of its grid.
        let is_grid =
            3 * xs.distinct.max(ys.distinct) <= 2 * rows && xs.distinct * ys.distinct <= 2 * rows;
        let is_counted = (expected_pairs >= MISSING_PAIRS || is_grid)
            && Repeats::of((0..rows).map(|row| (x(row), y(row)))).distinct == rows;
        is_counted.then(|| rows as f64 / (xs.distinct * ys.distinct) as f64)
    }
}

/// A table with each row repeated by its weight, but only until its levels aren't rare.
#[allow(missing_docs)]
pub struct Thickened<'a> {
    pub source: &'a dyn Source,
    pub schema: &'a Schema,
}

impl Source for Thickened<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        self.source.scan(&mut |frame| {
            let observed = self.schema.observed(frame)?;
            let copies =
                |row| repeat_n(row, (observed.weight(row) as u64).min(LEAST_ROWS) as usize);
            visit(&frame.select(&Vec::from_iter((0..frame.rows()).flat_map(copies))))
        })
    }
}

fn row_of<T>(values: &[T], rows: usize, row: usize) -> &[T] {
    let width = values.len() / rows;
    &values[row * width..][..width]
}

struct Repeats {
    distinct: usize,
    /// Pairs of equal items.
    pairs: f64,
}

impl Repeats {
    fn of<T: Eq + Hash>(items: impl Iterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        items.for_each(|item| *counts.entry(item).or_insert(0.0) += 1.0);
        let pairs = counts.values().map(|count| count * (count - 1.0) / 2.0).sum();
        Self { distinct: counts.len(), pairs }
    }
}
