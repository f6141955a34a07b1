//! The models in `tests/saved` open, and predict what they did when they were written.
//!
//! A failure here means that users' files would break. Mend the code, never the files.

use std::path::{Path, PathBuf};

use mixden::{Column, Frame, Model};
use mixden_data::MISSING_CODE;
use serde_json::Value;

/// Of a value's size, or of 1 if that is more. Instruction sets round f32 differently.
const TOLERANCE: f64 = 1e-4;
/// Of each format, so that a lost file fails too.
const MODELS: [usize; 2] = [15, 21];

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|cell| cell.as_f64().unwrap_or(f64::NAN)).collect()
}

fn column(list: &Value) -> Column {
    let cells = list.as_array().unwrap();
    if !cells.iter().any(Value::is_string) {
        return Column::Numeric(numbers(list));
    }
    let code = |(cell, row): (&Value, u32)| if cell.is_null() { MISSING_CODE } else { row };
    Column::Categorical {
        levels: cells.iter().map(|cell| cell.as_str().unwrap_or_default().into()).collect(),
        codes: cells.iter().zip(0..).map(code).collect(),
    }
}

fn folder(format: usize) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved").join(format.to_string())
}

fn models(format: usize) -> Vec<PathBuf> {
    let files = folder(format).read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension() == Some("mixden".as_ref())).collect()
}

fn check(path: &Path) -> mixden::Result<()> {
    let model = Model::load(path)?;
    let case = std::fs::read(path.with_extension("json")).unwrap();
    let case: Value = serde_json::from_slice(&case).unwrap();
    let columns = case["rows"].as_object().unwrap().iter();
    let rows = Frame::new(columns.map(|(name, list)| (name, column(list))))?;
    let (predicted, y) = (model.predict(&rows)?, numbers(&case["y"]));
    for (query, expected) in case["expected"].as_object().unwrap() {
        let found = match &**query {
            "logpdf" => predicted.logpdf(&y)?,
            "cdf" => predicted.cdf(&y)?,
            "median" => predicted.median()?,
            "far" => predicted.quantiles(&[1e-4, 1.0 - 1e-4])?,
            "interval" => model.predict_interval(&rows, 0.8)?.concat(),
            _ => panic!("unknown query {query}"),
        };
        let expected = numbers(expected);
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * b.abs().max(1.0);
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(is_near),
            "{query} of {path:?} is {found:?}, not {expected:?}"
        );
    }
    Ok(())
}

#[test]
fn every_saved_model_predicts_as_it_did() {
    for (format, count) in (1..).zip(MODELS) {
        assert_eq!(models(format).len(), count);
        for path in models(format) {
            check(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        }
    }
}

/// So nothing in a file is lost on the way in, and the newest format can't change unnoticed.
#[test]
fn a_model_of_the_newest_format_is_saved_as_it_was_read() {
    for path in models(MODELS.len()) {
        let bytes = std::fs::read(&path).unwrap();
        assert!(Model::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes, "{path:?}");
    }
}

#[test]
fn weights_that_were_taken_for_counts_open_as_the_frequency() {
    let roles = |name: &str| {
        let path = folder(1).join(name);
        let roles = Model::load(path).unwrap().schema().roles().clone();
        (roles.weight, roles.frequency)
    };
    assert_eq!(roles("mdn-cases.mixden"), (None, Some("n".into())));
    assert_eq!(roles("mdn-columns.mixden"), (Some("sample_weight".into()), None));
}
