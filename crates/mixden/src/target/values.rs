//! The recorded values of one target, sorted for counting.

use std::iter::repeat;

use mixden_data::Observed;
use mixden_data::empirical::spread::Bulk;
use mixden_dist::{Censoring, Truncation};

/// Evenly spaced values from which the median and the reach are taken.
const BULK_VALUES: usize = 65_536;

/// One target's values. Every row counts once, whatever its weight: a value that is there has to
/// be possible, and evidence grows with rows.
pub(super) struct TargetValues {
    /// The uncensored values, ascending.
    pub sorted: Vec<f64>,
    /// The least and greatest right-censored values and ends of intervals.
    pub right: Option<(f64, f64)>,
    /// The least and greatest left-censored values.
    pub left: Option<(f64, f64)>,
    /// The width of the narrowest interval; infinite without any.
    pub narrowest: f64,
    /// Where the uncensored values lie; `None` unless some differ.
    pub bulk: Option<Bulk>,
    /// The lower and the upper truncation limit, where every training row has the same.
    pub shared_limits: [Option<f64>; 2],
}

impl TargetValues {
    pub fn of(tables: &[&Observed], target: usize) -> Self {
        let mut sorted = Vec::with_capacity(tables.iter().map(|table| table.rows()).sum());
        let (mut right, mut left, mut narrowest) = (None, None, f64::INFINITY);
        let widen = |range: Option<(f64, f64)>, y: f64| {
            Some(range.map_or((y, y), |(least, most)| (y.min(least), y.max(most))))
        };
        for (observed, row) in tables.iter().flat_map(|it| repeat(it).zip(0..it.rows())) {
            // Adding 0 turns −0 into 0.
            let y = observed.target(row)[target] + 0.0;
            match observed.censoring_of(row) {
                Censoring::None => sorted.push(y),
                Censoring::Right => right = widen(right, y),
                Censoring::Until(end) => {
                    (right, narrowest) = (widen(widen(right, y), end), narrowest.min(end - y));
                }
                Censoring::Left => left = widen(left, y),
            }
        }
        sorted.sort_unstable_by(f64::total_cmp);
        let bulk = (sorted.first() != sorted.last()).then(|| {
            let count = sorted.len().min(BULK_VALUES);
            let even = (0..count).map(|index| sorted[index * (sorted.len() - 1) / (count - 1)]);
            Bulk::of(&even.map(|y| (y, 1.0)).collect::<Vec<_>>())
        });
        let limits = (0..tables[0].rows()).map(|row| tables[0].observation(row).truncation);
        let shared = |side: fn(Truncation) -> f64| {
            let first = limits.clone().map(side).next().filter(|limit| limit.is_finite())?;
            limits.clone().all(|it| side(it) == first).then_some(first)
        };
        let shared_limits = [shared(|it| it.below), shared(|it| it.above)];
        Self { sorted, right, left, narrowest, bulk, shared_limits }
    }

    /// The least and greatest uncensored values.
    pub fn range(&self) -> Option<(f64, f64)> {
        self.sorted.first().copied().zip(self.sorted.last().copied())
    }

    /// How many uncensored values lie from `least` to `most`, both included.
    pub fn count(&self, least: f64, most: f64) -> usize {
        let before = self.sorted.partition_point(|&y| y < least);
        self.sorted[before..].partition_point(|&y| y <= most)
    }

    /// A count as a share of the uncensored values.
    pub fn share(&self, count: usize) -> f64 {
        count as f64 / self.sorted.len().max(1) as f64
    }

    /// Each distinct uncensored value with its count, ascending.
    pub fn distinct(&self) -> impl DoubleEndedIterator<Item = (f64, usize)> {
        self.sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()))
    }
}
