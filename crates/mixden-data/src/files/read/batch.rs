//! What the reader of every format gives, and its limits.

use crate::error::{Error, Result};
use crate::files::cells::Cells;

/// The most bytes in a cell that a model reads.
pub const CELL_BYTES: usize = 1 << 20;
/// The most bytes in a row of a text file.
pub const ROW_BYTES: usize = 64 << 20;

/// A batch ends early once it holds this much text.
pub(super) const BATCH_BYTES: usize = 32 << 20;

/// Some rows of the columns that were asked for.
pub(crate) struct CellBatch {
    pub rows: usize,
    pub columns: Vec<Cells>,
    /// The rows that begin with a word such as `Total`.
    pub labelled: Vec<usize>,
    /// The share of the file read so far.
    pub fraction: f64,
}

/// One pass over a file.
pub(crate) trait Batches: Send {
    /// Up to `rows` more rows, the same number each time; none at the end of the file.
    fn read(&mut self, rows: usize) -> Result<CellBatch>;
}

/// A library's complaint about a file.
pub(crate) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::BadTable(format!("can't be read: {error}"))
}
