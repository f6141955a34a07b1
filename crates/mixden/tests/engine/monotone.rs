//! Inputs whose effect may go only one way.

use mixden::{Column, Config, Data, Distribution, Frame, Model, Roles, Search, Silent};
use rand::RngExt;
use serde_json::{Value, json};

use crate::simulate::*;

const LEVELS: [f64; 9] = [1e-9, 1e-4, 0.02, 0.2, 0.5, 0.8, 0.98, 0.9999, 1.0 - 1e-9];

/// A wave over a rising line, with a spread that shrinks: a free fit falls in many places.
fn wavy(seed: u64, rows: usize, target: impl Fn(f64) -> f64) -> Frame {
    let x = draw(3 * seed, |_, rng| rng.random_range(-2.0..2.0));
    let other = draw(3 * seed + 1, |row, rng| 0.5 * x[row] + normal(rng));
    let y = draw(3 * seed + 2, |row, rng| {
        let noise = normal(rng) / rng.random_range(0.05..1.0_f64).sqrt();
        target(
            0.5 * x[row]
                + 0.6 * (3.0 * x[row]).sin()
                + 0.3 * other[row]
                + 0.1 * (3.0 - x[row]) * noise,
        )
    });
    Frame::new(
        [("x", x), ("other", other), ("y", y)].map(|(name, all)| (name, all[..rows].to_vec())),
    )
    .unwrap()
}

fn along(model: &Model, x: &[f64], other: f64) -> Distribution {
    model
        .predict(&Frame::new([("x", x.to_vec()), ("other", vec![other; x.len()])]).unwrap())
        .unwrap()
}

/// Sweeps `x` far past its range, with the other input inside its own, outside and missing.
#[track_caller]
fn assert_monotone(model: &Model, direction: f64) {
    let inner = (-30..=30).map(|step| f64::from(step) * 0.11);
    let x = Vec::from_iter(
        [-1e300, -1e6, -5.0]
            .into_iter()
            .chain(inner)
            .chain([5.0, 1e6, 1e300])
            .map(|x| direction * x),
    );
    for other in [-0.7, 1.5, 9.0, f64::NAN] {
        let predicted = along(model, &x, other);
        let (quantiles, means) = (predicted.quantiles(&LEVELS).unwrap(), predicted.mean().unwrap());
        for (values, width) in [(&quantiles, LEVELS.len()), (&means, 1)] {
            for (at, (before, after)) in values.iter().zip(&values[width..]).enumerate() {
                assert!(
                    *after >= before - 1e-9 * before.abs(),
                    "{before} then {after}, at {}\n{model}",
                    x[at / width]
                );
            }
        }
    }
}

fn rising(options: Value) -> Config {
    tiny(options).or(&tiny(json!({"monotone": {"x": 1}})))
}

#[test]
fn every_quantile_and_the_mean_move_one_way_for_every_kind_of_target() {
    type Target = fn(f64) -> f64;
    let targets: [(Target, Value); 7] = [
        (|z| z, json!({"effort": "normal", "n_members": 2})),
        (f64::exp, json!({"n_members": 2, "n_training_epochs": 20})),
        (|z| z.exp_m1().max(0.0), json!({"effort": "normal", "model": "kmn", "n_members": 2})),
        (|z| z.clamp(-1.0, 1.0), json!({"support": [-1, 1], "n_members": 2})),
        (|z| z.exp().floor(), json!({"model": "kmn"})),
        (|z| z.exp().floor(), json!({"family": "negative_binomial", "effort": "normal"})),
        (
            |z| if z.abs() < 0.3 { 0.0 } else { z },
            json!({"recipe": "classic", "point_masses": [0]}),
        ),
    ];
    let mut tails = 0;
    for (target, options) in targets {
        let model = fit_plain(&rising(options), &wavy(0, 400, target));
        assert_monotone(&model, 1.0);
        let means = along(&model, &[-2.0, 2.0], 0.0).mean().unwrap();
        assert!(means[1] > means[0] + 0.7, "{means:?}\n{model}");
        tails += model.tails().iter().flatten().count();
        let saved = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(along(&saved, &[0.3, 4.0], 0.0), along(&model, &[0.3, 4.0], 0.0));
    }
    assert!(tails >= 3);
}

#[test]
fn a_bent_effect_is_told_from_that_of_a_correlated_input() {
    let x = draw(0, |_, rng| rng.random_range(-2.0..2.0));
    let other = draw(1, |row, rng| x[row] + 0.7 * normal(rng));
    let truth = |x: f64| -2.0 * (2.0 * x).tanh();
    let y = draw(2, |row, rng| truth(x[row]) + other[row] + 0.3 * normal(rng));
    let table = Frame::new([("x", x), ("other", other), ("y", y)])
        .unwrap()
        .select(&Vec::from_iter(0..1_000));
    let model = fit_plain(&tiny(json!({"monotone": {"X": -1}, "n_training_epochs": 30})), &table);
    let places = [-1.5, -0.6, -0.2, 0.0, 0.2, 0.6, 1.5];
    assert_near(&along(&model, &places, 0.0).mean().unwrap(), &places.map(truth), 0.2);
    assert_near(&[model.score(&table).unwrap().nll], &[0.215], 0.05);
    assert_monotone(&model, -1.0);
}

#[test]
fn the_chance_of_a_claim_follows_the_input() {
    let x = draw(0, |_, rng| rng.random_range(-2.0..2.0));
    let chance = |x: f64| 1.0 / (1.0 + (-1.5 * x).exp());
    let y = draw(1, |row, rng| f64::from(rng.random_bool(chance(x[row]))) * normal(rng).exp());
    let config = rising(json!({"effort": "normal", "n_training_epochs": 10}));
    let model = fit_plain(&config, &Frame::new([("x", x), ("y", y)]).unwrap());
    let places = [-1.5, 0.0, 1.5];
    assert_near(&predict_x(&model, places.to_vec()).sf(&[0.0]).unwrap(), &places.map(chance), 0.06);
}

#[test]
fn more_training_and_a_search_keep_the_order() {
    let (table, config) = (wavy(0, 300, f64::exp), rising(json!({})));
    let data = Data::new(&table, &["y"]);
    let more = wavy(1, 100, f64::exp);
    let resume = |model: &Model, config: &Config| {
        model.resume(config, &Data::new(&more, &["y"]), &mut Silent)
    };
    assert_monotone(&resume(&fit_plain(&config, &table), &tiny(json!({}))).unwrap().0, 1.0);
    let refusal = resume(&fit_plain(&tiny(json!({})), &table), &config).unwrap_err();
    assert!(refusal.to_string().contains("`monotone`"), "{refusal}");

    let search = Search {
        candidates: Some(vec![Config::default()]),
        folds: mixden::Folds::Count(2),
        ..Search::default()
    };
    assert_monotone(&mixden::tune(&config, &search, &data, &mut Silent).unwrap().model, 1.0);
}

#[test]
fn what_has_no_order_is_refused_by_name() {
    let table = with_column(&claims(60), "w", &[1.0; 60]);
    let roles = || Roles { weight: Some("w".into()), ..Roles::default() };
    for (directions, words) in [
        (json!({"region": 1}), "`region`, whose values are categories"),
        (json!({"day": 1}), "`day`, a date"),
        (json!({"w": 1}), "`w`, which is"),
        (json!({"age": 1}), "`age`"),
        (json!({"x": 1, "X": -1}), "twice"),
        (json!({"x": 2}), "1 or -1"),
    ] {
        let found =
            fit_y(&tiny(json!({"monotone": directions})), &table, roles()).unwrap_err().to_string();
        assert!(found.contains("`monotone`") && found.contains(words), "{found}");
    }
    let pair = Frame::new([
        ("x", Column::from(vec![1.0, 2.0])),
        ("y", vec![1.0, 3.0].into()),
        ("z", vec![2.0, 1.0].into()),
    ])
    .unwrap();
    let refusal =
        mixden::fit(&rising(json!({})), &Data::new(&pair, &["y", "z"]), &mut Silent).unwrap_err();
    assert!(refusal.to_string().contains("needs one target"), "{refusal}");
}

#[test]
fn directions_are_read_from_text() {
    let mut config = Config::default();
    config.set_text("monotone", "age=1, size, in m=-1").unwrap();
    assert_eq!(config.to_map()["monotone"], json!({"age": 1, "size, in m": -1}));
    for text in ["age", "age=up", "age=1,age=-1"] {
        assert!(config.set_text("monotone", text).is_err(), "{text}");
    }
}
