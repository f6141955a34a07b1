//! Reads a column as the kind that is wanted of it, whichever kind it arrived as.

use std::borrow::Cow;

use super::evidence::{Evidence, Want};
use super::gap::{is_value_gap, trim};
use super::kind::{Complaint, Kind, Spelling};
use super::level::{PerLevel, level};
use super::number::{DecimalMark, parse_boolean};
use crate::column::{Column, MISSING_CODE};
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

    /// A cell's text as it arrived, or else its level.
    pub fn text(&self, row: usize) -> Cow<'a, str> {
        match self.column {
            Column::Categorical { levels, codes } if codes[row] != MISSING_CODE => {
                levels[codes[row] as usize].as_str().into()
            }
            other => level(other, row),
        }
    }

    /// Shows each distinct cell to `evidence`.
    pub fn show(&self, evidence: &mut Evidence, implies_point: bool) {
        let (mut places, mut distinct) = (PerLevel::new(self.column), Vec::new());
        for row in 0..self.column.len() {
            let place = places.get_with(row, || {
                distinct.push((row, 0));
                distinct.len() - 1
            });
            distinct[place].1 += 1;
        }
        for (row, count) in distinct {
            evidence.add(&self.text(row), self.first_row + row, count, implies_point);
        }
    }

    pub fn numbers(&self) -> Result<Cow<'a, [f64]>> {
        self.values(Want::Number, Spelling::default())
    }

    pub fn times(&self) -> Result<Cow<'a, [f64]>> {
        self.values(Want::Any, Spelling::default())
    }

    /// Numbers or dates. Text is read in the `given` spelling, or else in the one that it shows.
    pub fn values(&self, want: Want, given: Spelling) -> Result<Cow<'a, [f64]>> {
        if let (Column::Numeric(values), Want::Number | Want::Any)
        | (Column::Date(values), Want::Date | Want::Any) = (self.column, want)
        {
            return Ok(values.into());
        }
        let mut evidence = Evidence::wanting(want);
        self.show(&mut evidence, true);
        if want == Want::Any {
            let are_dates = evidence.dates.cells > evidence.numbers.cells;
            evidence.want = if are_dates { Want::Date } else { Want::Number };
        }
        self.read_as(evidence.verdict(self.name, given, Spelling::default(), false)?)
    }

    pub fn read_as(&self, kind: Kind) -> Result<Cow<'a, [f64]>> {
        self.parse(|cell| kind.value(cell))
    }

    pub fn flags(&self) -> Result<Cow<'a, [f64]>> {
        match self.column {
            Column::Numeric(values) => Ok(values.into()),
            _ => self.parse(|cell| match &*trim(cell).to_lowercase() {
                "yes" => Ok(1.0),
                "no" => Ok(0.0),
                gap if is_value_gap(gap) => Ok(f64::NAN),
                other => parse_boolean(other)
                    .or_else(|| Kind::Number(DecimalMark::Point).value(other).ok())
                    .ok_or(Complaint("is not 1, 0, true, false, yes or no", None)),
            }),
        }
    }

    fn parse(&self, parse: impl Fn(&str) -> Result<f64, Complaint>) -> Result<Cow<'a, [f64]>> {
        let mut known = PerLevel::new(self.column);
        let values = (0..self.column.len()).map(|row| {
            let value = known.get_with(row, || parse(&self.text(row)).ok());
            value.map_or_else(|| parse(&self.text(row)), Ok).map_err(|complaint| {
                self.error(row, complaint.about(&quoted_level(&self.text(row)), false))
            })
        });
        values.collect::<Result<Vec<_>>>().map(Cow::from)
    }
}
