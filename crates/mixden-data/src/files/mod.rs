//! CSV, Parquet and Excel tables as a [`crate::Source`], and CSV and Parquet output.
//!
//! A [`Table`] is an open file with a header. A [`Selection`] is some of its columns, each with
//! its kind settled, read in chunks as often as needed. A [`Writer`] writes chunks of [`Cells`].

mod cells;
mod convert;
mod options;
mod parse;
mod read;
mod selection;
mod survey;
mod table;
mod totals;
mod write;

pub use cells::{Cells, Texts};
pub use options::{DateOrder, DecimalMark, ReadOptions};
pub use parse::{parse_date, parse_number};
pub use read::{CELL_BYTES, ROW_BYTES};
pub use selection::{Chunk, Selection, Want};
pub use table::Table;
pub use write::{Format, Writer};
