//! The one spelling of a level, whichever kind of column it comes from.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::frame::{Column, MISSING_CODE};
use crate::text::show_date;

/// The level of a gap.
pub const GAP: &str = "";
/// From this on, neighbouring whole numbers are one `f64`, so long codes must stay text.
const FIRST_INEXACT: f64 = (1u64 << 53) as f64;

/// The level of a row's cell, or [`GAP`].
pub fn level(column: &Column, row: usize) -> Cow<'_, str> {
    match column {
        Column::Numeric(values) | Column::Date(values) => value_level(column, values[row]).into(),
        Column::Categorical { codes, .. } if codes[row] == MISSING_CODE => GAP.into(),
        Column::Categorical { levels, codes } => match levels[codes[row] as usize].trim() {
            "True" | "TRUE" => "true".into(),
            "False" | "FALSE" => "false".into(),
            text => match text.parse::<f64>() {
                Ok(value) if value.abs() < FIRST_INEXACT => value_level(column, value).into(),
                _ if text.is_ascii() => text.into(),
                // Some systems write an accented letter as two characters.
                _ => text.nfc().collect(),
            },
        },
    }
}

/// The level of a value: a date if `column` holds dates, and otherwise a number in full.
pub fn value_level(column: &Column, value: f64) -> String {
    match column {
        _ if value.is_nan() => GAP.into(),
        Column::Date(_) => show_date(value),
        // Adding 0 turns −0 into 0.
        _ => (value + 0.0).to_string(),
    }
}
