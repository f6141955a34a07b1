//! Turns the cells of a file, or of an Arrow array, into a column of a frame.

use super::cells::{Cells, Texts};
use super::read::batch::CELL_BYTES;
use crate::cells::date::{DAY, FIRST_YEAR};
use crate::cells::evidence::Want;
use crate::cells::gap::{is_text_gap, trim};
use crate::cells::kind::Kind;
use crate::cells::level::{bytes_level, level};
use crate::cells::number::DecimalMark;
use crate::cells::span::ticks_in_seconds;
use crate::column::Column;
use crate::error::{Error, Result};
use crate::frame::Declared;
use crate::text::quoted;

/// The kind of cells whose type is stated, unless another is wanted. Text is left to the schema.
pub(super) fn stated_kind(cells: &Cells, want: Want) -> Kind {
    match (want, cells) {
        (Want::Date, _) | (Want::Any, Cells::Days(_) | Cells::Times { .. }) => {
            Kind::Date(None, FIRST_YEAR)
        }
        // Floats stay numbers, so that a level knows its other spellings.
        (Want::Number, _) | (_, Cells::Numbers(_)) => Kind::Number(DecimalMark::Point),
        (Want::Text, _) | (_, Cells::Text(_) | Cells::Bytes(_) | Cells::Booleans(_)) => Kind::Text,
        _ => Kind::Number(DecimalMark::Point),
    }
}

/// How to read one column.
pub(crate) struct Conversion {
    pub name: String,
    pub kind: Kind,
    /// Whether the kind was inferred, so that the user could overrule it.
    pub is_inferred: bool,
    /// Whether the file marks its gaps itself, so that `NA` is a text like any other.
    pub is_typed: bool,
    pub declared: Option<Declared>,
}

impl Conversion {
    pub fn apply(&self, cells: &Cells, first_row: usize) -> Result<Column> {
        match (cells, self.kind) {
            (Cells::Text(texts), _) => self.parse(texts, first_row),
            (Cells::Bytes(values), _) => self.parse(
                &values.iter().map(|it| it.as_deref().map(bytes_level)).collect(),
                first_row,
            ),
            (typed, kind) => match (values(typed), kind) {
                (column @ Column::Numeric(_), Kind::Number(_)) => Ok(column),
                (column @ Column::Date(_), Kind::Date(..)) => Ok(column),
                (column, _) => {
                    let text = |row| match typed {
                        // As numbers, long codes would lose digits.
                        Cells::Integers(_)
                        | Cells::Unsigned(_)
                        | Cells::Booleans(_)
                        | Cells::Decimals { scale: 0, .. } => typed.text(row),
                        _ => level(&column, row).into_owned(),
                    };
                    let texts =
                        (0..cells.rows()).map(|row| Some(text(row)).filter(|it| !it.is_empty()));
                    self.parse(&texts.collect(), first_row)
                }
            },
        }
    }

    fn parse(&self, texts: &Texts, first_row: usize) -> Result<Column> {
        let refuse = |row, problem: String| Error::cell(first_row + row, &self.name, problem);
        if let Some(row) = texts.iter().position(|cell| cell.map_or(0, str::len) > CELL_BYTES) {
            return Err(refuse(row, format!("the cell is over the limit of {CELL_BYTES} bytes")));
        }
        let values = || {
            let mut values = Vec::with_capacity(texts.iter().len());
            for (row, cell) in texts.iter().map(Option::unwrap_or_default).enumerate() {
                values.push(self.kind.value(cell).map_err(|complaint| {
                    let mut problem = complaint.about(&quoted(trim(cell)), true);
                    if self.is_inferred && complaint.1.is_none() {
                        let flag = format!("`--categorical {:?}`", self.name);
                        problem +=
                            &format!("; mend the cell, or read the column as text with {flag}");
                    }
                    refuse(row, problem)
                })?);
            }
            Ok(values)
        };
        // Among levels that were asked for, `NA` may be Namibia.
        let is_gap = |cell: &str| cell.is_empty() || self.is_inferred && is_text_gap(cell);
        let filled = |cell| Some(trim(cell)).filter(|cell| !is_gap(cell));
        match self.kind {
            Kind::Number(_) | Kind::Boolean => values().map(Column::Numeric),
            Kind::Date(..) => values().map(Column::Date),
            Kind::Text if self.is_typed => Ok(Column::text(texts.iter())),
            Kind::Text => Ok(Column::text(texts.iter().map(|cell| cell.and_then(filled)))),
        }
    }
}

/// Cells that aren't text or bytes, as numbers or dates.
fn values(cells: &Cells) -> Column {
    fn floats<T: Copy>(values: &[Option<T>], convert: impl Fn(T) -> f64) -> Vec<f64> {
        values.iter().map(|value| value.map_or(f64::NAN, &convert)).collect()
    }
    match cells {
        Cells::Numbers(values) => floats(values, |value| value).into(),
        Cells::Integers(values) => floats(values, |n| n as f64).into(),
        Cells::Unsigned(values) => floats(values, |n| n as f64).into(),
        Cells::Booleans(values) => floats(values, f64::from).into(),
        Cells::Decimals { digits, scale, .. } => {
            floats(digits, |it| format!("{it}e{}", -scale).parse().unwrap_or(f64::NAN)).into()
        }
        Cells::Days(days) => Column::Date(floats(days, |n| f64::from(n) * DAY)),
        Cells::Times { ticks, in_nanos: true, .. } => {
            Column::Date(floats(ticks, |ticks| ticks_in_seconds(ticks, 1_000_000_000)))
        }
        Cells::Times { ticks, .. } => {
            Column::Date(floats(ticks, |ticks| ticks_in_seconds(ticks, 1_000_000)))
        }
        Cells::Text(_) | Cells::Bytes(_) => vec![f64::NAN; cells.rows()].into(),
    }
}
