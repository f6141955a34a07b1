//! Rare events and open intervals, where the inputs say little and training stops early.

use mixden::{Column, Config, Distribution, Frame, ModelKind, Roles};
use rand::RngExt;
use rand_distr::{Exp1, Poisson};

use crate::simulate::{ROWS, assert_near, draw, fit_y, normal, predict_x, small, with_column};

fn beside_noise(y: Vec<f64>) -> Frame {
    Frame::new([("x", draw(7, |_, rng| rng.random())), ("y", y)]).unwrap()
}

/// Each model's distribution at the middle of x.
fn predictions(table: &Frame, roles: &Roles) -> [Distribution; 2] {
    [ModelKind::Mdn, ModelKind::Kmn].map(|kind| {
        let model = fit_y(
            &Config { model: Some(kind), n_members: Some(4), ..small() },
            table,
            roles.clone(),
        )
        .unwrap();
        predict_x(&model, vec![0.5])
    })
}

#[test]
fn rare_crashes_keep_their_probability() {
    let y = draw(0, |row, rng| normal(rng) - if row % 200 == 0 { 20.0 } else { 0.0 });
    for predicted in predictions(&beside_noise(y), &Roles::default()) {
        assert_near(&predicted.cdf(&[-10.0]).unwrap(), &[0.005], 0.002);
    }
}

#[test]
fn the_lowest_count_can_be_nearly_certain() {
    let y = draw(0, |_, rng| rng.sample(Poisson::new(0.05).unwrap()));
    for predicted in predictions(&beside_noise(y), &Roles::default()) {
        assert_near(&predicted.pdf(&[0.0]).unwrap(), &[(-0.05_f64).exp()], 0.015);
    }
}

#[test]
fn most_can_outlive_the_follow_up() {
    let lives = draw(0, |_, rng| 10.0 * rng.sample::<f64, _>(Exp1));
    let flags = Vec::from_iter(lives.iter().map(|&life| f64::from(life > 1.0)));
    let table = beside_noise(lives.iter().map(|life| life.min(1.0)).collect());
    let roles = Roles { right_censored: Some("alive".into()), ..Roles::default() };
    for predicted in predictions(&with_column(&table, "alive", &flags), &roles) {
        assert_near(&predicted.sf(&[1.0]).unwrap(), &[(-0.1_f64).exp()], 0.02);
        assert_near(&predicted.sf(&[0.2]).unwrap(), &[(-0.02_f64).exp()], 0.009);
    }
    // Over all the rows, the finish keeps the share that was seen to outlive it.
    let (table, kmn) = (with_column(&table, "alive", &flags), Some(ModelKind::Kmn));
    let model = fit_y(&Config { model: kmn, n_members: Some(4), ..small() }, &table, roles);
    let chances = model.unwrap().predict(&table).unwrap().sf(&[1.0; ROWS]).unwrap();
    assert_near(&[chances.iter().sum()], &[flags.iter().sum()], 25.0);
}

#[test]
fn a_level_that_validation_never_sees_is_still_learnt() {
    let levels = Vec::from(["a", "b", "c", "rare"].map(String::from));
    let column = |codes| Column::Categorical { levels: levels.clone(), codes };
    let code = |row: usize| if row < 20 { 3 } else { row as u32 % 3 };
    let y = draw(0, |row, rng| normal(rng) + if code(row) == 3 { 3.0 } else { 0.0 });
    let rare_mean = y[..20].iter().sum::<f64>() / 20.0;
    let table =
        Frame::new([("x", column((0..ROWS).map(code).collect())), ("y", y.into())]).unwrap();
    let (train, validation) = (Vec::from_iter(0..2500), Vec::from_iter(2500..ROWS));
    let (train, validation) = (table.select(&train), table.select(&validation));
    let data = mixden::Data { validation: Some(&validation), ..mixden::Data::new(&train, &["y"]) };
    let config = Config { n_members: Some(2), n_jobs: Some(1), ..Config::default() };
    let model = mixden::fit(&config, &data, &mut mixden::Silent).unwrap().0;
    assert_near(&predict_x(&model, column(vec![3, 0])).median().unwrap(), &[rare_mean, 0.0], 0.4);
}

#[test]
fn a_flag_that_few_rows_have_is_learnt() {
    let flags = Vec::from_iter((0..ROWS).map(|row| f64::from(row % 200 == 0)));
    let x = draw(1, |_, rng| normal(rng));
    let y = draw(0, |row, rng| normal(rng) + 0.5 * x[row] + 3.0 * flags[row]);
    let flagged_mean = y.iter().step_by(200).sum::<f64>() / 15.0;
    let inputs = (1..5).map(|seed| (format!("x{seed}"), draw(seed, |_, rng| normal(rng))));
    let table = Frame::new(inputs.chain([("flag".into(), flags), ("y".into(), y)])).unwrap();
    let model = fit_y(&Config::default(), &table, Roles::default()).unwrap();
    let flagged = table.select(&Vec::from_iter((0..ROWS).step_by(200)));
    let means = model.predict(&flagged).unwrap().mean().unwrap();
    assert_near(&[means.iter().sum::<f64>() / 15.0], &[flagged_mean], 0.4);
}

#[test]
fn the_baseline_of_a_large_table_sees_every_phase_of_a_cycle() {
    let rows = 0..120_000_u32;
    let y = rows.clone().map(|row| f64::from(row % 2) * 10.0 + f64::from(row).sin());
    let table = Frame::new([("x", Vec::from_iter(rows.map(f64::from))), ("y", y.collect())]);
    let config = Config { n_training_epochs: Some(1), n_members: Some(1), ..small() };
    let model = fit_y(&config, &table.unwrap(), Roles::default()).unwrap();
    assert_near(&model.baseline().unwrap().cdf(&[5.0]).unwrap(), &[0.5], 0.02);
}

#[test]
fn one_wild_target_has_no_say_in_the_tail() {
    let y = draw(0, |row, rng| if row == 3 { 1e9 } else { normal(rng) });
    let table = beside_noise(y).select(&Vec::from_iter(0..600));
    let model = fit_y(&Config { n_members: Some(4), ..small() }, &table, Roles::default()).unwrap();
    let predicted = predict_x(&model, vec![0.5]);
    assert_near(&predicted.mean().unwrap(), &[0.0], 0.15);
    assert_near(&predicted.quantiles(&[0.999]).unwrap(), &[3.09], 1.0);
}
