//! One table, saved in the ways that people save it.

use std::io::Write;

use mixden_data::files::{CELL_BYTES, ROW_BYTES};

use super::*;

const CLEAN: &str = "city,x,y\nZürich,-1.5,1234.5\nMünchen,,2\nGenève,3,0.25\n";
const NAMES: [&str; 3] = ["city", "x", "y"];

#[track_caller]
fn assert_same_as_clean(bytes: impl AsRef<[u8]>) {
    let expected = vec![
        texts(&["Zürich", "München", "Genève"]),
        numbers(&[-1.5, f64::NAN, 3.0]),
        numbers(&[1234.5, 2.0, 0.25]),
    ];
    assert_eq!(read(&bytes, &NAMES), Ok(expected), "{}", String::from_utf8_lossy(bytes.as_ref()));
}

#[test]
fn dialects_give_the_same_table() {
    assert_same_as_clean(CLEAN);
    assert_same_as_clean(CLEAN.trim_end());
    for (from, to) in [
        (",", "\t"),
        (",", ";"),
        (",", "|"),
        (",", " , "),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", ",\n"),
    ] {
        assert_same_as_clean(CLEAN.replace(from, to));
    }
    assert_same_as_clean(CLEAN.replace(',', ";").replace('.', ",").replace("1234", "1.234"));
    assert_same_as_clean(CLEAN.replace("1234.5", "\"1,234.5\""));
}

#[test]
fn encodings_give_the_same_table() {
    assert_same_as_clean(format!("\u{feff}{CLEAN}"));
    let units = || "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
    assert_same_as_clean(units().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_same_as_clean(units().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn an_older_encoding_must_be_named() {
    let named = ReadOptions { encoding: Some("windows-1252".into()), ..ReadOptions::default() };
    let late = format!("city,x\n{}Forlì,£1\n", "Bern,1\n".repeat(50_000));
    for (text, place) in
        [(&*late, "row 50001"), ("Title\n°C,city,x\n3,Forlì,£1\n", "row 2 from the top")]
    {
        let bytes = encoding_rs::WINDOWS_1252.encode(text).0;
        assert_refused(read(&bytes, &["city", "x"]), &[place, "--encoding windows-1252"]);
        assert_eq!(
            read_with(&bytes, &named, &any(&["city", "x"])),
            Ok(read(text, &["city", "x"]).unwrap())
        );
    }
}

#[test]
fn flags_spelt_like_a_name_are_not_the_header() {
    assert_eq!(read("smoker,insured,y\nN,Y,1\nY,Y,2\n", &["y"]), Ok(vec![numbers(&[1.0, 2.0])]));
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    for rows in ["2,\"old\n3,b\n4,\"fine\"\n", "2,\"old\r\n3,pipe 12\"\r\n"] {
        assert_refused(read(format!("x,note\n1,a\n{rows}5,c\n"), &["x"]), &["row 2", "a quote"]);
    }
    let address = "x,address\n1,\"12 High St\nLeeds, UK\"\n2,b\n";
    assert_eq!(read(address, &["x"]), Ok(vec![numbers(&[1.0, 2.0])]));
}

#[test]
fn totals_are_found_by_their_sum() {
    let rows = String::from_iter((1..=20).map(|row| format!("a,{row}\n")));
    let with = |foot: &str| read(format!("name,loss\n{rows}{foot}"), &["loss"]);
    for foot in [",210\n", "All losses,210.1\nAverage,10.5\nSource: ledger,\n"] {
        assert_refused(with(foot), &["row 21, column `loss`", "totals"]);
    }
    assert!(with("storm,211\n").is_ok() && with(&format!("storm,210\n{rows}")).is_ok());
}

#[test]
fn an_accountants_dash_is_zero() {
    let with = |cell: &str| read(format!("id,loss\n1,\" 1,200.50 \"\n2,{cell}\n"), &["loss"]);
    for (cell, value) in
        [(" -   ", 0.0), (" $-   ", 0.0), (" -   € ", 0.0), ("-", f64::NAN), (" -", f64::NAN)]
    {
        assert_eq!(with(cell), Ok(vec![numbers(&[1200.5, value])]), "{cell:?}");
    }
    assert_refused(with(" - "), &["row 2, column `loss`", "accounting"]);
}

#[test]
fn gzip_is_read_and_a_cut_one_is_refused() {
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipper.write_all(CLEAN.as_bytes()).unwrap();
    let zipped = zipper.finish().unwrap();
    assert_same_as_clean(&zipped);
    assert_refused(read(&zipped[..zipped.len() - 10], &NAMES), &["t.csv", "can't be read"]);
}

#[test]
fn what_surrounds_the_table_is_skipped() {
    for above in [
        "Report\n\n",
        "Report,,\n,,\n",
        "y\n",
        "Exported,2024-01-01\nBy,someone\n",
        "place,sizes,sizes\n",
    ] {
        assert_same_as_clean(format!("{above}{CLEAN}"));
    }
    assert_same_as_clean(CLEAN.replace("\nMü", "\n\n,,\n  \nMü") + ",,\n\n");
    assert_same_as_clean(CLEAN.replace("city,x,y", " City ,X,Y"));
}

#[test]
fn an_exact_name_wins() {
    assert_eq!(read("R,r\n1,2\n", &["r", "R"]), Ok(vec![numbers(&[2.0]), numbers(&[1.0])]));
}

#[test]
fn one_column_is_not_split() {
    let cities = texts(&["New York", "", "San Jose"]);
    assert_eq!(read("home town\nNew York\n\"\"\nSan Jose\n", &["home town"]), Ok(vec![cities]));
}

#[test]
fn columns_that_are_not_needed_cause_no_error() {
    let long = "z".repeat(CELL_BYTES + 1);
    let text = format!("a,a,when,x,note\n1,2,01/02/2024,5,b\noops,2,01/02/2024,6,{long}\n");
    assert_eq!(read(&text, &["x"]), Ok(vec![numbers(&[5.0, 6.0])]));
    assert_refused(read(&text, &["a"]), &["column `a`", "two columns"]);
    assert_refused(read(&text, &["note"]), &["row 2, column `note`", "limit of 1048576"]);
}

#[test]
fn broken_rows_are_named() {
    assert_refused(read(format!("{CLEAN}Bern,4"), &NAMES), &["t.csv: row 4", "3 cells"]);
    assert_refused(read(format!("{CLEAN}Bern,4,5,6\n"), &NAMES), &["row 4", "has 4"]);
    assert_refused(read("x,note\n1,a\n2,\"b\n3,c\n", &["x"]), &["row 2", "never closed"]);
    assert_refused(read(format!("{CLEAN}Total,1.5,1236.75\n"), &NAMES), &["row 4", "totals"]);
    assert_refused(read("", &NAMES), &["empty"]);
}

#[test]
fn a_row_past_the_limit_is_refused() {
    let text = format!("x,note\n1,a\n2,\"{}\"\n", "z".repeat(ROW_BYTES + (1 << 20)));
    assert_refused(read(text, &["x"]), &["row 2", "limit"]);
}

#[test]
fn columns_past_the_limit_are_refused() {
    let header = vec!["x"; mixden_data::limits::COLUMNS.most + 1].join(",");
    let options = ReadOptions { delimiter: Some(b','), ..ReadOptions::default() };
    assert_refused(read_with(header, &options, &[]), &["t.csv: the number of columns is 20001"]);
}

#[test]
fn a_table_with_an_unusual_separator_is_told_the_flag() {
    assert_refused(read("x~y\n1~2\n3~4\n", &["y"]), &["no column named `y`", "--delimiter"]);
}
