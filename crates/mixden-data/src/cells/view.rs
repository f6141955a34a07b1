//! Reads a column as the kind that is wanted of it, whichever kind it arrived as.

use std::borrow::Cow;

use super::date::parse_iso_date;
use super::level::{PerLevel, gap_or, level};
use super::number::parse_boolean;
use crate::column::Column;
use crate::error::{Error, Result};
use crate::text::quoted_level;

/// One column of a chunk, with what is needed to name its cells.
#[derive(Clone, Copy)]
pub(crate) struct ColumnView<'a> {
    pub name: &'a str,
    pub column: &'a Column,
    pub first_row: usize,
}

impl<'a> ColumnView<'a> {
    pub fn error(&self, row: usize, problem: impl Into<String>) -> Error {
        Error::cell(self.first_row + row, self.name, problem)
    }

    pub fn numbers(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) => Ok(values.into()),
            _ => self.parse("a number", plain_number),
        }
    }

    pub fn dates(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Date(values) => Ok(values.into()),
            _ => self.parse("a date such as 2024-03-31", parse_iso_date),
        }
    }

    pub fn times(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) | Column::Date(values) => Ok(values.into()),
            _ => self.parse("a number or a date such as 2024-03-31", |text| {
                plain_number(text).or_else(|| parse_iso_date(text))
            }),
        }
    }

    pub fn flags(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) => Ok(values.into()),
            _ => self.parse("1, 0, true, false, yes or no", |text| match &*text.to_lowercase() {
                "yes" => Some(1.0),
                "no" => Some(0.0),
                other => plain_number(other),
            }),
        }
    }

    fn parse(&self, wanted: &str, parse: impl Fn(&str) -> Option<f64>) -> Result<Cow<'a, [f64]>> {
        let mut levels = PerLevel::new(self.column);
        let parse = |level: &str| gap_or(level, &parse);
        let values = (0..self.column.len()).map(|row| {
            levels.get(row, parse).ok_or_else(|| {
                self.error(
                    row,
                    format!("{} is not {wanted}", quoted_level(&level(self.column, row))),
                )
            })
        });
        values.collect::<Result<Vec<_>>>().map(Cow::from)
    }
}

fn plain_number(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| parse_boolean(text))
}
