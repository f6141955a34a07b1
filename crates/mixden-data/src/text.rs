//! Numbers for sentences.

/// A number to at least five significant digits, without trailing zeros.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".into(),
        1e-4..1e5 => rounded.to_string(),
        1e5..1e15 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// Like [`number`], but with every digit that it takes to name this very value.
pub fn exactly(value: f64) -> String {
    Some(number(value)).filter(|short| short.parse() == Ok(value)).unwrap_or(format!("{value:?}"))
}

/// A share as a percentage, to two significant digits.
pub fn percent(share: f64) -> String {
    let rounded: f64 = format!("{:.1e}", 100.0 * share).parse().unwrap_or(share);
    format!("{}%", number(rounded))
}
