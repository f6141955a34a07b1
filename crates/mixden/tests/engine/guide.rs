//! The guide and the stack, through whole fits.

use mixden::{Column, Config, Data, Effort, Frame, GuideChoice, Model, ModelKind, Roles, Silent};
use rand::RngExt;
use rand_distr::{Exp1, Poisson};

use crate::simulate::{
    assert_near, draw, fit_plain, fit_y, line, normal, numbers, predict_x, small, with_column,
};

fn guided(kind: ModelKind) -> Config {
    Config { model: Some(kind), effort: None, n_members: Some(3), n_jobs: Some(2), ..small() }
}

/// The share of the rows within the model's central 90%.
fn coverage(model: &Model, table: &Frame) -> f64 {
    let levels = model.predict(table).unwrap().cdf(numbers(table, "y")).unwrap();
    levels.iter().filter(|level| (0.05..0.95).contains(*level)).count() as f64 / levels.len() as f64
}

/// The sum of 20 inputs plus standard normal noise, whose entropy is 1.419.
fn linear(seed: u64, rows: usize) -> Frame {
    let inputs = Vec::from_iter((1..=20).map(|at| draw(100 * seed + at, |_, rng| normal(rng))));
    let y = draw(100 * seed, |row, rng| inputs.iter().map(|x| x[row]).sum::<f64>() + normal(rng));
    let named = inputs.iter().enumerate().map(|(at, x)| (format!("x{at}"), x[..rows].to_vec()));
    Frame::new(named.chain([("y".into(), y[..rows].to_vec())])).unwrap()
}

#[test]
fn a_linear_truth_is_fitted_about_as_well_as_by_least_squares() {
    // Least squares loses ½ ln(1 + p/(n − p − 1)) to the truth.
    let best = 1.419 + 0.5 * (1.0_f64 + 21.0 / 278.0).ln();
    for kind in [ModelKind::Mdn, ModelKind::Kmn] {
        let model = fit_plain(&guided(kind), &linear(0, 300));
        let nll = model.score(&linear(1, 2_000)).unwrap().nll;
        assert!(nll < best + 0.1 && model.summary().guide_gain > Some(0.1), "{nll}\n{model}");
    }
}

#[test]
fn a_clear_trend_goes_on_in_a_number_or_a_date_and_a_sine_is_doubted() {
    const DAY: f64 = 86_400.0;
    let table = |column: fn(Vec<f64>) -> Column,
                 mean: fn(f64) -> f64,
                 days: std::ops::Range<usize>| {
        let x = Vec::from_iter(days.map(|day| day as f64));
        let y = draw(x[0] as u64, |row, rng| x.get(row).map_or(0.0, |&x| mean(x)) + normal(rng));
        let seconds = x.iter().map(|day| day * DAY).collect();
        Frame::new([("x", column(seconds)), ("y", y[..x.len()].to_vec().into())]).unwrap()
    };
    let [rise, wave]: [fn(f64) -> f64; 2] = [|x| x / 10.0, |x| 5.0 * (x / 20.0).sin()];
    for (column, kind) in
        [(Column::Numeric as fn(_) -> _, ModelKind::Kmn), (Column::Date, ModelKind::Mdn)]
    {
        let model = fit_plain(&guided(kind), &table(column, rise, 0..400));
        let later = table(column, rise, 400..500);
        assert!(coverage(&model, &later) >= 0.8, "{model}");
        assert_near(&model.predict(&later).unwrap().median().unwrap()[99..], &[49.9], 1.0);
    }
    let model = fit_plain(&guided(ModelKind::Mdn), &table(Column::Numeric, wave, 0..400));
    assert!(coverage(&model, &table(Column::Numeric, wave, 400..500)) >= 0.8);
    let spreads = predict_x(&model, vec![200.0 * DAY, 450.0 * DAY, 1e30]).std().unwrap();
    assert!(spreads[0] < 1.3 && spreads[1] > 2.5 && spreads[2] < 40.0, "{spreads:?}");
}

#[test]
fn a_rows_guide_value_does_not_give_away_its_target() {
    // The mean is flat, so all that moves a row's value is the noise that the guide was fitted to.
    let table = |seed: u64| {
        let x = Vec::from_iter((1..5).map(|at| draw(10 * seed + at, |_, rng| normal(rng))));
        let y = draw(10 * seed, |row, rng| (0.5 * x[0][row]).exp() * normal(rng));
        let columns = ["y", "a", "b", "c", "d"].into_iter().zip([y].into_iter().chain(x));
        Frame::new(columns.map(|(name, values)| (name, values[..1_500].to_vec()))).unwrap()
    };
    for seed in 0..2 {
        let model = fit_plain(&Config { n_members: Some(3), ..Config::default() }, &table(seed));
        assert_near(&[coverage(&model, &table(9))], &[0.9], 0.03);
        assert_near(&[model.summary().validation.unwrap().nll], &[1.419], 0.12);
    }
}

#[test]
fn a_guided_model_is_the_same_on_any_threads_and_after_saving() {
    let table = with_column(&line(0, 300), "z", &draw(3, |_, rng| normal(rng)));
    let new = Frame::new([("x", vec![0.3, 5.0])]).unwrap();
    for (kind, guide) in
        [(ModelKind::Mdn, GuideChoice::Exact), (ModelKind::Kmn, GuideChoice::Linear)]
    {
        let [one, two] = [1, 2].map(|jobs| {
            let config = Config {
                n_jobs: Some(jobs),
                guide: Some(guide),
                effort: Some(Effort::Thorough),
                n_training_epochs: Some(5),
                ..guided(kind)
            };
            mixden::fit(&config, &Data::new(&table, &["y", "z"]), &mut Silent).unwrap().0
        });
        assert!(one.to_bytes().unwrap() == two.to_bytes().unwrap());
        let loaded = Model::from_bytes(&one.to_bytes().unwrap()).unwrap();
        assert_eq!(loaded.predict(&new).unwrap(), one.predict(&new).unwrap());
        // A row past the range mustn't change another's answer.
        let [alone, beside] =
            [&new.select(&[0]), &new].map(|rows| one.predict(rows).unwrap().cov().unwrap());
        assert_near(&alone, &beside[..4], 1e-12);
    }
}

#[test]
fn zeros_counts_and_censored_times_keep_their_meaning() {
    let x = draw(0, |_, rng| rng.random_range(-1.0..1.0))[..1_000].to_vec();
    let of = |y: &dyn Fn(f64, &mut _) -> f64| {
        let y = draw(1, |row, rng| y(x[row % x.len()], rng));
        Frame::new([("x", x.clone()), ("y", y[..x.len()].to_vec())]).unwrap()
    };
    let lives = of(&|x, rng| x.exp() * rng.sample::<f64, _>(Exp1));
    let flags = Vec::from_iter(numbers(&lives, "y").iter().map(|&life| f64::from(life > 1.5)));
    let times = numbers(&lives, "y").iter().map(|life| life.min(1.5)).collect();
    let lives = Frame::new([("x", x.clone()), ("y", times), ("alive", flags)]).unwrap();
    let censored = Roles { right_censored: Some("alive".into()), ..Roles::default() };
    // Each with the chance, at x = 0.5, of a value of at most 0.75.
    let cases = [
        (of(&|x, rng| (x + normal(rng)).max(0.0)), Roles::default(), 0.5987),
        (of(&|x, rng| rng.sample(Poisson::new(x.exp()).unwrap())), Roles::default(), 0.1923),
        (lives, censored, 0.3655),
    ];
    for (table, roles, chance) in cases {
        for kind in [ModelKind::Mdn, ModelKind::Kmn] {
            let config = Config { guide: Some(GuideChoice::Linear), ..guided(kind) };
            let model = fit_y(&config, &table, roles.clone()).unwrap();
            assert_near(&predict_x(&model, vec![0.5]).cdf(&[0.75]).unwrap(), &[chance], 0.05);
        }
    }
}

#[test]
fn going_on_with_the_same_rows_leaves_the_intervals_true() {
    let wavy = |seed, rows| {
        let x = numbers(&line(seed, rows), "x").to_vec();
        let y = draw(seed + 50, |row, rng| (12.0 * x[row % rows]).sin() + 0.1 * normal(rng));
        Frame::new([("x", x), ("y", y[..rows].to_vec())]).unwrap()
    };
    let (table, config) = (wavy(0, 250), guided(ModelKind::Mdn));
    let first = fit_plain(&config, &table);
    let (again, _) = first.resume(&config, &Data::new(&table, &["y"]), &mut Silent).unwrap();
    assert!(first.to_string().contains("kernels at"), "{first}");
    assert_near(&[first, again].map(|model| coverage(&model, &wavy(1, 2_000))), &[0.9; 2], 0.05);
}

/// y = x + a standard normal level for each group + N(0, 0.3²), beside `traits` inputs that are
/// constant in a group and say nothing of its level.
fn grouped(seed: u64, groups: usize, traits: u64) -> Frame {
    let normals = |part: u64| draw(10 * seed + part, |_, rng| normal(rng));
    let by_group = |values: Vec<f64>| Vec::from_iter((0..400).map(|row| values[row % groups]));
    let (x, levels, noise) = (normals(0)[..400].to_vec(), by_group(normals(1)), normals(2));
    let y = Vec::from_iter((0..400).map(|row| x[row] + levels[row] + 0.3 * noise[row]));
    let ids = by_group(draw(0, |row, _| row as f64));
    let traits = (0..traits).map(|at| (format!("trait{at}"), by_group(normals(3 + at))));
    Frame::new(traits.chain([("x".into(), x), ("group".into(), ids), ("y".into(), y)])).unwrap()
}

fn fit_grouped(config: &Config, table: &Frame) -> Model {
    fit_y(config, table, Roles { group: Some("group".into()), ..Roles::default() }).unwrap()
}

#[test]
fn a_group_s_level_is_not_read_from_the_intercept_without_it() {
    let config = Config { guide: Some(GuideChoice::Linear), n_jobs: Some(2), ..Config::default() };
    let gain = |seed| fit_grouped(&config, &grouped(seed, 10, 0)).summary().guide_gain.unwrap();
    // Plain networks learn a line well, so a guide could gain much only from the levels.
    let gain = (0..3).map(gain).sum::<f64>() / 3.0;
    assert!(gain < 0.1, "{gain}");
}

#[test]
fn kernels_do_not_learn_the_levels_of_groups_by_heart() {
    let (config, fresh) = (guided(ModelKind::Mdn), grouped(99, 400, 3));
    let covered = |seed| coverage(&fit_grouped(&config, &grouped(seed, 40, 3)), &fresh);
    let covered = (0..6).map(covered).sum::<f64>() / 6.0;
    assert_near(&[covered], &[0.9], 0.07);
}

#[test]
fn copies_of_a_row_are_held_out_together() {
    let (config, table) = (Config { n_jobs: Some(2), ..Config::default() }, line(0, 300));
    let copied = table.select(&Vec::from_iter((0..900).map(|row| row % 300)));
    let [once, thrice] = [table, copied].map(|table| fit_plain(&config, &table));
    let validation = thrice.summary().validation.unwrap();
    assert_eq!(3 * validation.errors.unwrap().units, validation.rows);
    let [once, thrice] = [once, thrice].map(|model| model.score(&line(1, 2_000)).unwrap().nll);
    assert_near(&[thrice], &[once], 0.05);
}
