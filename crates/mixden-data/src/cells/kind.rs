//! Reads a cell of text as the kind, and in the spelling, that was settled for its column.

use super::date::{DateOrder, FIRST_YEAR, parse_date, parse_date_from};
use super::gap::{is_value_gap, trim};
use super::number::{DecimalMark, parse_boolean, parse_number};
use super::span::parse_span;

/// What is known of how a column is spelt, apart from its cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// The mark before the fraction of a number.
    pub mark: Option<DecimalMark>,
    /// The order of day and month.
    pub order: Option<DateOrder>,
    /// The start of the century in which two-digit years fall.
    pub first_year: Option<i16>,
}

/// What a column holds, and how it is spelt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Number(DecimalMark),
    /// True or false, where numbers are wanted.
    Boolean,
    /// With no order, only dates that read one way are taken. The year starts the century.
    Date(Option<DateOrder>, i16),
    Text,
}

/// What is wrong with a cell, and the command's flag that would settle it.
pub(crate) struct Complaint(pub &'static str, pub Option<&'static str>);

pub(crate) const DOUBTFUL_DATE: Complaint = Complaint(
    "may have the day or the month first",
    Some("`--date-order dmy` or `--date-order mdy`"),
);
pub(crate) const DOUBTFUL_NUMBER: Complaint = Complaint(
    "may have a decimal mark or a mark between thousands, and no other cell settles which",
    Some("`--decimal point` or `--decimal comma`"),
);

impl Complaint {
    /// The complaint about a quoted cell, for one who can pass the command's flags or can't.
    pub fn about(&self, cell: &str, has_flags: bool) -> String {
        match self {
            Self(problem, Some(flags)) if has_flags => format!("{cell} {problem}; pass {flags}"),
            Self(problem, Some(_)) => format!("{cell} {problem}; convert the column from text"),
            Self(problem, None) => format!("{cell} {problem}"),
        }
    }
}

/// A number, or the seconds in a time of day or a duration.
pub(crate) fn parse_amount(cell: &str, mark: DecimalMark) -> Option<f64> {
    parse_number(cell, mark).or_else(|| parse_span(cell))
}

impl Kind {
    pub const fn date(order: DateOrder) -> Self {
        Self::Date(Some(order), FIRST_YEAR)
    }

    /// A cell's number or date, or NaN for a gap.
    #[inline]
    pub fn value(self, padded: &str) -> Result<f64, Complaint> {
        let cell = trim(padded);
        let value = match self {
            Self::Number(_) if cell == "-" => return dash(padded),
            Self::Number(mark) => parse_amount(cell, mark),
            Self::Date(Some(order), year) => parse_date_from(cell, order, year),
            Self::Date(None, year) => date_in_either_order(cell, year),
            Self::Boolean | Self::Text => parse_boolean(cell),
        };
        value.or_else(|| is_value_gap(cell).then_some(f64::NAN)).ok_or_else(|| self.complaint(cell))
    }

    fn complaint(self, cell: &str) -> Complaint {
        let is_date = |order| parse_date(cell, order).is_some();
        let is_number = |mark| parse_number(cell, mark).is_some();
        let problem = match self {
            Self::Number(DecimalMark::Point) if is_number(DecimalMark::Comma) => {
                let problem = "has a decimal comma, but this column is read with a decimal point";
                return Complaint(problem, Some("`--decimal comma`"));
            }
            Self::Number(DecimalMark::Comma) if is_number(DecimalMark::Point) => {
                let problem = "has a decimal point, but this column is read with a decimal comma";
                return Complaint(problem, Some("`--decimal point`"));
            }
            Self::Number(_) => "is not a number",
            Self::Boolean => "is not true or false",
            Self::Date(None, _) if is_date(DateOrder::DayFirst) => return DOUBTFUL_DATE,
            Self::Date(Some(DateOrder::DayFirst), _) if is_date(DateOrder::MonthFirst) => {
                "has the month first, but this column is read with the day first"
            }
            Self::Date(Some(DateOrder::MonthFirst), _) if is_date(DateOrder::DayFirst) => {
                "has the day first, but this column is read with the month first"
            }
            _ if is_number(DecimalMark::Point) => {
                "is a number, not a date; save the column as dates, like 2024-01-31"
            }
            _ => "is not a date",
        };
        Complaint(problem, None)
    }
}

/// A dash among numbers is a gap, but a spreadsheet's accounting formats show zero as a padded one.
fn dash(padded: &str) -> Result<f64, Complaint> {
    match padded {
        " -   " => Ok(0.0),
        _ if padded.starts_with(' ') && padded.ends_with(' ') => Err(Complaint(
            "may be a gap, or zero in an accounting format; write 0, or leave the cell empty",
            None,
        )),
        _ => Ok(f64::NAN),
    }
}

fn date_in_either_order(cell: &str, first_year: i16) -> Option<f64> {
    let read = |order| parse_date_from(cell, order, first_year);
    match (read(DateOrder::DayFirst), read(DateOrder::MonthFirst)) {
        (Some(first), Some(second)) if first != second => None,
        (first, second) => first.or(second),
    }
}
