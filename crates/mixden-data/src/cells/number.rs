//! Numbers as programs and spreadsheets spell them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::Result;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The mark before the fraction of a number. The other mark may stand between thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

pub(crate) const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected `point` or `comma`"),
        }
    }
}

/// The `f64` nearest to a trimmed cell, or `None` if it isn't a number with this decimal mark.
///
/// Takes marks between thousands, a currency sign, a percent sign (which divides by 100), and
/// negatives written `−5`, `(5)` or `5-`. `$ -` is zero.
pub fn parse_number(cell: &str, mark: DecimalMark) -> Option<f64> {
    if (mark == DecimalMark::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        return Some(value);
    }
    if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        // Accounting formats show zero as a dash.
        let bare = cell.trim_matches(CURRENCIES);
        return (bare.len() < cell.len() && bare.trim() == "-").then_some(0.0);
    }
    let (negative, cell) = split_sign(cell.trim_matches(CURRENCIES).trim());
    let cell = cell.trim_matches(CURRENCIES).trim();
    let (cell, exponent) = match cell.strip_suffix('%') {
        Some(rest) => (rest.trim(), "e-2"),
        None => cell.split_at(cell.find(['e', 'E']).unwrap_or(cell.len())),
    };
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    // The digits are parsed once, as text, so that the result is rounded once.
    let mut plain = String::with_capacity(cell.len() + 4);
    push_ungrouped(whole, thousands, &mut plain)?;
    plain.extend([".", fraction, exponent]);
    let value: f64 = plain.parse().ok()?;
    Some(if negative { -value } else { value })
}

/// 1 for true and 0 for false, in any letter case.
pub(crate) fn parse_boolean(cell: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)).map(|at| at as f64)
}

fn split_sign(cell: &str) -> (bool, &str) {
    let negated = cell
        .strip_prefix(['-', '−', '–'])
        .or_else(|| cell.strip_suffix('-'))
        .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    (negated.is_some(), negated.unwrap_or_else(|| cell.strip_prefix('+').unwrap_or(cell)))
}

/// Appends the digits of a whole number, if they are grouped in threes (or as in 12,34,567).
fn push_ungrouped(whole: &str, thousands: char, plain: &mut String) -> Option<()> {
    let mut groups = whole.split(|c| c == thousands || GROUP_MARKS.contains(&c)).peekable();
    let first = groups.next()?;
    if groups.peek().is_some() && (!(1..=3).contains(&first.len()) || first.starts_with('0')) {
        return None;
    }
    plain.push_str(first);
    let takes_pairs = first.len() <= 2 && whole.contains(',');
    while let Some(group) = groups.next() {
        let is_pair = takes_pairs && group.len() == 2 && groups.peek().is_some();
        if group.len() != 3 && !is_pair {
            return None;
        }
        plain.push_str(group);
    }
    plain.bytes().all(|byte| byte.is_ascii_digit()).then_some(())
}
