//! The one spelling of a level, whichever kind of column it comes from.

use std::borrow::Cow;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::date::parse_iso_date;
use crate::column::{Column, MISSING_CODE};
use crate::text::show_date;

/// The level of a gap.
pub const GAP: &str = "";
/// From this on, neighbouring whole numbers are one `f64`, so long codes must stay text.
pub(crate) const FIRST_INEXACT: f64 = (1u64 << 53) as f64;
/// The soft hyphen, the zero-width space, the word joiner and the byte-order mark.
const INVISIBLE: [char; 4] = ['\u{ad}', '\u{200b}', '\u{2060}', '\u{feff}'];

/// The level of a row's cell, or [`GAP`].
pub fn level(column: &Column, row: usize) -> Cow<'_, str> {
    match column {
        Column::Numeric(values) | Column::Date(values) => value_level(column, values[row]).into(),
        Column::Categorical { codes, .. } if codes[row] == MISSING_CODE => GAP.into(),
        Column::Categorical { levels, codes } => text_level(&levels[codes[row] as usize]),
    }
}

/// The level of a text. Texts stay apart unless they look the same, or programs write one value
/// in both ways: `1` and `1.0`, `true` and `TRUE`, and the forms of an ISO 8601 date.
pub(crate) fn text_level(text: &str) -> Cow<'_, str> {
    let is_whole = |text: &str| text.parse::<i128>().is_ok_and(|whole| whole.to_string() == text);
    match text.trim() {
        "True" | "TRUE" => "true".into(),
        "False" | "FALSE" => "false".into(),
        "-0.0" => "0".into(),
        text if !text.is_ascii() => {
            // Some systems write an accented letter as two characters.
            let seen = text.nfc().filter(|c| !INVISIBLE.contains(c));
            let spaced = String::from_iter(seen.map(|c| if c.is_whitespace() { ' ' } else { c }));
            spaced.trim().to_owned().into()
        }
        text => match (text.strip_suffix(".0"), parse_iso_date(text)) {
            (Some(whole), _) if is_whole(whole) => whole.into(),
            (_, Some(date)) if text.len() > "2024-01-31".len() => show_date(date).into(),
            _ => text.into(),
        },
    }
}

/// The level of some bytes: their text if they are plainly text, and otherwise their digits, as a
/// UUID if there are 16.
pub fn bytes_level(bytes: &[u8]) -> Cow<'_, str> {
    let is_plain = |text: &&str| {
        !text.contains(char::is_control) && !text.starts_with("\\x") && text.trim() == *text
    };
    str::from_utf8(bytes).ok().filter(is_plain).map(Cow::from).unwrap_or_else(|| {
        let hex = hexadecimal(bytes);
        match bytes.len() {
            16 => [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into(),
            _ => format!("\\x{hex}").into(),
        }
    })
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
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
        let column = self.column;
        self.get_with(row, || work_out(&level(column, row)))
    }

    /// The same, for work that looks at the cell itself.
    pub fn get_with(&mut self, row: usize, work_out: impl FnOnce() -> T) -> T {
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
