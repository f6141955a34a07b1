//! Reads and writes real files through the public interface.

mod formats;
mod kinds;
mod layouts;
mod saved;
mod spellings;
mod writing;

use std::path::{Path, PathBuf};

use mixden_data::files::{ReadOptions, Table, Want};
use mixden_data::{Column, MISSING_CODE, Source};

/// A whole column, in a form that compares equal at its gaps.
#[derive(Debug, PartialEq)]
enum Read {
    Numbers(Vec<Option<f64>>),
    Dates(Vec<Option<f64>>),
    Texts(Vec<Option<String>>),
}

fn gaps(values: &[f64]) -> Vec<Option<f64>> {
    values.iter().map(|&value| Some(value).filter(|value| !value.is_nan())).collect()
}

fn numbers(values: &[f64]) -> Read {
    Read::Numbers(gaps(values))
}

fn dates(values: &[f64]) -> Read {
    Read::Dates(gaps(values))
}

/// An empty text is a gap.
fn texts(values: &[&str]) -> Read {
    Read::Texts(values.iter().map(|text| (!text.is_empty()).then(|| text.to_string())).collect())
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/table/fixtures").join(name)
}

fn read_path(
    path: &Path,
    options: &ReadOptions,
    wanted: &[(&str, Want)],
) -> Result<Vec<Read>, String> {
    let read = || {
        let expected: Vec<_> = wanted.iter().map(|(name, _)| name.to_string()).collect();
        let table = Table::open(path, options, &expected)?;
        let columns = wanted.iter().map(|&(name, want)| Ok((table.position(name)?, want)));
        let mut whole: Vec<Read> = Vec::new();
        table.select(&columns.collect::<mixden_data::Result<Vec<_>>>()?)?.in_chunks_of(5000).scan(
            &mut |frame| {
                for (position, column) in frame.columns().iter().enumerate() {
                    match (whole.get_mut(position), to_read(column)) {
                        (None, first) => whole.push(first),
                        (Some(Read::Numbers(all)), Read::Numbers(more))
                        | (Some(Read::Dates(all)), Read::Dates(more)) => all.extend(more),
                        (Some(Read::Texts(all)), Read::Texts(more)) => all.extend(more),
                        _ => panic!("a column changed its kind between chunks"),
                    }
                }
                Ok(())
            },
        )?;
        Ok(whole)
    };
    read().map_err(|error: mixden_data::Error| error.to_string())
}

fn to_read(column: &Column) -> Read {
    match column {
        Column::Numeric(values) => numbers(values),
        Column::Date(values) => dates(values),
        Column::Categorical { levels, codes } => Read::Texts(
            codes
                .iter()
                .map(|&code| (code != MISSING_CODE).then(|| levels[code as usize].clone()))
                .collect(),
        ),
    }
}

fn read_with(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    wanted: &[(&str, Want)],
) -> Result<Vec<Read>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    std::fs::write(&path, bytes).unwrap();
    read_path(&path, options, wanted)
}

fn any<'a>(names: &[&'a str]) -> Vec<(&'a str, Want)> {
    names.iter().map(|&name| (name, Want::Any)).collect()
}

fn read(bytes: impl AsRef<[u8]>, names: &[&str]) -> Result<Vec<Read>, String> {
    read_with(bytes, &ReadOptions::default(), &any(names))
}

#[track_caller]
fn assert_refused(result: Result<Vec<Read>, String>, parts: &[&str]) {
    let Err(message) = result else { panic!("not refused") };
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
