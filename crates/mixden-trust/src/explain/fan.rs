//! The predictions and outcomes along one input, for a fan chart.

use mixden::{Column, Error, Frame, Model, Result, Source};
use mixden_data::Observed;
use mixden_data::empirical::spread::Sorted;
use serde::Serialize;

use crate::in_memory;
use crate::slicer::Slicer;

/// The rows that a fan is made from.
pub(crate) const FAN_ROWS: usize = 2000;
/// The draws of all those rows together.
const DRAWS: usize = 100_000;
const SLICE_ROWS: usize = 25;
const MOST_SLICES: usize = 24;
const MOST_LEVELS: usize = 8;

/// For each slice of an input, the quantiles of its rows' predictions pooled together. If the
/// model is right, the outcomes in a slice follow them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fan {
    /// The input.
    pub input: String,
    /// The target.
    pub target: String,
    /// Whether positions are seconds since 1970.
    pub is_date: bool,
    /// The commonest levels of a categorical input, whose positions are 0, 1, …
    pub levels: Vec<String>,
    /// Each slice's median input.
    pub positions: Vec<f64>,
    /// Each slice's quantiles at 0.05, 0.25, 0.5, 0.75 and 0.95.
    pub quantiles: Vec<[f64; 5]>,
    /// The position and the outcome of each row that isn't censored.
    pub points: Vec<[f64; 2]>,
}

/// The fan of the target numbered `target` along a column, from up to 2,000 rows of a table.
pub fn fan(model: &Model, source: &dyn Source, input: &str, target: usize) -> Result<Fan> {
    let sample = in_memory::sample(model, source, FAN_ROWS, 0)?;
    RowDraws::new(model, &sample.frame)?.fan(input, target)
}

/// The rows in each slice of an input, or at each of its commonest levels, for a chart.
pub(crate) struct InputSlices<'a> {
    pub name: String,
    pub is_date: bool,
    /// Every row's, unless the input is categorical.
    pub values: Option<&'a Vec<f64>>,
    /// Each one's label and rows. None is empty.
    pub groups: Vec<(String, Vec<usize>)>,
}

impl<'a> InputSlices<'a> {
    pub fn of(frame: &'a Frame, input: &str, slices: usize) -> Result<Self> {
        let (slicer, column) = (Slicer::learn(frame, input, slices)?, frame.column(input)?);
        let mut groups =
            Vec::from_iter(slicer.labels.iter().map(|label| (label.clone(), Vec::new())));
        for (row, group) in slicer.assign(frame)?.into_iter().enumerate() {
            groups[group].1.push(row);
        }
        let values = match column {
            Column::Numeric(values) | Column::Date(values) => Some(values),
            Column::Categorical { .. } => None,
        };
        for (_, rows) in &mut groups {
            rows.retain(|&row| values.is_none_or(|values| values[row].is_finite()));
        }
        groups.retain(|(_, rows)| !rows.is_empty());
        if values.is_none() {
            groups.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
            groups.truncate(MOST_LEVELS);
            groups.sort();
        }
        Ok(Self { name: slicer.column, is_date: matches!(column, Column::Date(_)), values, groups })
    }
}

/// Rows that all have a target, with draws from each one's prediction.
pub(crate) struct RowDraws<'a> {
    frame: &'a Frame,
    targets: &'a [String],
    observed: Observed,
    /// For each row: draws × targets.
    draws: Vec<Vec<f64>>,
}

impl<'a> RowDraws<'a> {
    pub fn new(model: &'a Model, frame: &'a Frame) -> Result<Self> {
        let (count, mut draws) = (DRAWS.div_ceil(frame.rows()), Vec::new());
        model.scan_batches(frame, &mut |batch| {
            for row in 0..batch.rows.len() {
                draws.push(batch.predicted.select(&[row])?.sample(count, 0, draws.len() as u64)?);
            }
            Ok(())
        })?;
        let (targets, observed) =
            (&model.schema().roles().targets, model.schema().observed(frame)?);
        Ok(Self { frame, targets, observed, draws })
    }

    pub fn fan(&self, input: &str, target: usize) -> Result<Fan> {
        let dims = self.targets.len();
        if target >= dims {
            return Err(Error::from(mixden::dist::Error::TargetOutOfRange { target, dims }));
        }
        let slices = (self.frame.rows() / SLICE_ROWS).clamp(3, MOST_SLICES);
        let InputSlices { name, is_date, values, groups } =
            InputSlices::of(self.frame, input, slices)?;
        let mut fan =
            Fan { input: name, target: self.targets[target].clone(), is_date, ..Fan::default() };
        for (place, (label, rows)) in groups.into_iter().enumerate() {
            let position = |row: usize| values.map_or(place as f64, |values| values[row]);
            let draws = |&row: &usize| self.draws[row].iter().skip(target).step_by(dims).copied();
            fan.levels.extend(values.is_none().then_some(label));
            fan.positions.extend(quantiles(rows.iter().map(|&row| position(row)), [0.5]));
            fan.quantiles
                .push(quantiles(rows.iter().flat_map(draws), [0.05, 0.25, 0.5, 0.75, 0.95]));
            let exact =
                rows.iter().filter(|&&row| self.observed.censoring_of(row) == Default::default());
            fan.points.extend(exact.map(|&row| [position(row), self.observed.target(row)[target]]));
        }
        Ok(fan)
    }
}

/// Quantiles of the finite values; 0 if there are none.
pub(crate) fn quantiles<const N: usize>(
    values: impl Iterator<Item = f64>,
    levels: [f64; N],
) -> [f64; N] {
    let sorted = Sorted::of(values.filter(|value| value.is_finite()));
    // Levels run from the middle of the least value's share to the middle of the greatest's.
    let count = sorted.0.len() as f64;
    let at = |level: f64| sorted.quantile((0.5 + level * (count - 1.0)) / count);
    levels.map(|level| if count > 0.0 { at(level) } else { 0.0 })
}
