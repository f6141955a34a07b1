//! Simulated tables and quick fits, for the tests of inputs and targets.

use mixden::{Column, Config, Data, Distribution, Frame, Model, Result, Roles, Silent};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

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
