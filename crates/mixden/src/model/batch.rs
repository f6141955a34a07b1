//! The rows of a table that can be scored, with their predictions, a batch at a time.

use mixden_dist::{Censoring, Distribution};

use super::Model;
use crate::{Error, Frame, Inputs, Observed, Result, Source};

/// Some rows that have a target and some weight.
pub struct Batch<'a> {
    /// The chunk of the table that holds them.
    pub frame: &'a Frame,
    /// Their positions in that chunk.
    pub rows: &'a [usize],
    /// Their targets, weights and censoring.
    pub observed: Observed,
    /// What the model predicts for them.
    pub predicted: Distribution,
}

impl Batch<'_> {
    /// The place in the table, counted from 1, of this batch's row `index`.
    pub fn row_number(&self, index: usize) -> usize {
        self.frame.first_row() + self.rows[index] + 1
    }
}

impl Model {
    /// Passes every row that has a target and some weight to `visit`, in order and in constant
    /// memory. Returns how many rows have no target.
    pub fn scan_batches(
        &self,
        source: &dyn Source,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<usize> {
        let (mut used, mut without_target) = (0, 0);
        source.scan(&mut |frame| {
            let (observed, inputs) = (self.schema.observed(frame)?, self.schema.encode(frame)?);
            without_target += (0..frame.rows()).filter(|&row| !observed.has_target(row)).count();
            for rows in observed.usable_rows().chunks(self.chunk_rows()) {
                let predicted = self.predict_encoded(&inputs.select(rows))?;
                visit(Batch { frame, rows, observed: observed.select(rows), predicted })?;
                used += rows.len();
            }
            Ok(())
        })?;
        if used == 0 { Err(Error::no_usable_rows()) } else { Ok(without_target) }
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
    pub(crate) fn has_clusters(&self) -> bool {
        self.times.is_some() || self.groups.is_some()
    }

    /// The rows whose target is only a limit.
    pub fn censored_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.rows()).filter(|&row| self.censoring_of(row) != Censoring::None)
    }
}
