//! Parquet and Excel files that other programs wrote; see `fixtures/make.py`.

use super::*;

const GAP: f64 = f64::NAN;
const NOON: f64 = 1_706_702_400.25;

#[test]
fn every_parquet_type_and_codec_is_read() {
    for (name, expected) in [
        ("double", numbers(&[0.1, GAP, -2.5])),
        ("single", numbers(&[0.5, GAP, -2.5])),
        ("half", numbers(&[0.5, GAP, -2.5])),
        ("u32", numbers(&[4e9, GAP, 1.0])),
        ("u64", numbers(&[2f64.powi(64), GAP, 1.0])),
        ("money", numbers(&[12.34, GAP, -0.07])),
        ("flag", texts(&["true", "", "false"])),
        ("text", texts(&["NA", "", "007"])),
        ("day", dates(&[1_706_659_200.0, GAP, -86_400.0])),
        ("naive", dates(&[NOON, GAP, -86_400.0])),
        ("zoned", dates(&[NOON, GAP, -86_400.0])),
    ] {
        let found = read_path(&fixture("types.parquet"), &ReadOptions::default(), &any(&[name]));
        assert_eq!(found, Ok(vec![expected]), "{name}");
    }
}

#[test]
fn parquet_columns_take_the_wanted_kind_or_are_refused() {
    let wanted =
        |name, want| read_path(&fixture("types.parquet"), &ReadOptions::default(), &[(name, want)]);
    assert_eq!(wanted("id", Want::Text), Ok(vec![texts(&["9007199254740993", "", "-1"])]));
    assert_eq!(wanted("text", Want::Number), Ok(vec![numbers(&[GAP, GAP, 7.0])]));
    assert_refused(wanted("day", Want::Number), &["row 1, column `day`", "not a number"]);
    assert_refused(wanted("nested", Want::Any), &["types.parquet: column `nested`", "--ignore"]);
    assert_refused(wanted("__index_level_0__", Want::Any), &["no column named"]);
}

#[test]
fn cut_files_are_refused() {
    for name in ["types.parquet", "book.xlsx"] {
        let bytes = std::fs::read(fixture(name)).unwrap();
        assert_refused(read(&bytes[..bytes.len() / 2], &["double"]), &["can't be read"]);
    }
}

#[test]
fn a_sheet_is_read_below_its_title() {
    let sheet = |name: Option<&str>, columns: &[&str]| {
        let options = ReadOptions { sheet: name.map(Into::into), ..ReadOptions::default() };
        read_path(&fixture("book.xlsx"), &options, &any(columns))
    };
    let expected = vec![
        dates(&[NOON, -86_400.0]),
        numbers(&[1.234, GAP]),
        texts(&["true", "false"]),
        texts(&["007", "12"]),
    ];
    assert_eq!(sheet(None, &["when", "amount", "flag", "code"]), Ok(expected));
    assert_eq!(sheet(Some("other"), &["amount"]), Ok(vec![numbers(&[5.0])]));
    assert_refused(sheet(Some("third"), &["amount"]), &["no sheet named `third`", "other"]);
}
