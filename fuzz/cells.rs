//! Any text is a number, a date or neither, and a plain number keeps its exact value.

#![no_main]

// The parsers need nothing else of their crate, whose Parquet and Excel readers are slow to build.
#[path = "../crates/mixden-data/src/files/parse/date.rs"]
mod date;
#[path = "../crates/mixden-data/src/files/parse/number.rs"]
mod number;
#[allow(dead_code)]
#[path = "../crates/mixden-data/src/files/options.rs"]
mod options;

use options::{DateOrder, DecimalMark};

libfuzzer_sys::fuzz_target!(|cell: &str| {
    let cell = cell.trim();
    for mark in [DecimalMark::Point, DecimalMark::Comma] {
        if let Some(value) = number::parse_number(cell, mark).filter(|value| value.is_finite()) {
            let with_comma = value.to_string().replace('.', ",");
            assert_eq!(number::parse_number(&with_comma, DecimalMark::Comma), Some(value));
        }
    }
    for order in [DateOrder::DayFirst, DateOrder::MonthFirst] {
        assert!(date::parse_date(cell, order).is_none_or(f64::is_finite));
    }
});
