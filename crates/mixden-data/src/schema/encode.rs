//! Turns the input columns of a chunk into the network's slots.

use std::borrow::Cow;

use super::categorical::Categorical;
use super::date::Date;
use super::input::{Encoding, Input, Slots};
use super::numeric::Numeric;
use crate::cells::evidence::Want;
use crate::cells::level::PerLevel;
use crate::cells::view::ColumnView;
use crate::column::Column;
use crate::error::Result;

/// An input's encoding, with its cells in the kind that it takes.
pub(super) enum InputReader<'a> {
    Numeric(&'a Numeric, Cow<'a, [f64]>),
    Categorical(&'a Categorical, ColumnView<'a>, PerLevel<'a, u32>),
    Date(&'a Date, Cow<'a, [f64]>),
}

impl<'a> InputReader<'a> {
    pub fn new(input: &'a Input, cells: ColumnView<'a>) -> Result<Self> {
        Ok(match &input.encoding {
            Encoding::Numeric(numeric) => {
                Self::Numeric(numeric, cells.values(Want::Number, input.spelling())?)
            }
            Encoding::Categorical(levels) => {
                Self::Categorical(levels, cells, PerLevel::new(cells.column))
            }
            Encoding::Date(date) => Self::Date(date, cells.values(Want::Date, input.spelling())?),
        })
    }

    pub fn is_outside(&mut self, row: usize) -> bool {
        match self {
            Self::Numeric(numeric, values) => !numeric.covers(values[row]),
            Self::Date(date, times) => !date.trend.covers(times[row]),
            Self::Categorical(encoding, cells, known) => {
                known.get_with(row, || code(encoding, cells, row)) == 0
            }
        }
    }

    #[inline]
    pub fn write(&mut self, row: usize, slots: &Slots, numeric: &mut [f32], codes: &mut [u32]) {
        match self {
            Self::Numeric(encoding, values) => write_number(encoding, values[row], slots, numeric),
            Self::Categorical(encoding, cells, known) => {
                let code = known.get_with(row, || code(encoding, cells, row));
                match slots.code {
                    Some(slot) => codes[slot] = code,
                    None => numeric[slots.other.start] = encoding.sign(code),
                }
            }
            Self::Date(Date { trend, cycles, .. }, times) => {
                write_number(trend, times[row], slots, numeric);
                let phases = &mut numeric[slots.other.start + trend.flags()..];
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
    // The slots start at 0.
    if !value.is_finite() {
        for (slot, is_in) in slots.other.clone().zip(encoding.states(value)) {
            numeric[slot] = f32::from(is_in);
        }
    }
}

pub(super) fn code(encoding: &Categorical, cells: &ColumnView, row: usize) -> u32 {
    encoding.code(&cells.text(row), matches!(cells.column, Column::Numeric(_)))
}
