//! The text of single numbers and dates.

use mixden_data::cells::date::DateOrder::{DayFirst, MonthFirst};
use mixden_data::cells::date::parse_date;
use mixden_data::cells::number::DecimalMark::{Comma, Point};
use mixden_data::cells::number::parse_number;
use mixden_data::cells::span::parse_span;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn numbers_as_spreadsheets_show_them() {
    for (cell, mark, value) in [
        ("1,234,567.5", Point, 1_234_567.5),
        ("12,34,567", Point, 1_234_567.0),
        ("1'234.5", Point, 1234.5),
        ("1.234,5", Comma, 1234.5),
        ("1\u{a0}234,5", Comma, 1234.5),
        ("1,5E-03", Comma, 0.0015),
        ("−2.5", Point, -2.5),
        ("−2e3", Point, -2000.0),
        ("(2.5)", Point, -2.5),
        ("2.5-", Point, -2.5),
        ("-$1,200", Point, -1200.0),
        ("3,50 €", Comma, 3.5),
        ("1.1%", Point, 0.011),
        ("-Inf", Comma, f64::NEG_INFINITY),
    ] {
        assert_eq!(parse_number(cell, mark), Some(value), "{cell}");
    }
    for cell in
        ["1,5", "0,123", "1,2345", "1.2.3", "1 2", "5 kg", "--5", "1-2", "$", "12 34 567", "<0.5"]
    {
        assert_eq!(parse_number(cell, Point), None, "{cell}");
    }
}

#[test]
fn times_of_day_and_durations_are_seconds() {
    for (cell, seconds) in [
        ("09:36", 34_560.0),
        ("9:36:05.5 pm", 77_765.5),
        ("12:00 AM", 0.0),
        ("-36:10:00", -130_200.0),
        ("2 days 01:00:00", 176_400.0),
        ("-1 days +23:00:00", -3600.0),
        ("1 day, 0:00:01", 86_401.0),
        ("PT1H30M", 5400.0),
        ("P1DT4H41M33.5S", 103_293.5),
        ("-P0DT0H54M53S", -3293.0),
        ("P-1DT23H58M5.5S", -114.5),
    ] {
        assert_eq!(parse_span(cell), Some(seconds), "{cell}");
    }
    for cell in
        ["3:1", "10:60", "13:00 PM", "2 daylight", "1:00:00:00", "PTO", "P1D", "P1MT1H", ":30"]
    {
        assert_eq!(parse_span(cell), None, "{cell}");
    }
}

/// The expected values are from `date -u -d ... +%s`.
#[test]
fn dates_as_spreadsheets_show_them() {
    const DAY: f64 = 1_706_659_200.0;
    for (cell, hours) in [
        ("2024-01-31", 0.0),
        ("2024/1/31", 0.0),
        ("31.01.2024", 0.0),
        ("1/31/24", 0.0),
        ("31 Jan 2024", 0.0),
        ("31-JAN-24", 0.0),
        ("31JAN2024", 0.0),
        ("Jan-24", -720.0),
        ("01/2024", -720.0),
        ("January 31st, 2024", 0.0),
        ("2024-01-31 15:30", 15.5),
        ("2024-01-31T15:30:00Z", 15.5),
        ("2024-01-31 15:30:00+02:00", 13.5),
        ("2024-01-31 15:30:00 UTC", 15.5),
        ("2024-01-31 15:30:00 -0500", 20.5),
        ("1/31/2024 3:30 PM", 15.5),
        ("1/31/2024 12:30:00 am", 0.5),
    ] {
        assert_eq!(parse_date(cell, MonthFirst), Some(DAY + 3600.0 * hours), "{cell}");
    }
    assert_eq!(parse_date("01/02/2024", DayFirst), Some(DAY + 86_400.0));
    assert_eq!(parse_date("1969-12-31T23:59:59.75", DayFirst), Some(-0.25));
    for cell in [
        "2023-02-29",
        "1.2.10",
        "10.11.12.13",
        "1-2",
        "12:30",
        "May",
        "1 2 2024",
        "2024-01-31 10:00 EST",
    ] {
        assert_eq!(parse_date(cell, DayFirst), None, "{cell}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn floats_parse_exactly(value in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL) {
        for text in [format!("{value}"), format!("{value:e}")] {
            prop_assert_eq!(parse_number(&text, Point), Some(value));
            prop_assert_eq!(parse_number(&text.replace('.', ","), Comma), Some(value));
        }
    }

    #[test]
    fn any_cell_is_a_finite_date_or_none(cell in "([0-9]{1,4}|Jan|PM|[-−/.,: T+%€(é)]){0,12}") {
        let _ = (parse_number(&cell, Point), parse_number(&cell, Comma));
        prop_assert!(parse_span(&cell).is_none_or(f64::is_finite));
        prop_assert!(parse_date(&cell, DayFirst).is_none_or(f64::is_finite));
    }
}
