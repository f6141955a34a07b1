//! Some columns of a table, with their kinds settled, read in chunks.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::cells::Cells;
use super::convert::Conversion;
use super::read::batch::CellBatch;
use super::read::content::Content;
use super::totals::Totals;
use crate::cells::evidence::Want;
use crate::cells::kind::Kind;
use crate::column::Column;
use crate::error::Result;
use crate::frame::{Frame, Source};

/// A chunk holds about this many cells, which keeps it in the processor's cache.
const CHUNK_CELLS: usize = 1 << 18;
const LEAST_CHUNK_ROWS: usize = 256;

/// Some rows of a [`Selection`].
pub struct Chunk {
    /// The selected columns.
    pub frame: Frame,
    /// The kept columns, as the file holds them.
    pub kept: Vec<Cells>,
    /// The share of the file read so far.
    pub fraction: f64,
}

/// Columns of a [`Table`](super::Table). The others are never parsed, so nothing in them can be an error.
pub struct Selection<'a> {
    table: &'a Content,
    label: &'a str,
    conversions: Vec<Conversion>,
    /// The converted columns, and then the kept ones.
    positions: Vec<usize>,
    blanks: Vec<String>,
    chunk_rows: usize,
    /// Whether a row of empty cells counts as a row.
    has_every_row: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn new(
        table: &'a Content,
        label: &'a str,
        conversions: Vec<Conversion>,
        positions: Vec<usize>,
    ) -> Self {
        let chunk_rows = (CHUNK_CELLS / positions.len().max(1)).max(LEAST_CHUNK_ROWS);
        Self {
            table,
            label,
            conversions,
            positions,
            blanks: Vec::new(),
            chunk_rows,
            has_every_row: false,
        }
    }

    /// Also passes on the columns at these positions, unparsed, as [`Chunk::kept`], and rows of
    /// empty cells too, so that an output lines up with the table.
    pub fn keeping(mut self, positions: &[usize]) -> Result<Self> {
        self.table.check_unique(positions).map_err(|error| error.in_file(self.label))?;
        self.positions.extend(positions);
        self.has_every_row = true;
        Ok(self)
    }

    /// Adds columns of gaps, to stand in for columns that must be named but never read.
    pub fn with_blanks(self, blanks: Vec<String>) -> Self {
        Self { blanks, ..self }
    }

    /// The name and the settled kind of each selected column.
    pub fn kinds(&self) -> impl Iterator<Item = (&str, Want)> {
        self.conversions.iter().map(|Conversion { name, kind, .. }| match kind {
            Kind::Number(_) | Kind::Boolean => (name.as_str(), Want::Number),
            Kind::Date(..) => (name.as_str(), Want::Date),
            Kind::Text => (name.as_str(), Want::Text),
        })
    }

    /// Puts no more than `rows` rows in a chunk.
    pub fn in_chunks_of(self, rows: usize) -> Self {
        Self { chunk_rows: rows.clamp(1, self.chunk_rows), ..self }
    }

    /// Passes each chunk to `visit`, until it breaks. A table with no rows has one empty chunk.
    ///
    /// The next chunk is read meanwhile, on the current rayon pool.
    pub fn visit(&self, visit: impl FnMut(Chunk) -> Result<ControlFlow<()>>) -> Result<()> {
        self.visit_chunks(visit).map_err(|error| error.in_file(self.label))
    }

    fn visit_chunks(&self, mut visit: impl FnMut(Chunk) -> Result<ControlFlow<()>>) -> Result<()> {
        let mut batches = self.table.batches(&self.positions, self.has_every_row)?;
        let mut batch = batches.read(self.chunk_rows)?;
        let (mut first_row, mut totals) = (0, Totals::default());
        loop {
            let (rows, mut next) = (batch.rows, None);
            let flow = rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = Some(batches.read(self.chunk_rows)));
                let labelled = std::mem::take(&mut batch.labelled);
                let chunk = self.convert(batch, first_row)?;
                if !self.table.is_typed() {
                    totals.add(&chunk.frame, &labelled)?;
                }
                visit(chunk)
            })?;
            first_row += rows;
            match next.filter(|_| flow.is_continue()).transpose()? {
                Some(next) if next.rows > 0 => batch = next,
                Some(_) => return totals.check(),
                None => return Ok(()),
            }
        }
    }

    fn convert(&self, mut batch: CellBatch, first_row: usize) -> Result<Chunk> {
        let kept = batch.columns.split_off(self.conversions.len());
        let converted = self.conversions.par_iter().zip(&batch.columns);
        let converted =
            converted.map(|(how, cells)| Ok((&*how.name, how.apply(cells, first_row)?)));
        // Collected in order first, so that the error doesn't depend on which thread was quicker.
        let mut columns = converted.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let blank = || Column::Numeric(vec![f64::NAN; batch.rows]);
        columns.extend(self.blanks.iter().map(|name| (name.as_str(), blank())));
        if columns.is_empty() {
            // A frame counts its rows by its columns, and a model may have no inputs.
            columns.push(("", blank()));
        }
        let declared =
            self.conversions.iter().filter_map(|it| Some((it.declared?, it.name.clone())));
        let declared = declared.map(|(declared, name)| (name, declared));
        let frame = Frame::new(columns)?.starting_at(first_row).declaring(declared.collect());
        Ok(Chunk { frame, kept, fraction: batch.fraction })
    }
}

impl Source for Selection<'_> {
    fn scan(&self, visit: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        self.visit(|chunk| visit(&chunk.frame).map(ControlFlow::Continue))
    }
}
