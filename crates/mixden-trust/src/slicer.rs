//! Sorts rows into groups by the levels of a column, or by slices of its range.

use std::collections::{BTreeMap, HashMap};

use mixden::{Column, Frame, Result};
use mixden_data::cells::level::{GAP, level, value_level};
use mixden_data::empirical::spread::Sorted;
use mixden_data::text::rounded;

/// A numeric column with no more values than this has a group for each.
const FEW_VALUES: usize = 10;
/// Rarer levels share a group.
const MOST_LEVELS: usize = 100;
const MISSING: &str = "(missing)";
const OTHER: &str = "(other)";

/// The groups of one column.
pub(crate) struct Slicer {
    pub column: String,
    /// The last two are for other levels and for gaps.
    pub labels: Vec<String>,
    cuts: SliceCuts,
}

pub(crate) enum SliceCuts {
    /// Each slice but the last ends at one of these.
    Edges(Vec<f64>),
    Levels(HashMap<String, usize>),
}

impl Slicer {
    /// Cuts a numeric column into `slices` parts of about equal size.
    pub fn learn(sample: &Frame, name: &str, slices: usize) -> Result<Self> {
        let position = sample.position(name)?;
        let column = &sample.columns()[position];
        let cuts = match column {
            Column::Categorical { .. } => SliceCuts::levels(commonest_levels(column)),
            Column::Numeric(values) | Column::Date(values) => {
                SliceCuts::numbers(column, values, slices)
            }
        };
        Ok(Self::new(&sample.names()[position], cuts))
    }

    pub fn new(column: &str, (mut labels, cuts): (Vec<String>, SliceCuts)) -> Self {
        labels.extend([OTHER.into(), MISSING.into()]);
        Self { column: column.into(), labels, cuts }
    }

    /// Each row's place in [`Self::labels`].
    pub fn assign(&self, frame: &Frame) -> Result<Vec<usize>> {
        let (column, missing) = (frame.column(&self.column)?, self.labels.len() - 1);
        Ok(match &self.cuts {
            SliceCuts::Edges(edges) => {
                let slice = |x: f64| edges.partition_point(|&edge| edge < x);
                let values = frame.times(&self.column)?.into_iter();
                values.map(|x| if x.is_nan() { missing } else { slice(x) }).collect()
            }
            SliceCuts::Levels(places) => {
                let place = |row| match &*level(column, row) {
                    GAP => missing,
                    level => places.get(level).copied().unwrap_or(missing - 1),
                };
                (0..frame.rows()).map(place).collect()
            }
        })
    }
}

impl SliceCuts {
    fn levels(labels: Vec<String>) -> (Vec<String>, Self) {
        let places = labels.iter().cloned().zip(0..).collect();
        (labels, Self::Levels(places))
    }

    fn numbers(column: &Column, values: &[f64], slices: usize) -> (Vec<String>, Self) {
        let sorted = Sorted::of(values.iter().copied());
        let mut distinct = sorted.0.clone();
        distinct.dedup();
        if distinct.len() <= FEW_VALUES {
            return Self::levels(
                distinct.iter().map(|&value| value_level(column, value)).collect(),
            );
        }
        // Just short of each share, since an edge belongs to the slice below it.
        let edge = |k| sorted.quantile((k as f64 - 0.5 / sorted.0.len() as f64) / slices as f64);
        let mut edges = Vec::from_iter((1..slices).map(edge));
        edges.dedup();
        let names = distinct_names(column, &edges);
        let label = |slice: usize| match (slice.checked_sub(1), names.get(slice)) {
            (Some(before), Some(end)) => format!("{} to {end}", names[before]),
            (Some(before), None) => format!("over {}", names[before]),
            (None, Some(end)) => format!("up to {end}"),
            (None, None) => "any value".into(),
        };
        ((0..=edges.len()).map(label).collect(), Self::Edges(edges))
    }
}

/// The edges, with as few digits as tell them apart.
fn distinct_names(column: &Column, edges: &[f64]) -> Vec<String> {
    let rounded = |digits| Vec::from_iter(edges.iter().map(|&edge| rounded(edge, digits)));
    let digits = if matches!(column, Column::Date(_)) { 0..0 } else { 3..12 };
    let short = digits.map(rounded).find(|names| names.windows(2).all(|pair| pair[0] != pair[1]));
    short.unwrap_or_else(|| edges.iter().map(|&edge| value_level(column, edge)).collect())
}

/// In alphabetical order.
fn commonest_levels(column: &Column) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for level in (0..column.len()).map(|row| level(column, row)).filter(|level| level != GAP) {
        *counts.entry(level).or_insert(0) += 1;
    }
    let mut levels = Vec::from_iter(counts);
    levels.sort_by_key(|&(_, count)| -count);
    levels.truncate(MOST_LEVELS);
    levels.sort();
    levels.into_iter().map(|(level, _)| level.into()).collect()
}
