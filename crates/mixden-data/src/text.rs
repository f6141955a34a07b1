//! Numbers, dates and cells as text for people.

use jiff::{Timestamp, civil::Time, tz::Offset};

/// How much of a cell a message quotes.
const CHARACTERS_QUOTED: usize = 40;

/// A number to `digits` significant digits, or to the unit if it has more.
pub fn rounded(value: f64, digits: usize) -> String {
    let near = nearest(value, digits);
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-4..1e15).contains(&size) => format!("{near:e}"),
        size if size >= 10f64.powi(digits as i32) => format!("{value:.0}"),
        _ => near.to_string(),
    }
}

fn nearest(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A value from the data, to five significant digits.
pub fn number(value: f64) -> String {
    rounded(value, 5)
}

/// A score or an estimate, to four significant digits.
pub fn statistic(value: f64) -> String {
    rounded(value, 4)
}

/// Like [`number`], but with every digit that it takes to name this very value.
pub fn exactly(value: f64) -> String {
    Some(number(value)).filter(|short| short.parse() == Ok(value)).unwrap_or(format!("{value:?}"))
}

/// A share as a percentage, to two significant digits.
pub fn percent(share: f64) -> String {
    format!("{}%", number(nearest(100.0 * share, 2)))
}

/// Like [`percent`], but to one decimal from 1% on, so that 99.5% isn't shown as 100%.
pub fn fine_percent(share: f64) -> String {
    match 100.0 * share {
        whole if whole.abs() >= 1.0 => format!("{}%", (10.0 * whole).round() / 10.0),
        _ => percent(share),
    }
}

/// A p-value, to the digits that matter.
pub fn p_value(value: f64) -> String {
    if value < 0.001 { "<0.001".into() } else { rounded(value, 2) }
}

/// A count with its noun, such as `1 row` or `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Seconds since 1970 as an ISO 8601 date, with the time in UTC unless it is midnight.
pub fn show_date(seconds: f64) -> String {
    match Timestamp::from_microsecond((seconds * 1e6).round() as i64) {
        Ok(instant) => match Offset::UTC.to_datetime(instant) {
            time if time.time() == Time::midnight() => time.date().to_string(),
            time => time.to_string(),
        },
        Err(_) => format!("{seconds:e} seconds from 1970"),
    }
}

/// The start of a cell, and an ellipsis if there is more.
fn excerpt(cell: &str) -> (&str, &str) {
    cell.char_indices().nth(CHARACTERS_QUOTED).map_or((cell, ""), |(end, _)| (&cell[..end], "…"))
}

/// A level for a message: short, and on one line.
pub(crate) fn quoted_level(level: &str) -> String {
    let (start, more) = excerpt(level);
    format!("`{}{more}`", start.replace(char::is_control, " "))
}

/// A cell for a message: short, and with what can't be seen escaped.
pub(crate) fn quoted(cell: &str) -> String {
    let (start, more) = excerpt(cell);
    format!("{start:?}{more}")
}

/// Where censored or truncated rows said nothing of a target, if anywhere.
pub fn describe_silence(space: &mixden_dist::TargetSpace) -> Option<String> {
    let [least, most] = space.known_range()?;
    let is_horizon = space.horizon == Some(most);
    let upper = if is_horizon {
        "past the longest follow-up"
    } else {
        "above the highest truncation limit"
    };
    let sides = [("below the lowest truncation limit", least), (upper, most)].into_iter();
    let sides =
        sides.filter(|(_, at)| at.is_finite()).map(|(side, at)| format!("{side}, {}", number(at)));
    Some(Vec::from_iter(sides).join(", or "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        let values = [-0.0, 1.234_567, 123_456.7, 1.234_567e-5, 2e15];
        assert_eq!(values.map(number), ["0", "1.2346", "123457", "1.2346e-5", "2e15"]);
        assert_eq!([1.5, 1.234_567].map(exactly), ["1.5", "1.234567"]);
        let shares = [0.001_234, 0.0567, 0.9961];
        assert_eq!(shares.map(percent), ["0.12%", "5.7%", "100%"]);
        assert_eq!(shares.map(fine_percent), ["0.12%", "5.7%", "99.6%"]);
    }
}
