//! Turns the cells of a file into a column of a frame.

use std::collections::HashMap;

use crate::{Column, Error, MISSING_CODE, Result};

use crate::files::parse::{
    is_text_gap, is_value_gap, parse_boolean, parse_date, parse_number, quoted, trim,
};
use crate::files::survey::DOUBTFUL_DATE;
use crate::files::{CELL_BYTES, Cells, DateOrder, DecimalMark, Texts};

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
        let converted = match (self.kind, cells) {
            (_, Cells::Text(texts)) => self.parse(texts),
            (Kind::Number(_), Cells::Numbers(values)) => Ok(floats(values, |value| value).into()),
            (Kind::Number(_), Cells::Integers(values)) => {
                Ok(floats(values, |value| value as f64).into())
            }
            (Kind::Number(_), Cells::Unsigned(values)) => {
                Ok(floats(values, |value| value as f64).into())
            }
            (Kind::Number(_), Cells::Decimals { digits, scale, .. }) => {
                let nearest = |digits| format!("{digits}e{}", -scale).parse().unwrap_or(f64::NAN);
                Ok(floats(digits, nearest).into())
            }
            (Kind::Number(_), Cells::Booleans(values)) => Ok(floats(values, f64::from).into()),
            (Kind::Date(_), Cells::Days(days)) => {
                Ok(Column::Date(floats(days, |day| f64::from(day) * 86_400.0)))
            }
            (Kind::Date(_), &Cells::Times { ref ticks, in_nanos, .. }) => {
                let per_micro = if in_nanos { 1000 } else { 1 };
                Ok(Column::Date(floats(ticks, |ticks| ticks.div_euclid(per_micro) as f64 / 1e6)))
            }
            _ => {
                let text = |row| Some(cells.text(row)).filter(|text| !is_text_gap(text));
                self.parse(&(0..cells.rows()).map(text).collect())
            }
        };
        converted.map_err(|(row, problem)| Error::BadCell {
            row: first_row + row + 1,
            column: self.name.clone(),
            problem,
        })
    }

    /// The column, or the position of the first bad cell and what is wrong with it.
    fn parse(&self, texts: &Texts) -> Result<Column, (usize, String)> {
        if let Some(row) =
            texts.iter().position(|cell| cell.is_some_and(|cell| cell.len() > CELL_BYTES))
        {
            return Err((row, format!("the cell is over the limit of {CELL_BYTES} bytes")));
        }
        match self.kind {
            Kind::Number(mark) => {
                self.values(texts, |cell| parse_number(cell, mark)).map(Column::Numeric)
            }
            Kind::Boolean => self.values(texts, parse_boolean).map(Column::Numeric),
            Kind::Date(Some(order)) => {
                self.values(texts, |cell| parse_date(cell, order)).map(Column::Date)
            }
            Kind::Date(None) => self.values(texts, date_in_either_order).map(Column::Date),
            Kind::Text => Ok(self.levels(texts)),
        }
    }

    fn values(
        &self,
        texts: &Texts,
        parse: impl Fn(&str) -> Option<f64>,
    ) -> Result<Vec<f64>, (usize, String)> {
        let mut values = Vec::with_capacity(texts.iter().len());
        for (row, cell) in texts.iter().enumerate() {
            let padded = cell.unwrap_or_default();
            let cell = trim(padded);
            if cell == "-" && matches!(self.kind, Kind::Number(_)) {
                values.push(dash(padded).map_err(|problem| (row, problem))?);
                continue;
            }
            let value = parse(cell).or_else(|| is_value_gap(cell).then_some(f64::NAN));
            values.push(value.ok_or_else(|| (row, self.complaint(cell)))?);
        }
        Ok(values)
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
        let advice = if self.is_inferred && !problem.contains("--") {
            format!(
                "; mend the cell, or read the column as text with `--categorical {:?}`",
                self.name
            )
        } else {
            String::new()
        };
        format!("{} {problem}{advice}", quoted(cell))
    }

    fn levels(&self, texts: &Texts) -> Column {
        let mut levels = Vec::new();
        let mut known: HashMap<&str, u32> = HashMap::new();
        let mut code = |cell| {
            let cell = if self.is_typed { cell } else { trim(cell) };
            *known.entry(cell).or_insert_with(|| {
                if !self.is_typed && is_text_gap(cell) {
                    return MISSING_CODE;
                }
                levels.push(cell.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = texts.iter().map(|cell| cell.map_or(MISSING_CODE, &mut code)).collect();
        Column::Categorical { levels, codes }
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
