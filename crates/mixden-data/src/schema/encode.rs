//! Turns the input columns of a chunk into the network's slots.

use std::borrow::Cow;

use super::categorical::Categorical;
use super::date::Date;
use super::input::{Encoding, Input, Slots};
use super::numeric::Numeric;
use crate::cells::level::PerLevel;
use crate::cells::view::ColumnView;
use crate::error::Result;

/// An input's encoding, with its cells in the kind that it takes.
pub(super) enum InputReader<'a> {
    Numeric(&'a Numeric, Cow<'a, [f64]>),
    Categorical(&'a Categorical, PerLevel<'a, u32>),
    Date(&'a Date, Cow<'a, [f64]>),
}

impl<'a> InputReader<'a> {
    pub fn new(input: &'a Input, cells: ColumnView<'a>) -> Result<Self> {
        Ok(match &input.encoding {
            Encoding::Numeric(numeric) => Self::Numeric(numeric, cells.numbers()?),
            Encoding::Categorical(levels) => Self::Categorical(levels, PerLevel::new(cells.column)),
            Encoding::Date(date) => Self::Date(date, cells.dates()?),
        })
    }

    pub fn is_outside(&mut self, row: usize) -> bool {
        match self {
            Self::Numeric(numeric, values) => !numeric.covers(values[row]),
            Self::Date(date, times) => !date.trend.covers(times[row]),
            Self::Categorical(encoding, levels) => {
                levels.get(row, |level| encoding.code(level)) == 0
            }
        }
    }

    #[inline]
    pub fn write(&mut self, row: usize, slots: &Slots, numeric: &mut [f32], codes: &mut [u32]) {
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
