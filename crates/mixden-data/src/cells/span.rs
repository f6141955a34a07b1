//! Times of day and durations, which are numbers of seconds.

use jiff::SignedDuration;

use super::date::digits;

const NANOS: i64 = 1_000_000_000;

/// Whole seconds and nanoseconds as one number. Every time is rounded here, so that its unit and
/// its spelling can't change the last bit.
pub(super) fn in_seconds(whole: i64, nanos: i64) -> f64 {
    whole.saturating_add(nanos.div_euclid(NANOS)) as f64 + nanos.rem_euclid(NANOS) as f64 / 1e9
}

/// Ticks as seconds. `per_second` is 1, or a power of ten up to 10⁹.
#[inline]
pub fn ticks_in_seconds(ticks: i64, per_second: i64) -> f64 {
    in_seconds(ticks / per_second, ticks % per_second * (NANOS / per_second))
}

/// The seconds in `09:36`, `9:36:05.5 PM`, `-36:10:00`, `2 days 01:00:00` or `P1DT1H30M`.
pub fn parse_span(cell: &str) -> Option<f64> {
    let span = match (cell.split_once(" day"), cell.strip_prefix('-')) {
        (Some((count, rest)), _) => match rest.trim_start_matches(['s', ',', ' ', '+']) {
            "" => days(count)?,
            rest => days(count)? + clock(rest)?,
        },
        (None, Some(rest)) => clock(rest).or_else(|| iso(rest))?.checked_neg()?,
        (None, None) => clock(cell).or_else(|| iso(cell))?,
    };
    Some(in_seconds(span.as_secs(), span.subsec_nanos().into()))
}

fn days(count: &str) -> Option<SignedDuration> {
    Some(SignedDuration::from_hours(24 * i64::from(count.parse::<i32>().ok()?)))
}

/// In ISO 8601, where pandas gives the days a sign of their own. `P1D` alone may be a code.
fn iso(text: &str) -> Option<SignedDuration> {
    match text.strip_prefix('P')?.split_once("DT") {
        Some((count, rest)) => days(count)?.checked_add(format!("PT{rest}").parse().ok()?),
        None => text.parse().ok(),
    }
}

fn clock(text: &str) -> Option<SignedDuration> {
    let (hours, rest) = text.split_once(':')?;
    let (rest, half) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let hours = match (digits::<u32>(hours)?, &*half.to_ascii_uppercase()) {
        (hours, "") => hours,
        (hours @ 1..=12, "AM") => hours % 12,
        (hours @ 1..=12, "PM") => hours % 12 + 12,
        _ => return None,
    };
    let (minutes, seconds) = rest.trim_end().split_once(':').unwrap_or((rest.trim_end(), "00"));
    let (seconds, fraction) = seconds.split_once(['.', ',']).unwrap_or((seconds, ""));
    let sixtieths = |part: &str| digits::<i64>(part).filter(|&n| part.len() == 2 && n < 60);
    let whole = 3600 * i64::from(hours) + 60 * sixtieths(minutes)? + sixtieths(seconds)?;
    Some(SignedDuration::new(whole, digits(&format!("{fraction:0<9.9}"))?))
}
