//! How the kind of a column is settled.

use mixden_data::files::{DateOrder, DecimalMark};

use super::*;

/// More rows than a chunk holds, or than a survey needs.
const LONG: usize = 21_000;
const FEB_1: f64 = 1_706_745_600.0;
const JAN_2: f64 = 1_704_153_600.0;

/// A table whose column `v` repeats one cell before it ends with others.
fn ending_with(repeated: &str, last: &[&str]) -> String {
    let rows = format!("1;{repeated}\n").repeat(LONG);
    format!("k;v\n{rows}{}", last.iter().map(|cell| format!("1;{cell}\n")).collect::<String>())
}

#[test]
fn a_column_may_be_empty_for_its_first_chunks() {
    let expected = texts(&[vec![""; LONG], vec!["red"]].concat());
    assert!(read(ending_with("", &["red"]), &["v"]) == Ok(vec![expected]));
}

#[test]
fn a_stray_word_is_an_error_wherever_it_is() {
    let parts = ["t.csv: row 21001, column `v`", "\"oops\" is not a number", "--categorical"];
    assert_refused(read(ending_with("2.5", &["oops"]), &["v"]), &parts);
    assert_refused(read("v\nkg\n1\n2\n3\n", &["v"]), &["row 1, column `v`"]);
    assert_refused(
        read("v\n2024-01-01\n2024-01-02\n2024-02-30\n", &["v"]),
        &["row 3", "not a date"],
    );
}

#[test]
fn a_common_stand_in_does_not_turn_numbers_into_levels() {
    let values: Vec<_> = (0..30).map(|value| value.to_string()).collect();
    let values: Vec<_> = values.iter().map(String::as_str).collect();
    assert_refused(read(ending_with("unknown", &values), &["v"]), &["row 1,", "not a number"]);
}

#[test]
fn text_may_hold_numbers_and_dashes() {
    let expected = texts(&["A1", "7", "none", "-", ""]);
    assert_eq!(read("v\nA1\n7\nnone\n-\nNA\n", &["v"]), Ok(vec![expected]));
}

#[test]
fn gaps_have_many_spellings() {
    let found = read("k,v\n1,NA\n1,n/a\n1,?\n1,-\n1,#N/A\n1,null\n1,.\n1,NaN\n1,4\n", &["v"]);
    let mut expected = [f64::NAN; 9];
    expected[8] = 4.0;
    assert_eq!(found, Ok(vec![numbers(&expected)]));
}

#[test]
fn a_late_row_settles_the_order_of_day_and_month() {
    for (last, first) in [("13/02/2024", FEB_1), ("02/13/2024", JAN_2)] {
        let found = read(ending_with("01/02/2024", &[last]), &["v"]).unwrap();
        assert!(matches!(&found[0], Read::Dates(cells) if cells[0] == Some(first)));
    }
}

#[test]
fn a_late_row_settles_the_decimal_mark() {
    for (last, first) in [("0,5", 1234.0), ("0.5", 1.234)] {
        let found = read(ending_with("1.234", &[last]), &["v"]).unwrap();
        assert!(matches!(&found[0], Read::Numbers(cells) if cells[0] == Some(first)));
    }
}

#[test]
fn another_column_settles_a_spelling() {
    let found = read("a;b;c;d\n1.234;0,5;01/02/2024;30/01/2024\n", &["a", "b", "c", "d"]).unwrap();
    assert_eq!((&found[0], &found[2]), (&numbers(&[1234.0]), &dates(&[FEB_1])));
}

#[test]
fn doubt_is_refused_until_an_option_settles_it() {
    let text = "a;b\n7;03/03/2024\n1,234;01/02/2024\n";
    assert_refused(read(text, &["a"]), &["row 2, column `a`", "\"1,234\"", "--decimal"]);
    assert_refused(read(text, &["b"]), &["row 2, column `b`", "--date-order"]);
    let options = ReadOptions {
        decimal: Some(DecimalMark::Comma),
        date_order: Some(DateOrder::MonthFirst),
        ..ReadOptions::default()
    };
    let expected = vec![numbers(&[7.0, 1.234]), dates(&[1_709_424_000.0, JAN_2])];
    assert_eq!(read_with(text, &options, &any(&["a", "b"])), Ok(expected));
    assert_eq!(read("a,b\n1.234,1\n", &["a"]), Ok(vec![numbers(&[1.234])]));
}

#[test]
fn spellings_may_not_change_within_a_column() {
    assert_refused(read("a;b\n1,5;1\n2,5;1\n3.5;1\n", &["a"]), &["row 3", "decimal point"]);
    assert_refused(
        read("v\n13/01/2024\n14/01/2024\n01/15/2024\n", &["v"]),
        &["row 3", "month first"],
    );
    assert_refused(
        read(ending_with("2024-01-01", &["01/02/2024"]), &["v"]),
        &["row 21001", "--date-order"],
    );
}

#[test]
fn a_wanted_kind_overrules_the_cells() {
    let wanted = |want| read_with("v\n007\n12\n", &ReadOptions::default(), &[("v", want)]);
    assert_eq!(wanted(Want::Text), Ok(vec![texts(&["007", "12"])]));
    assert_refused(wanted(Want::Date), &["row 1", "not a date"]);
}

#[test]
fn a_month_with_a_day_is_not_taken_for_a_month_with_a_year() {
    assert_refused(
        read("v\nJan-01\nJan-15\nFeb-28\n", &["v"]),
        &["column `v`", "day or in a year"],
    );
    assert_eq!(read("v\nFeb-24\n", &["v"]), Ok(vec![dates(&[FEB_1])]));
    let months = dates(&[944_006_400.0, 978_307_200.0, 1_832_976_000.0]);
    assert_eq!(read("v\nDec-99\nJan-01\nFeb-28\n", &["v"]), Ok(vec![months]));
}

#[test]
fn leading_zeros_are_kept_whatever_the_decimal_mark() {
    for amount in ["0.5", "0,5"] {
        let found = read(format!("a;b\n007;{amount}\n12;1\n"), &["a", "b"]);
        assert_eq!(found, Ok(vec![texts(&["007", "12"]), numbers(&[0.5, 1.0])]));
    }
}
