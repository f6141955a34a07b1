//! Tables of counts: one row for each combination of inputs and target, weighted by its cases.
//!
//! Holding out such a row takes every case of it from training, so validation would find nothing
//! worth learning. The rows are therefore repeated, as the cases were before they were counted.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Dataset, Inputs, Observed};

/// A larger table loses little with its held-out rows.
const LARGEST_TABLE: usize = 5_000;
/// About the most rows that are made; past that, each stands for several cases.
const MOST_REPEATS: f64 = 50_000.0;
/// A table of single cases would have about this many pairs of equal rows, so having none is no
/// accident.
const MISSING_PAIRS: f64 = 6.0;

impl Dataset {
    /// The cases, if this is a table of counts.
    pub(crate) fn cases(&self) -> Option<Self> {
        let Self { inputs, observed, .. } = self;
        let weights = observed.weights.as_ref().filter(|_| self.holds_counts())?;
        let each = (weights.iter().sum::<f64>() / MOST_REPEATS).max(1.0);
        let repeats = Vec::from_iter(weights.iter().map(|weight| (weight / each).ceil()));
        let shares = Vec::from_iter(weights.iter().zip(&repeats).map(|(all, count)| all / count));
        let source_rows = repeat(&self.source_rows, &repeats);
        Some(Self {
            inputs: Inputs {
                rows: source_rows.len(),
                numeric: repeat(&inputs.numeric, &repeats),
                codes: repeat(&inputs.codes, &repeats),
            },
            observed: Observed {
                dims: observed.dims,
                targets: repeat(&observed.targets, &repeats),
                weights: Some(repeat(&shares, &repeats)),
                censoring: observed.censoring.as_ref().map(|all| repeat(all, &repeats)),
                ..Observed::default()
            },
            source_rows,
            ..*self
        })
    }

    fn holds_counts(&self) -> bool {
        let (Self { inputs, observed, .. }, rows) = (self, self.inputs.rows);
        let weights = || (0..rows).map(|row| observed.weight(row));
        if rows > LARGEST_TABLE
            || observed.times.is_some()
            || observed.groups.is_some()
            || weights().any(|weight| weight.fract() != 0.0 || weight > f64::from(u32::MAX))
            || weights().all(|weight| weight == observed.weight(0))
        {
            return false;
        }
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
        (expected_pairs >= MISSING_PAIRS || is_grid)
            && Repeats::of((0..rows).map(|row| (x(row), y(row)))).distinct == rows
    }
}

fn row_of<T>(values: &[T], rows: usize, row: usize) -> &[T] {
    let width = values.len() / rows;
    &values[row * width..][..width]
}

fn repeat<T: Copy>(values: &[T], repeats: &[f64]) -> Vec<T> {
    let copies =
        |(row, &count): (usize, &f64)| row_of(values, repeats.len(), row).repeat(count as usize);
    repeats.iter().enumerate().flat_map(copies).collect()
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
