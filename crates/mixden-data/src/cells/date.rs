//! Dates and times as programs and spreadsheets spell them.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use serde::{Deserialize, Serialize};

use super::span::in_seconds;
use crate::error::Result;

/// The seconds in a day.
pub const DAY: f64 = 86_400.0;
/// Two-digit years fall in the century from this one, as POSIX has it.
pub(crate) const FIRST_YEAR: i16 = 1969;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The order of day and month in a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

pub(crate) const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("expected `dmy` or `mdy`"),
        }
    }
}

/// Seconds since 1970 for a trimmed cell, or `None` if it isn't a date in this order.
///
/// A time with an offset gives its instant; one without is taken as written.
pub fn parse_date(cell: &str, order: DateOrder) -> Option<f64> {
    parse_date_from(cell, order, FIRST_YEAR)
}

/// The same, with two-digit years in the century from `first_year`.
pub(crate) fn parse_date_from(cell: &str, order: DateOrder, first_year: i16) -> Option<f64> {
    if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    iso(cell).or_else(|| spelt(cell, order, first_year)).map(seconds)
}

/// Seconds since 1970 for ISO 8601 alone, and not for its `20240331`, which is a number.
pub fn parse_iso_date(cell: &str) -> Option<f64> {
    (cell.as_bytes().get(4) == Some(&b'-')).then(|| iso(cell))?.map(seconds)
}

fn seconds((time, offset): Reading<DateTime>) -> f64 {
    let elapsed = time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    in_seconds(elapsed.as_secs() - i64::from(offset), elapsed.subsec_nanos().into())
}

/// The year of some seconds since 1970, give or take a day.
pub(crate) fn year_of(seconds: f64) -> i16 {
    (1970.0 + seconds / (365.2425 * DAY)).clamp(100.0, 9900.0) as i16
}

/// A clock's reading, and its seconds ahead of UTC.
type Reading<T> = (T, i32);

fn iso(cell: &str) -> Option<Reading<DateTime>> {
    let pieces = Pieces::parse(cell).ok()?;
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    Some((pieces.date().to_datetime(pieces.time().unwrap_or_default()), offset))
}

fn spelt(cell: &str, order: DateOrder, first_year: i16) -> Option<Reading<DateTime>> {
    let (date, (time, offset)) = match cell.find(':') {
        Some(colon) => {
            let gap = cell[..colon].rfind([' ', 'T'])?;
            (&cell[..gap], clock(&cell[gap + 1..])?)
        }
        None => (cell, (Time::midnight(), 0)),
    };
    Some((calendar(date, order, first_year)?.to_datetime(time), offset))
}

fn calendar(text: &str, order: DateOrder, first_year: i16) -> Option<Date> {
    let parts: Vec<&str> =
        text.split(['/', '-', '.', ' ', ',']).filter(|part| !part.is_empty()).take(4).collect();
    let is_named = |part: &str| month_named(part).is_some();
    let is_year = |part: &str| part.len() == 4 && !is_named(part);
    let [is_dotted, is_dashed, is_slashed] = ['.', '-', '/'].map(|mark| text.contains(mark));
    let (year, month, day) = match parts[..] {
        [year, month] if is_year(year) && month.len() == 2 && is_dashed => (year, month, "1"),
        // A spreadsheet shows January 1990 as Jan-90, and 20 January as 20-Jan.
        [month, year] if is_named(month) && (is_year(year) || is_dashed) => (year, month, "1"),
        [month, year] if month.len() == 2 && is_year(year) && is_slashed => (year, month, "1"),
        // 31JAN2024, from SAS and Stata.
        [joined] if joined.len() == 9 && joined.get(2..5).is_some_and(is_named) => {
            (&joined[5..], &joined[2..5], &joined[..2])
        }
        [year, month, day] if is_year(year) => (year, month, day),
        [day, month, year] if is_named(month) => (year, month, day),
        [month, day, year] if is_named(month) => (year, month, day),
        // 1.2.10 is a version, and 1 2 10 a list.
        [_, _, year] if !is_year(year) && !is_slashed && text.len() != 8 => return None,
        _ if !(is_dotted || is_dashed || is_slashed) => return None,
        [day, month, year] if is_dotted || order == DateOrder::DayFirst => (year, month, day),
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = match (year.len(), digits::<i16>(year)?) {
        (4, year) => year,
        (2, year) => first_year + (year - first_year).rem_euclid(100),
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"].iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day);
    Date::new(year, month_named(month).or_else(|| digits(month))?, digits(day)?).ok()
}

/// The number in a cell such as `Jan-24`, which is read as a year.
pub(crate) fn number_after_month(cell: &str) -> Option<u8> {
    let (month, number) = cell.split_once('-')?;
    month_named(month).and(digits(number))
}

fn month_named(part: &str) -> Option<i8> {
    let begins =
        |month: &str| month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
    (1..).zip(MONTHS).find(|(_, month)| part.len() >= 3 && begins(month)).map(|(number, _)| number)
}

fn clock(text: &str) -> Option<Reading<Time>> {
    let end =
        text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(text.len());
    let (reading, rest) = text.split_at(end);
    let (hour, minutes) = reading.split_once(':')?;
    let rest = rest.trim().to_ascii_uppercase();
    let (hour, zone) = match (digits::<u8>(hour)?, rest.split_at_checked(2)) {
        (hour @ 1..=12, Some(("AM", zone))) => (hour % 12, zone),
        (hour @ 1..=12, Some(("PM", zone))) => (hour % 12 + 12, zone),
        (hour, _) => (hour, rest.as_str()),
    };
    let zone = zone.trim().trim_start_matches("UTC").trim_start_matches("GMT");
    let (time, offset) = iso(&format!("1970-01-01T{hour:02}:{minutes}{zone}"))?;
    Some((time.time(), offset))
}

pub(super) fn digits<T: FromStr>(part: &str) -> Option<T> {
    part.parse().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()))
}
