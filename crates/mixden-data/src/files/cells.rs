//! One chunk of one column, as a file holds it.

use std::fmt::Write;

use jiff::{Timestamp, tz::Offset};

use crate::cells::level::hexadecimal;
use crate::column::pick;

const NANOS: i128 = 1_000_000_000;

/// The cells of a column in a chunk. `None` is a cell that the file marks as empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// Text.
    Text(Texts),
    /// Bytes, which may or may not be text.
    Bytes(Vec<Option<Vec<u8>>>),
    /// Floating-point numbers.
    Numbers(Vec<Option<f64>>),
    /// Whole numbers.
    Integers(Vec<Option<i64>>),
    /// Whole numbers that may be too large for [`Cells::Integers`].
    Unsigned(Vec<Option<u64>>),
    /// Exact decimal numbers.
    Decimals {
        /// Each number, times ten to the power of `scale`.
        digits: Vec<Option<i128>>,
        /// The most digits in a number.
        precision: i32,
        /// The digits after the point.
        scale: i32,
    },
    /// True or false.
    Booleans(Vec<Option<bool>>),
    /// Days since 1970.
    Days(Vec<Option<i32>>),
    /// Dates with times.
    Times {
        /// Microseconds or nanoseconds since 1970.
        ticks: Vec<Option<i64>>,
        /// Whether they are nanoseconds.
        in_nanos: bool,
        /// Whether these are instants, rather than readings of some local clock.
        utc: bool,
    },
}

impl Cells {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Text(texts) => texts.ends.len(),
            Self::Bytes(values) => values.len(),
            Self::Numbers(values) => values.len(),
            Self::Integers(values) | Self::Times { ticks: values, .. } => values.len(),
            Self::Decimals { digits, .. } => digits.len(),
            Self::Unsigned(values) => values.len(),
            Self::Booleans(values) => values.len(),
            Self::Days(values) => values.len(),
        }
    }

    /// Appends a cell's text to `out`. Numbers take the shortest form that reads back exactly.
    pub(crate) fn write_text(&self, row: usize, out: &mut String) -> std::fmt::Result {
        let civil = |nanos: i128| {
            let seconds = i64::try_from(nanos.div_euclid(NANOS)).unwrap_or(i64::MAX);
            let instant = Timestamp::new(seconds, nanos.rem_euclid(NANOS) as i32);
            instant.map(|instant| Offset::UTC.to_datetime(instant))
        };
        let written = match self {
            Self::Text(texts) => texts.get(row).map(|text| out.write_str(text)),
            Self::Bytes(values) => values[row].as_ref().map(|bytes| match str::from_utf8(bytes) {
                Ok(text) if !text.contains('\0') => out.write_str(text),
                _ => out.write_str(&hexadecimal(bytes)),
            }),
            Self::Numbers(values) => values[row].map(|value| {
                let mut digits = ryu::Buffer::new();
                let text = digits.format(value);
                out.write_str(text.strip_suffix(".0").unwrap_or(text))
            }),
            Self::Integers(values) => values[row].map(|value| write!(out, "{value}")),
            Self::Unsigned(values) => values[row].map(|value| write!(out, "{value}")),
            Self::Booleans(values) => values[row].map(|value| write!(out, "{value}")),
            Self::Days(days) => {
                days[row].map(|day| match civil(i128::from(day) * 86_400 * NANOS) {
                    Ok(time) => write!(out, "{}", time.date()),
                    Err(_) => write!(out, "{day} days from 1970"),
                })
            }
            Self::Decimals { digits, scale, .. } => digits[row].map(|digits| {
                let (sign, scale) = (if digits < 0 { "-" } else { "" }, *scale as usize);
                let text = format!("{:0>1$}", digits.unsigned_abs(), scale + 1);
                let (whole, fraction) = text.split_at(text.len() - scale);
                write!(out, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
            }),
            Self::Times { ticks, in_nanos, utc } => ticks[row].map(|ticks| {
                match civil(i128::from(ticks) * if *in_nanos { 1 } else { 1000 }) {
                    Ok(time) => write!(out, "{time}{}", if *utc { "Z" } else { "" }),
                    Err(_) => write!(out, "{ticks} microseconds from 1970"),
                }
            }),
        };
        written.unwrap_or(Ok(()))
    }

    /// A cell's text; empty for an empty cell.
    pub fn text(&self, row: usize) -> String {
        let mut text = String::new();
        self.write_text(row, &mut text).expect("a String takes any text");
        text
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Text(texts) => Self::Text(rows.iter().map(|&row| texts.get(row)).collect()),
            Self::Bytes(values) => {
                Self::Bytes(rows.iter().map(|&row| values[row].clone()).collect())
            }
            Self::Numbers(values) => Self::Numbers(pick(values, rows)),
            Self::Integers(values) => Self::Integers(pick(values, rows)),
            Self::Unsigned(values) => Self::Unsigned(pick(values, rows)),
            Self::Booleans(values) => Self::Booleans(pick(values, rows)),
            Self::Days(values) => Self::Days(pick(values, rows)),
            &Self::Decimals { ref digits, precision, scale } => {
                Self::Decimals { digits: pick(digits, rows), precision, scale }
            }
            &Self::Times { ref ticks, in_nanos, utc } => {
                Self::Times { ticks: pick(ticks, rows), in_nanos, utc }
            }
        }
    }
}

impl From<Vec<f64>> for Cells {
    fn from(values: Vec<f64>) -> Self {
        Self::Numbers(values.into_iter().map(Some).collect())
    }
}

/// Many short texts in one buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts {
    buffer: String,
    ends: Vec<usize>,
    present: Vec<bool>,
}

impl Texts {
    /// Adds a cell.
    pub fn push(&mut self, text: Option<&str>) {
        self.buffer.push_str(text.unwrap_or_default());
        self.ends.push(self.buffer.len());
        self.present.push(text.is_some());
    }

    /// One cell.
    pub fn get(&self, row: usize) -> Option<&str> {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.present[row].then(|| &self.buffer[start..self.ends[row]])
    }

    /// Every cell, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        (0..self.ends.len()).map(|row| self.get(row))
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Texts {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(cell.as_ref().map(AsRef::as_ref)));
        texts
    }
}
