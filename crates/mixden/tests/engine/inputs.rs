//! Each kind of input, and each role, through a whole fit.

use mixden::{Column, Config, Frame, Model, Recipe, Roles};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::simulate::{ROWS, assert_near, draw, fit_y, predict_x, small};

const DAY: f64 = 86_400.0;

/// `mean` plus normal noise of standard deviation 0.3.
fn noisy(mean: impl Fn(usize) -> f64) -> Column {
    draw(1, |row, rng| mean(row) + 0.3 * rng.sample::<f64, _>(StandardNormal)).into()
}

fn text(cells: impl IntoIterator<Item = impl ToString>) -> Column {
    Vec::from_iter(cells.into_iter().map(|cell| cell.to_string())).into()
}

fn uniform() -> Vec<f64> {
    draw(0, |_, rng| 10.0 * rng.random::<f64>())
}

fn fitted(x: impl Into<Column>, y: Column) -> Model {
    let table = Frame::new([("x", x.into()), ("y", y)]).unwrap();
    fit_y(&small(), &table, Roles::default()).unwrap()
}

#[test]
fn levels_are_learnt_and_a_new_one_is_as_uncertain_as_the_rare_ones() {
    // The last 500 rows each have a level of their own.
    let x = text((0..ROWS).map(|row| format!("k{}", if row < 2_500 { row % 50 } else { row })));
    let model = fitted(x, noisy(|row| (row % 5) as f64));
    let predicted = predict_x(&model, text(["k0", "k17", "k49", "new"]));
    assert_near(&predicted.median().unwrap()[..3], &[0.0, 2.0, 4.0], 0.2);
    let spreads = predicted.std().unwrap();
    assert_near(&spreads[..3], &[0.3; 3], 0.15);
    assert_near(&spreads[3..], &[1.45], 0.3);
}

#[test]
fn a_gap_is_information_and_an_unforeseen_one_is_the_median() {
    let x = uniform();
    let gappy: Vec<f64> = x.iter().map(|&x| if x > 9.0 { f64::NAN } else { x }).collect();
    let at_gap = |x, y| predict_x(&fitted(x, y), vec![f64::NAN, 4.5]).median().unwrap();
    assert_near(&at_gap(gappy, noisy(|row| x[row])), &[9.5, 4.5], 0.25);
    assert_near(&at_gap(x.clone(), noisy(|row| x[row])), &[5.0, 4.5], 0.25);
}

#[test]
fn a_weekly_cycle_goes_on_past_the_last_date() {
    let days = |days: std::ops::Range<usize>| Column::Date(days.map(|d| d as f64 * DAY).collect());
    let model = fitted(days(0..ROWS), noisy(|day| if day % 7 == 0 { 3.0 } else { 0.0 }));
    assert_near(&predict_x(&model, days(6_999..7_002)).median().unwrap(), &[0.0, 3.0, 0.0], 0.4);
}

#[test]
fn a_constant_column_and_a_saved_index_change_nothing() {
    let x = uniform();
    let y = noisy(|row| x[row]);
    let extras = [("one", vec![1.0; ROWS].into()), ("", draw(0, |row, _| row as f64).into())];
    let table = Frame::new(extras.into_iter().chain([("x", x.clone().into()), ("y", y.clone())]));
    let padded = fit_y(&small(), &table.unwrap(), Roles::default()).unwrap();
    let summary = padded.to_string();
    assert!(
        summary.contains("one: it is constant") && summary.contains("(no name): "),
        "{summary}"
    );
    let [padded, plain] = [padded, fitted(x, y)].map(|model| predict_x(&model, vec![3.0]).mean());
    assert_eq!(padded, plain);
}

#[test]
fn with_no_usable_input_the_fit_is_the_target_alone() {
    let predicted = predict_x(&fitted(vec![1.0; ROWS], noisy(|_| 7.0)), vec![1.0]);
    assert_near(&[predicted.mean().unwrap()[0], predicted.std().unwrap()[0]], &[7.0, 0.3], 0.05);
}

#[test]
fn one_input_of_a_billion_leaves_the_other_rows_well_fitted() {
    let mut x = uniform();
    let y = noisy(|row| x[row]);
    let clean = Frame::new([("x", x.clone().into()), ("y", y.clone())]).unwrap();
    x[5] = 1e9;
    let wild = Frame::new([("x", x.into()), ("y", y)]).unwrap();
    for (recipe, epochs) in [(Recipe::Auto, 30), (Recipe::Classic, 200)] {
        let config = Config { recipe: Some(recipe), n_training_epochs: Some(epochs), ..small() };
        let [without, with] = [&clean, &wild].map(|table| {
            fit_y(&config, table, Roles::default()).unwrap().score(&clean).unwrap().nll
        });
        // The noise has an entropy of 0.215, and the target alone one of 2.3.
        assert!(with < without + 0.05 && with < 0.4, "{recipe:?}: {with} against {without}");
    }
}

#[test]
fn weights_count_and_a_weight_of_zero_is_an_absent_row() {
    let (weights, means) = ([0.0, 1.0, 3.0], [100.0, 0.0, 2.0]);
    let w = draw(0, |row, _| weights[row % 3]).into();
    let table = Frame::new([("x", uniform().into()), ("w", w), ("y", noisy(|row| means[row % 3]))]);
    let table = table.unwrap();
    let kept = table.select(&(0..ROWS).filter(|row| row % 3 > 0).collect::<Vec<_>>());
    let roles = Roles { weight: Some("w".into()), ..Roles::default() };
    let [all, kept] = [table, kept].map(|table| {
        predict_x(&fit_y(&small(), &table, roles.clone()).unwrap(), vec![5.0]).mean().unwrap()
    });
    assert_eq!(all, kept);
    assert_near(&all, &[1.5], 0.15);
}

#[test]
fn groups_and_times_keep_validation_honest() {
    // The target is constant within runs of 30 rows, each of which `x` names.
    let effects = draw(2, |_, rng| 3.0 * rng.sample::<f64, _>(StandardNormal));
    let run = || text((0..ROWS).map(|row| format!("k{}", row / 30)));
    let order = draw(0, |row, _| (row / 30) as f64).into();
    let table = Frame::new([("x", run()), ("run", order), ("y", noisy(|row| effects[row / 30]))]);
    let (table, run) = (table.unwrap(), Some("run".to_string()));
    let nll =
        |roles| fit_y(&small(), &table, roles).unwrap().summary().validation.as_ref().unwrap().nll;
    // The entropy is 0.2 in a known run, and 2.5 in a new one.
    assert!(nll(Roles { ignore: vec!["run".into()], ..Roles::default() }) < 1.0);
    assert!(nll(Roles { group: run.clone(), ..Roles::default() }) > 2.0);
    assert!(nll(Roles { time: run, ..Roles::default() }) > 2.0);
}
