//! Files of tables as a [`crate::Source`], and CSV and Parquet output.
//!
//! A [`Table`] is an open file with a header. A [`Selection`] is some of its columns, each with
//! its kind settled, read in chunks as often as needed. A [`Writer`] writes chunks of [`Cells`].

mod arrow;
mod cells;
mod convert;
mod options;
mod read;
mod selection;
mod survey;
mod table;
mod totals;
mod write;

pub use crate::cells::date::DateOrder;
pub use crate::cells::evidence::Want;
pub use crate::cells::number::DecimalMark;
pub use arrow::ArrowColumns;
pub use cells::{Cells, Texts};
pub use options::{HashRows, ReadOptions};
pub use read::batch::{CELL_BYTES, ROW_BYTES};
pub use selection::{Chunk, Selection};
pub use table::Table;
pub use write::{Format, Writer};
