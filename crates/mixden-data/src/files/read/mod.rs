//! The readers of each format, which all give batches of cells.

pub(super) mod batch;
pub(super) mod content;
mod delimited;
mod folder;
mod grid;
mod header;
mod json_lines;
mod records;
mod shared_file;
mod signature;
mod typed;
mod workbook;
