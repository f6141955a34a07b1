//! Text as programs other than spreadsheets save it, and rows that aren't data.

use mixden_data::files::{Format, HashRows};

use super::*;

fn x_and_y() -> Result<Vec<Read>, String> {
    Ok(vec![numbers(&[4.5, 12.0, 7.0]), numbers(&[1.0, 2.5, -3.0])])
}

#[test]
fn spaces_comments_row_names_and_units_leave_the_same_table() {
    for text in [
        "# y is measured\n# units: m\n   x     y\n 4.5   1.0\n12.0   2.5\n 7.0  -3.0\n",
        "# by hand, in 2024\n# x y\n4.5 1\n12 2.5\n# a pause\n7 -3\n",
        "# x,y\n4.5,1\n12,2.5\n7,-3\n# end of file\n",
        "\"x\"\t\"y\"\n1\t4.5\t1\n2\t12\t2.5\n3\t7\t-3\n",
        "\"x\" \"y\"\n\"a b\" 4.5 1\n\"c\" 12 2.5\n\"d\" 7 -3\n",
        "x,y\n-,-\n4.5,1\n12,2.5\n7,-3\n",
        "x,y\n(m),kg\n4.5,1\n12,2.5\n7,-3\n",
        "{\"x\":4.5,\"y\":1}\n{\"y\":2.5,\"x\":12,\"z\":[]}\n\n{\"x\":7,\"y\":-3}\n",
    ] {
        assert_eq!(read(text, &["x", "y"]), x_and_y(), "{text}");
        assert_eq!(read(zstd::encode_all(text.as_bytes(), 1).unwrap(), &["x", "y"]), x_and_y());
    }
    assert_refused(read("x,y\n-,kg\n4.5,1\n12,2.5\n", &["x"]), &["row 1", "\"kg\"", "units"]);
}

#[test]
fn a_whole_row_that_begins_with_a_hash_is_asked_about() {
    let text = "k,x,y\na,4.5,1\n#b,9,9\nb,12,2.5\nc,7,-3\n";
    assert_refused(read(text, &["x"]), &["row 2", "--hash-rows"]);
    let with = |rows| {
        let options = ReadOptions { hash_rows: Some(rows), ..ReadOptions::default() };
        read_with(text, &options, &any(&["x", "y"]))
    };
    assert_eq!(with(HashRows::Comments), x_and_y());
    assert_eq!(with(HashRows::Data).unwrap()[0], numbers(&[4.5, 9.0, 12.0, 7.0]));
    assert_eq!(read("k,x,y\n#f00,4.5,1\n#0f0,12,2.5\n#00f,7,-3\n", &["x", "y"]), x_and_y());
    assert_eq!(read("#,x,y\n1,4.5,1\n#N/A,12,2.5\n3,7,-3\n", &["x", "y"]), x_and_y());
}

#[test]
fn a_table_with_no_header_is_told_the_flag() {
    let text = "4.5,1\n12,2.5\n7,-3\n";
    assert_refused(read(text, &["y"]), &["no column named `y`", "--names"]);
    let options =
        ReadOptions { names: Some(vec!["x".into(), "y".into()]), ..ReadOptions::default() };
    assert_eq!(read_with(text, &options, &any(&["x", "y"])), x_and_y());
}

#[test]
fn every_row_comes_out() {
    for end in ["\n", "\r\n", "\r"] {
        let found = read("x\n\n1\n\n2\n\n".replace('\n', end), &["x"]);
        assert_eq!(found, Ok(vec![numbers(&[f64::NAN, 1.0, f64::NAN, 2.0, f64::NAN])]), "{end:?}");
    }
    assert_eq!(read("x\n1\n2", &["x"]), Ok(vec![numbers(&[1.0, 2.0])]));
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), "a,b\n1,2\n,\n3,4\n,\n");
    std::fs::write(&file, text).unwrap();
    assert_eq!(writing::copy(file.path(), &["a", "b"], Format::CSV), text.as_bytes());
}

#[test]
fn summaries_are_named_wherever_they_stand() {
    let rows =
        |from: u32| String::from_iter((from..from + 20).map(|it| format!("a,{it},{}\n", 2 * it)));
    let with = |parts: &[&str]| read(format!("k,x,y\n{}", parts.concat()), &["k", "x", "y"]);
    for label in ["Total", "Yhteensä", ""] {
        let total = format!("{label},210,420\n");
        assert_refused(with(&[&total, &rows(1)]), &["row 1,", "sum of the cells below"]);
        assert_refused(with(&[&total, &rows(1), &rows(5)]), &["row 1,", "sum of the cells below"]);
        assert_refused(with(&[&rows(1), &total, &rows(5)]), &["row 21,", "sum of the cells above"]);
    }
    assert_refused(with(&["a,1,2\na,2,5\na Total,3,7\n", &rows(1)]), &["row 3,", "totals"]);
    assert_refused(with(&[&rows(1), "Average,10.5,21\n"]), &["row 21,", "mean"]);
    assert_refused(with(&["Mean,10.5,21\n", &rows(1)]), &["row 1,", "mean"]);
    assert!(with(&[&rows(1), "Average,4,30\n"]).is_ok());
    assert!(with(&[&rows(1), "Total,4,30\n", &rows(1)]).is_ok());
}

#[test]
fn one_sum_among_many_counts_is_chance() {
    let text = format!("a,b,c,d,e\n{}12,0,3,1,2\n", "1,2,1,3,1\n".repeat(12));
    assert!(read(text, &["a", "b", "c", "d", "e"]).is_ok());
}

#[test]
fn an_older_encoding_matters_only_in_the_columns_that_are_read() {
    let bytes = b"x,note,y\n4.5,caf\xe9,1\n12,,2.5\n7,\xa3,-3\n";
    assert_eq!(read(bytes, &["x", "y"]), x_and_y());
    assert_refused(read(bytes, &["note"]), &["row 1, column `note`", "--encoding"]);
}

#[test]
fn other_formats_are_refused_by_name() {
    for (start, name) in [
        (&b"<stata_dta><header>"[..], "Stata"),
        (b"\x72\x02\x01\x00\x04\x00", "Stata"),
        (b"$FL2@(#) IBM", "SPSS"),
        (b"SQLite format 3\0", "SQLite"),
        (b"BZh91AY&SY", "bzip2"),
        (b"[\n {\"y\": 1}]", "JSON array"),
    ] {
        assert_refused(read(start, &["y"]), &[name, "isn't read"]);
    }
}

#[test]
fn two_digit_years_that_may_be_of_either_century_are_refused() {
    let births = "born\n5/25/75\n1/13/40\n3/3/05\n";
    assert_refused(read(births, &["born"]), &["row 2, column `born`", "two-digit year"]);
    let elders = "born\n5/25/35\n1/13/62\n";
    assert_refused(read(elders, &["born"]), &["row 2, column `born`", "two-digit year"]);
    assert!(read("born\n5/25/75\n1/13/2040\n3/3/05\n", &["born"]).is_ok());
}
