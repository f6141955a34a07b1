//! Reads a column as the kind that is wanted of it, whichever kind it arrived as.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::{Timestamp, civil};

pub(super) use crate::cells::level::{GAP, level};
pub use crate::text::show_date;
use crate::{Column, Error, Frame, Result};

/// How much of a cell an error quotes.
const CHARACTERS_QUOTED: usize = 40;

/// One column of a chunk, with what is needed to name its cells.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub name: &'a str,
    pub column: &'a Column,
    pub first_row: usize,
}

impl<'a> Cells<'a> {
    pub fn new(frame: &'a Frame, position: usize) -> Self {
        let (name, column) = (&frame.names()[position], &frame.columns()[position]);
        Self { name, column, first_row: frame.first_row() }
    }

    pub fn error(&self, row: usize, problem: impl Into<String>) -> Error {
        Error::cell(self.first_row + row, self.name, problem)
    }

    pub fn numbers(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) => Ok(values.into()),
            _ => self.parse("a number", parse_number),
        }
    }

    pub fn dates(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Date(values) => Ok(values.into()),
            _ => self.parse("a date such as 2024-03-31", parse_date),
        }
    }

    pub fn times(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) | Column::Date(values) => Ok(values.into()),
            _ => self.parse("a number or a date such as 2024-03-31", |text| {
                parse_number(text).or_else(|| parse_date(text))
            }),
        }
    }

    pub fn flags(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) => Ok(values.into()),
            _ => self.parse("1, 0, true, false, yes or no", |text| match &*text.to_lowercase() {
                "yes" => Some(1.0),
                "no" => Some(0.0),
                other => parse_number(other),
            }),
        }
    }

    fn parse(&self, wanted: &str, parse: impl Fn(&str) -> Option<f64>) -> Result<Cow<'a, [f64]>> {
        let mut levels = Levels::new(self.column);
        let parse = |level: &str| if level == GAP { Some(f64::NAN) } else { parse(level) };
        let values = (0..self.column.len()).map(|row| {
            levels.get(row, parse).ok_or_else(|| {
                self.error(row, format!("{} is not {wanted}", quote(&level(self.column, row))))
            })
        });
        values.collect::<Result<Vec<_>>>().map(Cow::from)
    }
}

impl Frame {
    /// A column of numbers or dates, even in text, as the numbers that order its rows.
    pub fn times(&self, name: &str) -> Result<Vec<f64>> {
        Ok(Cells::new(self, self.position(name)?).times()?.into_owned())
    }
}

/// Works something out for each row's level, once for each distinct cell.
pub(super) struct Levels<'a, T> {
    column: &'a Column,
    by_code: Vec<Option<T>>,
    by_bits: HashMap<u64, T>,
}

impl<'a, T: Copy> Levels<'a, T> {
    pub fn new(column: &'a Column) -> Self {
        let codes = match column {
            Column::Categorical { levels, .. } => levels.len() + 1,
            _ => 0,
        };
        Self { column, by_code: vec![None; codes], by_bits: HashMap::new() }
    }

    pub fn get(&mut self, row: usize, work_out: impl FnOnce(&str) -> T) -> T {
        let work_out = || work_out(&level(self.column, row));
        match self.column {
            Column::Categorical { levels, codes } => {
                *self.by_code[levels.len().min(codes[row] as usize)].get_or_insert_with(work_out)
            }
            Column::Numeric(values) | Column::Date(values) => {
                *self.by_bits.entry(values[row].to_bits()).or_insert_with(work_out)
            }
        }
    }
}

fn parse_number(text: &str) -> Option<f64> {
    match text {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => text.parse().ok(),
    }
}

/// Seconds since 1970 of an ISO 8601 date or time, which is in UTC unless it gives an offset.
pub(super) fn parse_date(text: &str) -> Option<f64> {
    // ISO 8601 also allows 20240331, but that is a number.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let elapsed = match text.parse::<Timestamp>() {
        Ok(instant) => instant.as_duration(),
        Err(_) => {
            text.parse::<civil::DateTime>().ok()?.duration_since(civil::date(1970, 1, 1).into())
        }
    };
    Some(elapsed.as_secs_f64())
}

/// A cell for an error message: short, and on one line.
pub(super) fn quote(text: &str) -> String {
    let shown = text.chars().take(CHARACTERS_QUOTED).map(|c| if c.is_control() { ' ' } else { c });
    let more = if text.chars().nth(CHARACTERS_QUOTED).is_some() { "…" } else { "" };
    format!("`{}{more}`", shown.collect::<String>())
}
