//! Simulated tables and quick fits.

use mixden::{Column, Config, Data, Distribution, Effort, Frame, Model, Result, Roles, Silent};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

pub const ROWS: usize = 3_000;

pub type Rng = Xoshiro256PlusPlus;

/// A value for each row.
pub fn draw(seed: u64, mut value: impl FnMut(usize, &mut Rng) -> f64) -> Vec<f64> {
    let mut rng = Rng::seed_from_u64(seed);
    (0..ROWS).map(|row| value(row, &mut rng)).collect()
}

/// One small network.
pub fn small() -> Config {
    Config {
        effort: Some(Effort::Quick),
        n_members: Some(1),
        hidden_sizes: Some(vec![16, 16]),
        n_training_epochs: Some(30),
        n_jobs: Some(1),
        ..Config::default()
    }
}

/// Fits the target `y`, with the other roles as given.
pub fn fit_y(config: &Config, table: &Frame, roles: Roles) -> Result<Model> {
    let data = Data::new(table, &["y"]);
    let data = Data { roles: Roles { targets: data.roles.targets, ..roles }, ..data };
    Ok(mixden::fit(config, &data, &mut Silent)?.0)
}

pub fn predict_x(model: &Model, x: impl Into<Column>) -> Distribution {
    model.predict(&Frame::new([("x", x)]).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near && found.len() == expected.len(), "{found:?} is not near {expected:?}");
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// These options, over a network that trains in a moment.
pub fn tiny(options: Value) -> Config {
    let tiny = json!({
        "n_members": 1, "hidden_sizes": [8, 8], "n_training_epochs": 4, "batch_size": 64, "n_jobs": 1,
        "effort": "quick",
    });
    let read = |options| serde_json::from_value::<Config>(options).unwrap();
    read(options).or(&read(tiny))
}

pub fn fit_plain(config: &Config, table: &Frame) -> Model {
    fit_y(config, table, Roles::default()).unwrap()
}

/// y = x + N(0, 0.3²), whose entropy is 0.215, with x uniform from −2 to 2.
pub fn line(seed: u64, rows: usize) -> Frame {
    let x = draw(2 * seed, |_, rng| rng.random_range(-2.0..2.0));
    let y = draw(2 * seed + 1, |row, rng| x[row] + 0.3 * normal(rng));
    Frame::new([("x", x[..rows].to_vec()), ("y", y[..rows].to_vec())]).unwrap()
}

/// An input of each kind, and a positive `y` with a point mass at 0.
pub fn claims(rows: usize) -> Frame {
    let x = draw(0, |row, rng| if row % 17 == 3 { f64::NAN } else { normal(rng) });
    let y = draw(1, |row, rng| (x[row].max(-1.0) + normal(rng)).max(0.0));
    let levels = ["north", "south", "east"].map(String::from).into();
    Frame::new([
        ("x", x[..rows].to_vec().into()),
        (
            "region",
            Column::Categorical { levels, codes: (0..rows as u32).map(|row| row % 3).collect() },
        ),
        ("day", Column::Date((0..rows).map(|row| 1.7e9 + 86_400.0 * row as f64).collect())),
        ("y", y[..rows].to_vec().into()),
    ])
    .unwrap()
}

pub fn numbers<'a>(table: &'a Frame, name: &str) -> &'a [f64] {
    match &table.columns()[table.names().iter().position(|other| other == name).unwrap()] {
        Column::Numeric(values) => values,
        _ => panic!("`{name}` isn't numeric"),
    }
}

/// The table with one more column.
pub fn with_column(table: &Frame, name: &str, values: &[f64]) -> Frame {
    let columns = table.names().iter().map(String::as_str).zip(table.columns().iter().cloned());
    Frame::new(columns.chain([(name, values[..table.rows()].to_vec().into())])).unwrap()
}
