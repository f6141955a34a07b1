//! Turns the cells of a file into a column of a frame.

use super::cells::{Cells, Texts};
use super::read::batch::CELL_BYTES;
use crate::cells::date::{DAY, DateOrder, parse_date};
use crate::cells::gap::{is_text_gap, is_value_gap, trim};
use crate::cells::number::{DecimalMark, parse_boolean, parse_number};
use crate::column::Column;
use crate::error::{Error, Result};
use crate::text::quoted;

/// What is said of a date that reads both ways.
pub(crate) const DOUBTFUL_DATE: &str =
    "may have the day or the month first; pass `--date-order dmy` or `--date-order mdy`";

/// What a column holds, and how it is spelt.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Number(DecimalMark),
    /// True or false, where numbers are wanted.
    Boolean,
    /// With no order, only dates that read one way are taken.
    Date(Option<DateOrder>),
    Text,
}

/// How to read one column.
pub(crate) struct Conversion {
    pub name: String,
    pub kind: Kind,
    /// Whether the kind was inferred, so that the user could overrule it.
    pub is_inferred: bool,
    /// Whether the file marks its gaps itself, so that `NA` is a text like any other.
    pub is_typed: bool,
}

impl Conversion {
    pub fn apply(&self, cells: &Cells, first_row: usize) -> Result<Column> {
        fn floats<T: Copy>(values: &[Option<T>], convert: impl Fn(T) -> f64) -> Vec<f64> {
            values.iter().map(|value| value.map_or(f64::NAN, &convert)).collect()
        }
        let column = match (self.kind, cells) {
            (_, Cells::Text(texts)) => return self.parse(texts, first_row),
            (Kind::Number(_), Cells::Numbers(values)) => floats(values, |value| value).into(),
            (Kind::Number(_), Cells::Integers(values)) => floats(values, |n| n as f64).into(),
            (Kind::Number(_), Cells::Unsigned(values)) => floats(values, |n| n as f64).into(),
            (Kind::Number(_), Cells::Booleans(values)) => floats(values, f64::from).into(),
            (Kind::Number(_), Cells::Decimals { digits, scale, .. }) => {
                let nearest = |digits| format!("{digits}e{}", -scale).parse().unwrap_or(f64::NAN);
                floats(digits, nearest).into()
            }
            (Kind::Date(_), Cells::Days(days)) => {
                Column::Date(floats(days, |n| f64::from(n) * DAY))
            }
            (Kind::Date(_), &Cells::Times { ref ticks, in_nanos, .. }) => {
                let per_micro = if in_nanos { 1000 } else { 1 };
                Column::Date(floats(ticks, |ticks| ticks.div_euclid(per_micro) as f64 / 1e6))
            }
            _ => {
                let text = |row| Some(cells.text(row)).filter(|text| !is_text_gap(text));
                self.parse(&(0..cells.rows()).map(text).collect(), first_row)?
            }
        };
        Ok(column)
    }

    fn parse(&self, texts: &Texts, first_row: usize) -> Result<Column> {
        let refuse = |row, problem: String| Error::cell(first_row + row, &self.name, problem);
        if let Some(row) = texts.iter().position(|cell| cell.map_or(0, str::len) > CELL_BYTES) {
            return Err(refuse(row, format!("the cell is over the limit of {CELL_BYTES} bytes")));
        }
        let values = || {
            let mut values = Vec::with_capacity(texts.iter().len());
            for (row, cell) in texts.iter().enumerate() {
                values.push(self.value(cell.unwrap_or_default()).map_err(|why| refuse(row, why))?);
            }
            Ok(values)
        };
        let filled = |cell| Some(trim(cell)).filter(|cell| !is_text_gap(cell));
        match self.kind {
            Kind::Number(_) | Kind::Boolean => values().map(Column::Numeric),
            Kind::Date(_) => values().map(Column::Date),
            Kind::Text if self.is_typed => Ok(Column::text(texts.iter())),
            Kind::Text => Ok(Column::text(texts.iter().map(|cell| cell.and_then(filled)))),
        }
    }

    /// A cell's number or date, NaN for a gap, or what is wrong with it.
    fn value(&self, padded: &str) -> Result<f64, String> {
        let cell = trim(padded);
        let value = match self.kind {
            Kind::Number(_) if cell == "-" => return dash(padded),
            Kind::Number(mark) => parse_number(cell, mark),
            Kind::Date(Some(order)) => parse_date(cell, order),
            Kind::Date(None) => date_in_either_order(cell),
            Kind::Boolean | Kind::Text => parse_boolean(cell),
        };
        value.or_else(|| is_value_gap(cell).then_some(f64::NAN)).ok_or_else(|| self.complaint(cell))
    }

    fn complaint(&self, cell: &str) -> String {
        let is_date = |order| parse_date(cell, order).is_some();
        let is_number = |mark| parse_number(cell, mark).is_some();
        let problem = match self.kind {
            Kind::Number(DecimalMark::Point) if is_number(DecimalMark::Comma) => {
                "has a decimal comma, but this column is read with a decimal point; mend it, or pass `--decimal comma`"
            }
            Kind::Number(DecimalMark::Comma) if is_number(DecimalMark::Point) => {
                "has a decimal point, but this column is read with a decimal comma; mend it, or pass `--decimal point`"
            }
            Kind::Number(_) => "is not a number",
            Kind::Boolean => "is not true or false",
            Kind::Date(None) if is_date(DateOrder::DayFirst) => DOUBTFUL_DATE,
            Kind::Date(Some(DateOrder::DayFirst)) if is_date(DateOrder::MonthFirst) => {
                "has the month first, but this column is read with the day first"
            }
            Kind::Date(Some(DateOrder::MonthFirst)) if is_date(DateOrder::DayFirst) => {
                "has the day first, but this column is read with the month first"
            }
            _ if is_number(DecimalMark::Point) => {
                "is a number, not a date; save the column as dates, like 2024-01-31"
            }
            _ => "is not a date",
        };
        let mut complaint = format!("{} {problem}", quoted(cell));
        if self.is_inferred && !problem.contains("--") {
            let flag = format!("`--categorical {:?}`", self.name);
            complaint += &format!("; mend the cell, or read the column as text with {flag}");
        }
        complaint
    }
}

/// A dash among numbers is a gap, but a spreadsheet's accounting formats show zero as a padded one.
fn dash(padded: &str) -> Result<f64, String> {
    match padded {
        " -   " => Ok(0.0),
        _ if padded.starts_with(' ') && padded.ends_with(' ') => Err(format!(
            "{} may be a gap, or zero in an accounting format; write 0, or leave the cell empty",
            quoted(padded)
        )),
        _ => Ok(f64::NAN),
    }
}

fn date_in_either_order(cell: &str) -> Option<f64> {
    match (parse_date(cell, DateOrder::DayFirst), parse_date(cell, DateOrder::MonthFirst)) {
        (Some(first), Some(second)) if first != second => None,
        (first, second) => first.or(second),
    }
}
