//! Columns on their way out.

use std::ops::ControlFlow;

use mixden_data::files::{Cells, Format, Writer};

use super::*;

/// Copies columns of a file, as `--keep` does.
pub(super) fn copy(path: &Path, names: &[&str], format: Format) -> Vec<u8> {
    let table = Table::open(path, &ReadOptions::default(), &[]).unwrap();
    let kept: Vec<_> = names.iter().map(|name| table.position(name).unwrap()).collect();
    let mut writer =
        Writer::new(Vec::new(), format, names.iter().map(|&name| name.into()).collect());
    let rows = table.select(&[]).unwrap().keeping(&kept).unwrap();
    rows.visit(|chunk| {
        writer.write(&chunk.kept).unwrap();
        Ok(ControlFlow::Continue(()))
    })
    .unwrap();
    writer.finish().unwrap()
}

#[test]
fn kept_columns_survive_every_format() {
    let names = ["double", "id", "u64", "flag", "text", "day", "naive", "zoned"];
    let expected = "double,id,u64,flag,text,day,naive,zoned\n\
        0.1,9007199254740993,18446744073709551615,true,NA,2024-01-31,2024-01-31T12:00:00.25,2024-01-31T12:00:00.25Z\n\
        ,,,,,,,\n\
        -2.5,-1,1,false,007,1969-12-31,1969-12-31T00:00:00,1969-12-31T00:00:00Z\n";
    let folder = tempfile::tempdir().unwrap();
    for name in ["out.parquet", "out.csv", "out.TSV.gz"] {
        let path = folder.path().join(name);
        std::fs::write(&path, copy(&fixture("types.parquet"), &names, Format::of(&path).unwrap()))
            .unwrap();
        assert_eq!(
            String::from_utf8(copy(&path, &names, Format::CSV)).unwrap(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn kept_identifiers_lose_no_digit() {
    let names = ["money", "account", "tick", "hash"];
    let expected = "money,account,tick,hash\n\
        12.34,10000000000000000000000000000000000001,2024-01-31T12:00:00.000000001,ff01\n\
        ,,,\n\
        -0.07,-1,1969-12-31T23:59:59.999999999,fe01\n";
    let copied = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&copied, copy(&fixture("types.parquet"), &names, Format::Parquet)).unwrap();
    assert_eq!(String::from_utf8(copy(copied.path(), &names, Format::CSV)).unwrap(), expected);
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let cells =
        ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", "007", "-5", "-1,5", "+3e2", "-", "a=b"];
    let mut writer = Writer::new(Vec::new(), Format::CSV, vec!["=name".into()]);
    writer.write(&[Cells::Text(cells.into_iter().map(Some).collect())]).unwrap();
    let expected =
        "'=name\n'=1+1\n'@SUM(A1)\n'+A1\n'-2+3\n'\t=1\n007\n-5\n\"-1,5\"\n+3e2\n-\na=b\n";
    assert_eq!(String::from_utf8(writer.finish().unwrap()).unwrap(), expected);
}

#[test]
fn numbers_are_written_exactly_and_in_order() {
    let values: Vec<f64> = (0..10_000)
        .map(|row| f64::from(row - 5000).powi(7) / 3e13)
        .chain([f64::INFINITY, 5e-324])
        .collect();
    let mut writer = Writer::new(Vec::new(), Format::CSV, vec!["v".into()]);
    writer.write(&[values.clone().into()]).unwrap();
    assert_eq!(read(writer.finish().unwrap(), &["v"]), Ok(vec![numbers(&values)]));
}

#[test]
fn parquet_rows_stay_in_order_across_row_groups() {
    let values: Vec<f64> = (0..2_300_000).map(|row| f64::from(row % 1009)).collect();
    let mut writer = Writer::new(Vec::new(), Format::Parquet, vec!["v".into()]);
    values.chunks(100_000).for_each(|chunk| writer.write(&[chunk.to_vec().into()]).unwrap());
    assert!(read(writer.finish().unwrap(), &["v"]) == Ok(vec![numbers(&values)]));
}
