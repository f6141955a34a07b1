//! What held-out rows settle: tails, totals, the spread and the verdict on the inputs.

use mixden::{Config, Distribution, Frame, Model, ModelKind, Roles, Tail};
use rand::RngExt;
use rand_distr::{Exp1, Poisson};
use serde_json::json;

use crate::simulate::{
    ROWS, Rng, assert_near, draw, fit_plain, fit_y, line, normal, numbers, predict_x, small, tiny,
};

/// y = eˣ · noise, with x from −1 to 1.
fn scaled(noise: impl Fn(&mut Rng) -> f64) -> Frame {
    let x = draw(0, |_, rng| rng.random_range(-1.0..1.0));
    Frame::new([("y", draw(1, |row, rng| x[row].exp() * noise(rng))), ("x", x)]).unwrap()
}

/// Each model, and its prediction at x = 0.
fn both(table: &Frame) -> [(Model, Distribution); 2] {
    [ModelKind::Mdn, ModelKind::Kmn].map(|kind| {
        let model = fit_plain(&Config { model: Some(kind), n_members: Some(3), ..small() }, table);
        let predicted = predict_x(&model, vec![0.0]);
        (model, predicted)
    })
}

#[track_caller]
fn assert_within_factor(found: f64, truth: f64, factor: f64) {
    assert!((1.0 / factor..factor).contains(&(found / truth)), "{found} against {truth}");
}

#[test]
fn normal_noise_whose_spread_varies_keeps_a_light_tail() {
    let (mut shortfalls, mut quantiles) = (1.0, 1.0);
    for (_, predicted) in both(&scaled(normal)) {
        for side in [Tail::Lower, Tail::Upper] {
            shortfalls *= predicted.expected_shortfall(&[1e-3], side).unwrap()[0];
            quantiles *= predicted.value_at_risk(&[1e-5], side).unwrap()[0];
        }
    }
    // One tail of one fit rests on some 200 rows, so the four are taken together.
    assert_within_factor(shortfalls.powf(0.25), 3.3671, 1.2);
    assert_within_factor(quantiles.powf(0.25), 4.2649, 1.4);
}

#[test]
fn a_power_law_goes_on_past_the_largest_claim_and_has_no_variance() {
    // Pareto with index 1.5, whose 1e-7 quantile is some 200 times the largest of the rows.
    for (model, predicted) in both(&scaled(|rng| (rng.sample::<f64, _>(Exp1) / 1.5).exp())) {
        let [None, Some(tail)] = model.tails() else { panic!("{model}") };
        assert_near(&[tail.law.shape], &[1.0 / 1.5], 0.16);
        assert_within_factor(predicted.isf(&[1e-7]).unwrap()[0], 1e7_f64.powf(1.0 / 1.5), 6.0);
        assert_within_factor(predicted.mean().unwrap()[0], 3.0, 1.3);
        assert_eq!(predicted.var().unwrap(), [f64::INFINITY]);
        let summary = model.to_string();
        assert!(
            summary.contains("a power law") && summary.contains("variance is infinite"),
            "{summary}"
        );
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(predict_x(&loaded, vec![0.0]), predicted);
    }
}

#[test]
fn a_tail_with_no_mean_gets_a_finite_one_and_a_word_of_warning() {
    let model = fit_plain(&small(), &scaled(|rng| (rng.sample::<f64, _>(Exp1) * 1.3).exp()));
    assert!(predict_x(&model, vec![0.0]).mean().unwrap()[0].is_finite());
    assert!(model.to_string().contains("no mean exists"), "{model}");
}

#[test]
fn a_distant_second_mode_survives_the_tail() {
    let y = draw(0, |row, rng| normal(rng) + if row % 50 == 0 { 15.0 } else { 0.0 });
    let table = Frame::new([("x", draw(1, |_, rng| normal(rng))), ("y", y)]).unwrap();
    for (_, predicted) in both(&table) {
        let below = predicted.cdf_grid(&[5.0, 10.0, 20.0]).unwrap();
        assert_near(&[below[1] - below[0], below[2] - below[1]], &[0.0, 0.02], 0.006);
    }
}

#[test]
fn predicted_counts_sum_to_the_observed_for_every_seed() {
    let x = draw(0, |_, rng| normal(rng));
    let y = draw(1, |row, rng| rng.sample(Poisson::new(0.05 * x[row].exp()).unwrap()));
    let table = Frame::new([("x", x), ("y", y)]).unwrap();
    let observed: f64 = numbers(&table, "y").iter().sum();
    for (seed, kind) in (0..4).zip([ModelKind::Mdn, ModelKind::Kmn].into_iter().cycle()) {
        let config = Config {
            model: Some(kind),
            random_state: Some(seed),
            n_training_epochs: Some(5),
            ..small()
        };
        let means = fit_plain(&config, &table).predict(&table).unwrap().mean().unwrap();
        assert_within_factor(means.iter().sum(), observed, 1.02);
    }
}

#[test]
fn intervals_cover_the_rows_of_new_groups() {
    // The target is the noise of a group, which its inputs name and new groups don't share.
    let levels = draw(0, |_, rng| normal(rng));
    let rows = |first: usize| {
        let groups = draw(0, |row, _| (first + row / 15) as f64);
        let y = draw(1, |row, rng| levels[groups[row] as usize] + 0.3 * normal(rng));
        Frame::new([
            ("x", groups.iter().map(|group| (group * 7.7).sin()).collect()),
            ("y", y),
            ("group", groups),
        ])
        .unwrap()
    };
    let roles = Roles { group: Some("group".into()), ..Roles::default() };
    let model = fit_y(&Config { n_members: Some(6), ..small() }, &rows(0), roles).unwrap();
    let new = rows(1_000);
    let levels = model.predict(&new).unwrap().cdf(numbers(&new, "y")).unwrap();
    let covered = levels.iter().filter(|level| (0.05..0.95).contains(*level)).count();
    assert_near(&[covered as f64 / ROWS as f64], &[0.9], 0.04);
}

#[test]
fn inputs_of_pure_noise_are_seldom_called_useful_and_real_ones_are() {
    let config = tiny(json!({"n_members": 4, "n_training_epochs": 40, "learning_rate": 0.03}));
    let is_useful =
        |table: &Frame| fit_plain(&config, table).to_string().contains("the inputs gain 0.");
    let noise = |seed: u64| {
        let column = |index: u64| draw(10 * seed + index, |_, rng| normal(rng))[..120].to_vec();
        Frame::new(["y", "a", "b", "c"].into_iter().zip((0..).map(column))).unwrap()
    };
    assert!((0..20).filter(|&seed| is_useful(&noise(seed))).count() <= 1);
    let found = fit_plain(&config, &line(0, 400)).summary().validation.unwrap();
    // A normal's log-density has a standard deviation of √½.
    assert_within_factor(
        found.errors.unwrap().standard_error,
        (0.5 / found.rows as f64).sqrt(),
        1.35,
    );
    assert!(found.baseline_nll - found.nll > 5.0 * found.errors.unwrap().gain_error);
}

#[test]
fn a_kmns_centres_do_not_flatter_its_held_out_rows() {
    let config = tiny(json!({"model": "kmn", "n_members": 6, "n_training_epochs": 10}));
    let lead = |seed: u64| {
        let column = |index: u64| draw(10 * seed + index, |_, rng| normal(rng))[..300].to_vec();
        let table = Frame::new([("y", column(0)), ("x", column(1))]).unwrap();
        let found = fit_plain(&config, &table).summary().validation.unwrap();
        found.baseline_nll - found.nll
    };
    // On noise, nothing can lead a mixture that ignores the input.
    let mean = (0..8).map(lead).sum::<f64>() / 8.0;
    assert!(mean < 0.005, "{mean}");
}

#[test]
fn intervals_allow_for_having_seen_few_groups() {
    // Ten groups, each with a level of its own that has four times the variance of the noise.
    let rows = |seed: u64, size: usize, count: usize| {
        let [levels, names] = [0, 1].map(|of| draw(10 * seed + of, |_, rng| normal(rng)));
        let y = draw(10 * seed + 2, |row, rng| 2.0 * levels[row / size] + normal(rng));
        let (x, groups) =
            (draw(0, |row, _| names[row / size]), draw(0, |row, _| (row / size) as f64));
        Frame::new(
            [("y", y), ("x", x), ("group", groups)]
                .map(|(name, all)| (name, all[..count].to_vec())),
        )
        .unwrap()
    };
    let (config, new) = (
        tiny(json!({"n_members": 6, "n_training_epochs": 20, "learning_rate": 0.03})),
        rows(99, 1, ROWS),
    );
    let covered = (0..12).map(|seed| {
        let roles = Roles { group: Some("group".into()), ..Roles::default() };
        let model = fit_y(&config, &rows(seed, 30, 300), roles).unwrap();
        let levels = model.predict(&new).unwrap().cdf(numbers(&new, "y")).unwrap();
        levels.iter().filter(|level| (0.05..0.95).contains(*level)).count()
    });
    assert_near(&[covered.sum::<usize>() as f64 / (12 * ROWS) as f64], &[0.9], 0.04);
}
