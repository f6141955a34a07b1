//! The readers of each format, which all give batches of cells.

pub(crate) mod delimited;
pub(crate) mod grid;
pub(crate) mod parquet;
pub(crate) mod shared_file;
pub(crate) mod workbook;

use crate::{Error, Result};

use crate::files::Cells;

/// The most bytes in a cell that a model reads.
pub const CELL_BYTES: usize = 1 << 20;
/// The most bytes in a row of a text file.
pub const ROW_BYTES: usize = 64 << 20;

/// Some rows of the columns that were asked for.
pub(crate) struct Batch {
    pub rows: usize,
    pub columns: Vec<Cells>,
    /// The share of the file read so far.
    pub fraction: f64,
}

/// One pass over a file.
pub(crate) trait Batches: Send {
    /// Up to `rows` more rows; none at the end of the file.
    fn read(&mut self, rows: usize) -> Result<Batch>;
}

/// A library's complaint about a file.
pub(crate) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::BadTable(format!("can't be read: {error}"))
}
