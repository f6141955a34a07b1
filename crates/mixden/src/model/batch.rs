//! The rows of a table that can be scored, with their predictions, a batch at a time.

use mixden_data::{Error, Frame, Observed, Result, Source};
use mixden_dist::{Distribution, watch::WorkStage};

use crate::model::fitted::Model;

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
        let (used, without_target) = self.scan_any(source, visit)?;
        if used == 0 { Err(Error::no_usable_rows()) } else { Ok(without_target) }
    }

    /// Returns how many rows were visited, and how many have no target.
    pub(super) fn scan_any(
        &self,
        source: &dyn Source,
        visit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<(usize, usize)> {
        let (mut used, mut without_target) = (0, 0);
        let stage = WorkStage::begin("scoring", source.known_rows().unwrap_or(usize::MAX));
        source.scan(&mut |frame| {
            let observed = self.schema.observed(frame)?;
            without_target += (0..frame.rows()).filter(|&row| !observed.has_target(row)).count();
            let usable = observed.usable_rows();
            stage.advance(frame.rows() - usable.len());
            let inputs = self.schema.encode_rows(frame, &usable)?;
            for (first, rows) in
                (0..).step_by(self.chunk_rows()).zip(usable.chunks(self.chunk_rows()))
            {
                let predicted = self
                    .predict_encoded(&inputs.select(&Vec::from_iter(first..first + rows.len())))?;
                visit(Batch { frame, rows, observed: observed.select(rows), predicted })?;
                used += rows.len();
                stage.advance(rows.len());
            }
            Ok(())
        })?;
        Ok((used, without_target))
    }
}
