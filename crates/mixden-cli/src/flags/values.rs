//! Parsers of the values that flags take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mixden::Tail;

pub fn value(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|value: &f64| !value.is_nan()).ok_or("expected a number")
}

pub fn probability(text: &str) -> Result<f64, &'static str> {
    let level = value(text).ok().filter(|level| (0.0..=1.0).contains(level));
    level.ok_or("expected a probability from 0 to 1, such as 0.05 for 5%")
}

pub fn tail() -> impl TypedValueParser<Value = Tail> {
    PossibleValuesParser::new(["lower", "upper"])
        .map(|name| if name == "upper" { Tail::Upper } else { Tail::Lower })
}

/// The two ends of a layer.
pub fn layer(text: &str) -> Result<[f64; 2], &'static str> {
    let ends = text
        .split_once(':')
        .and_then(|(lower, upper)| Some([value(lower).ok()?, value(upper).ok()?]));
    let ends = ends.filter(|[lower, upper]| lower.is_finite() && lower <= upper);
    ends.ok_or("expected a lower and a higher end, such as 1000:5000 or 1000:inf")
}
