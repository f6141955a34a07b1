//! Rows as delimited text that is safe to open in a spreadsheet.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;

use crate::cells::number::{MARKS, parse_number};
use crate::files::cells::Cells;

/// Rows that one thread formats at a time.
const BLOCK_ROWS: usize = 2048;

pub(super) fn write(out: &mut impl Write, delimiter: u8, columns: &[Cells]) -> io::Result<()> {
    let rows = columns.first().map_or(0, Cells::rows);
    let starts = (0..rows).into_par_iter().step_by(BLOCK_ROWS);
    let blocks =
        starts.map(|start| format(delimiter, columns, start..rows.min(start + BLOCK_ROWS)));
    blocks.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|block| out.write_all(block))
}

fn format(delimiter: u8, columns: &[Cells], rows: Range<usize>) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let mut text = String::new();
    for row in rows {
        for column in columns {
            text.clear();
            column.write_text(row, &mut text).map_err(io::Error::other)?;
            if matches!(column, Cells::Text(_) | Cells::Bytes(_)) && reads_as_formula(&text) {
                text.insert(0, '\'');
            }
            writer.write_field(&text)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

fn reads_as_formula(text: &str) -> bool {
    let text = text.trim();
    let is_number = |mark| parse_number(text, mark).is_some_and(f64::is_finite);
    text.len() > 1 && text.starts_with(['=', '+', '-', '@']) && !MARKS.into_iter().any(is_number)
}
