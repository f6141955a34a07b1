//! The one spelling of a level, whichever kind of column it comes from.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use crate::column::{Column, MISSING_CODE};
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

/// NaN for a gap, and any other level as `parse` reads it.
pub(crate) fn gap_or(level: &str, parse: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    if level == GAP { Some(f64::NAN) } else { parse(level) }
}

/// Works something out for each row's level, once for each distinct cell.
pub(crate) struct PerLevel<'a, T> {
    column: &'a Column,
    by_code: Vec<Option<T>>,
    by_bits: HashMap<u64, T>,
}

impl<'a, T: Copy> PerLevel<'a, T> {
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
