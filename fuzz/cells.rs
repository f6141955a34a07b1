//! Any text is a number, a date, a duration or none of them, and a plain number keeps its exact value.

#![no_main]

use mixden_data::cells::date::{self, DateOrder};
use mixden_data::cells::number::{self, DecimalMark};
use mixden_data::cells::span;

libfuzzer_sys::fuzz_target!(|cell: &str| {
    let cell = cell.trim();
    for mark in [DecimalMark::Point, DecimalMark::Comma] {
        if let Some(value) = number::parse_number(cell, mark).filter(|value| value.is_finite()) {
            let with_comma = value.to_string().replace('.', ",");
            assert_eq!(number::parse_number(&with_comma, DecimalMark::Comma), Some(value));
        }
    }
    assert!(span::parse_span(cell).is_none_or(f64::is_finite));
    for order in [DateOrder::DayFirst, DateOrder::MonthFirst] {
        assert!(date::parse_date(cell, order).is_none_or(f64::is_finite));
    }
});
