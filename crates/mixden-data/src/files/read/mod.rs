//! The readers of each format, which all give batches of cells.

pub(super) mod batch;
pub(super) mod content;
mod delimited;
mod grid;
mod parquet;
pub(super) mod shared_file;
mod workbook;
