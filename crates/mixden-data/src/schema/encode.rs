//! Turns the input columns of a chunk into the network's rows.

use std::borrow::Cow;

use super::Schema;
use super::categorical::Categorical;
use super::cells::{Cells, Levels};
use super::date::Date;
use super::input::{Encoding, Input, Slots};
use super::numeric::Numeric;
use crate::Inputs;
use crate::limits::ROW_MEMORY;
use crate::{Frame, Result};

/// Rows filled in together, column by column; few enough to stay in the cache.
const BLOCK_ROWS: usize = 512;

impl Schema {
    /// For each row, the position in [`Self::inputs`] of the first input that lies outside what
    /// training saw: past its range, at a level with no code, or a gap where there was none.
    pub fn outside(&self, frame: &Frame) -> Result<Vec<Option<usize>>> {
        let mut found = vec![None; frame.rows()];
        for (position, input) in self.inputs.iter().enumerate() {
            let mut reader = Reader::new(input, self.cells(frame, &input.name)?)?;
            for (row, first) in found.iter_mut().enumerate() {
                *first = first.or_else(|| reader.is_outside(row).then_some(position));
            }
        }
        Ok(found)
    }

    /// Encodes the given rows of a chunk on to the end of `to`.
    pub(super) fn append_inputs(&self, frame: &Frame, rows: &[u32], to: &mut Inputs) -> Result<()> {
        let readers = self.inputs.iter().map(|i| Reader::new(i, self.cells(frame, &i.name)?));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        let layout = self.layout();
        let (width, code_width) = (layout.numeric, layout.levels.len());
        ROW_MEMORY.reserve(&mut to.numeric, rows.len() * width)?;
        ROW_MEMORY.reserve(&mut to.codes, rows.len() * code_width)?;
        for rows in rows.chunks(BLOCK_ROWS) {
            let first = to.rows;
            to.rows += rows.len();
            to.numeric.resize(to.rows * width, 0.0);
            to.codes.resize(to.rows * code_width, 0);
            for (reader, input) in readers.iter_mut().zip(&self.inputs) {
                for (index, &row) in (first..).zip(rows) {
                    let numeric = &mut to.numeric[index * width..];
                    let codes = &mut to.codes[index * code_width..];
                    reader.write(row as usize, input.slots(), numeric, codes);
                }
            }
        }
        Ok(())
    }
}

/// An input's encoding, with its cells in the kind that it takes.
enum Reader<'a> {
    Numeric(&'a Numeric, Cow<'a, [f64]>),
    Categorical(&'a Categorical, Levels<'a, u32>),
    Date(&'a Date, Cow<'a, [f64]>),
}

impl<'a> Reader<'a> {
    fn new(input: &'a Input, cells: Cells<'a>) -> Result<Self> {
        Ok(match &input.encoding {
            Encoding::Numeric(numeric) => Self::Numeric(numeric, cells.numbers()?),
            Encoding::Categorical(levels) => Self::Categorical(levels, Levels::new(cells.column)),
            Encoding::Date(date) => Self::Date(date, cells.dates()?),
        })
    }

    fn is_outside(&mut self, row: usize) -> bool {
        match self {
            Self::Numeric(numeric, values) => !numeric.covers(values[row]),
            Self::Date(date, times) => !date.trend.covers(times[row]),
            Self::Categorical(encoding, levels) => {
                levels.get(row, |level| encoding.code(level)) == 0
            }
        }
    }

    #[inline]
    fn write(&mut self, row: usize, slots: &Slots, numeric: &mut [f32], codes: &mut [u32]) {
        match self {
            Self::Numeric(encoding, values) => write_number(encoding, values[row], slots, numeric),
            Self::Categorical(encoding, levels) => {
                let code = levels.get(row, |level| encoding.code(level));
                match slots.code {
                    Some(slot) => codes[slot] = code,
                    None => numeric[slots.other.start] = encoding.sign(code),
                }
            }
            Self::Date(Date { trend, cycles }, times) => {
                write_number(trend, times[row].clamp(trend.least, trend.most), slots, numeric);
                let phases = &mut numeric[slots.other.start + usize::from(trend.has_gaps)..];
                for (cycle, pair) in cycles.iter().zip(phases.as_chunks_mut().0) {
                    *pair = cycle.encode(times[row]);
                }
            }
        }
    }
}

#[inline]
fn write_number(encoding: &Numeric, value: f64, slots: &Slots, numeric: &mut [f32]) {
    if let Some(slot) = slots.continuous {
        numeric[slot] = encoding.encode(value);
    }
    if encoding.has_gaps {
        numeric[slots.other.start] = f32::from(value.is_nan());
    }
}
