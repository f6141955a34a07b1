//! Each kind of target through a whole fit, against the distribution that it was drawn from.

use mixden::{AutoOr, Config, Data, Distribution, Frame, Model, ModelKind, Roles, Silent, Support};
use rand::RngExt;
use rand_distr::{Exp1, Poisson};

use crate::simulate::{Rng, assert_near, draw, fit_y, normal, predict_x, small};

/// `x` is 0 or 1.
fn table(y: impl Fn(f64, &mut Rng) -> f64) -> Frame {
    let x = draw(0, |row, _| (row % 2) as f64);
    Frame::new([("y", draw(0, |row, rng| y(x[row], rng))), ("x", x)]).unwrap()
}

fn both_models(table: &Frame, roles: &Roles) -> [(Model, Distribution); 2] {
    [ModelKind::Mdn, ModelKind::Kmn].map(|kind| {
        let model = fit_y(&Config { model: Some(kind), ..small() }, table, roles.clone()).unwrap();
        let predicted = predict_x(&model, vec![0.0, 1.0]);
        (model, predicted)
    })
}

fn predictions(y: impl Fn(f64, &mut Rng) -> f64) -> [Distribution; 2] {
    both_models(&table(y), &Roles::default()).map(|(_, predicted)| predicted)
}

fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(Exp1)
}

#[test]
fn a_skewed_target_stays_positive_and_its_density_has_the_jacobian() {
    for predicted in predictions(|x, rng| (x + normal(rng)).exp()) {
        assert!(predicted.ppf(&[1e-12]).unwrap().iter().all(|&y| y >= 0.0));
        assert_near(&predicted.cdf(&[1.0]).unwrap(), &[0.5, 0.1587], 0.04);
        assert_near(&predicted.pdf(&[1.0]).unwrap(), &[0.3989, 0.2420], 0.08);
    }
}

#[test]
fn a_share_stays_between_zero_and_one() {
    for predicted in predictions(|x, rng| rng.random::<f64>().powf(1.0 / (1.0 + x))) {
        assert_near(&predicted.cdf_grid(&[0.0, 1.0]).unwrap(), &[0.0, 1.0, 0.0, 1.0], 1e-12);
        assert_near(&predicted.cdf(&[0.5]).unwrap(), &[0.5, 0.25], 0.04);
    }
}

#[test]
fn the_chances_of_no_claim_and_of_the_cap_depend_on_the_inputs() {
    let claim = |x: f64, rng: &mut Rng| {
        if rng.random_bool(0.7 - 0.5 * x) { 0.0 } else { (100.0 * exponential(rng)).min(150.0) }
    };
    let capped = (-1.5_f64).exp();
    for predicted in predictions(claim) {
        let expected = [0.7, 0.3 * capped, 0.2, 0.8 * capped];
        assert_near(&predicted.mass_probabilities().unwrap(), &expected, 0.04);
        assert_eq!(predicted.ppf(&[0.1]).unwrap(), [0.0, 0.0]);
        assert_eq!(predicted.ppf(&[0.96, 0.9]).unwrap(), [150.0, 150.0]);
    }
}

#[test]
fn a_point_mass_that_no_row_lies_on_gets_almost_no_probability() {
    let table = table(|x, rng| x + normal(rng));
    for kind in [ModelKind::Mdn, ModelKind::Kmn] {
        let point_masses = Some(AutoOr::Given(vec![50.0]));
        let config = Config { model: Some(kind), point_masses, n_members: Some(4), ..small() };
        let predicted =
            predict_x(&fit_y(&config, &table, Roles::default()).unwrap(), vec![0.0, 1.0]);
        assert_near(&predicted.mass_probabilities().unwrap(), &[0.0; 2], 1e-3);
        assert_near(&predicted.cdf(&[0.0]).unwrap(), &[0.5, 0.1587], 0.04);
    }
}

#[test]
fn counts_get_whole_quantiles_and_probabilities_that_sum_to_one() {
    let table = table(|x, rng| rng.sample(Poisson::new(1.0 + 3.0 * x).unwrap()));
    for kind in [ModelKind::Mdn, ModelKind::Kmn] {
        let config = Config { model: Some(kind), n_members: Some(4), ..small() };
        let predicted =
            predict_x(&fit_y(&config, &table, Roles::default()).unwrap(), vec![0.0, 1.0]);
        let none = predicted.pdf(&[0.0]).unwrap();
        assert_near(&none[..1], &[0.3679], 0.04);
        assert_near(&none[1..], &[0.0183], 0.009);
        assert_eq!(predicted.quantiles(&[1e-9, 0.52]).unwrap(), [0.0, 1.0, 0.0, 4.0]);
        let chances = predicted.pdf_grid(&(0..1_000).map(f64::from).collect::<Vec<_>>()).unwrap();
        let totals: Vec<f64> = chances.chunks(1_000).map(|row| row.iter().sum()).collect();
        assert_near(&totals, &[1.0, 1.0], 1e-6);
    }
}

#[test]
fn censored_rows_are_read_as_limits_on_either_side() {
    let lives = draw(0, |row, rng| (1 + row % 2) as f64 * exponential(rng));
    let limits = draw(1, |_, rng| 3.0 * rng.random::<f64>());
    let flag = Some("lost".to_string());
    let sides = [
        (1.0, Roles { right_censored: flag.clone(), ..Roles::default() }),
        (-1.0, Roles { left_censored: flag, ..Roles::default() }),
    ];
    for (sign, roles) in sides {
        let table = Frame::new([
            ("x", draw(0, |row, _| (row % 2) as f64)),
            ("y", draw(0, |row, _| sign * lives[row].min(limits[row]))),
            ("lost", draw(0, |row, _| f64::from(lives[row] > limits[row]))),
        ]);
        for (model, predicted) in both_models(&table.unwrap(), &roles) {
            let beyond = if sign > 0.0 { predicted.sf(&[1.5]) } else { predicted.cdf(&[-1.5]) };
            // Taking the limits for lifetimes would halve these.
            assert_near(&beyond.unwrap(), &[(-1.5_f64).exp(), (-0.75_f64).exp()], 0.05);
            assert_eq!(model.space().horizon.is_some_and(|h| 2.9 < h && h < 3.0), sign > 0.0);
        }
    }
}

#[test]
fn a_constant_target_is_predicted() {
    for predicted in predictions(|_, _| 5.0) {
        assert_eq!(predicted.quantiles(&[0.05, 0.95]).unwrap(), [5.0; 4]);
        assert_near(&predicted.mean().unwrap(), &[5.0, 5.0], 1e-4);
        let shapes = [predicted.skewness().unwrap(), predicted.kurtosis().unwrap()].concat();
        assert!(shapes.iter().all(|shape| shape.is_nan()), "{shapes:?}");
    }
}

#[test]
fn a_target_times_a_thousand_gives_the_same_model_in_other_units() {
    let shapes: [fn(f64) -> f64; 2] = [|y| y, f64::exp];
    for shape in shapes {
        let [plain, scaled] = [1.0, 1e3].map(|k| predictions(|x, rng| k * shape(x + normal(rng))));
        for (plain, scaled) in plain.iter().zip(&scaled) {
            let quantiles: Vec<f64> = scaled.ppf(&[0.9]).unwrap().iter().map(|y| y / 1e3).collect();
            assert_near(&quantiles, &plain.ppf(&[0.9]).unwrap(), 1e-3);
            let drop = plain.logpdf(&[1.0]).unwrap()[0] - scaled.logpdf(&[1e3]).unwrap()[0];
            assert_near(&[drop], &[1e3_f64.ln()], 1e-3);
        }
    }
}

#[test]
fn zeros_in_a_positive_target_need_a_point_mass() {
    let claims = Frame::new([("y", vec![1.5, 2.7, 0.0, 9.1]), ("x", vec![1.0, 2.0, 3.0, 4.0])]);
    let point_masses = Some(AutoOr::Given(Vec::new()));
    let config = Config { support: Some(Support::Positive), point_masses, ..small() };
    let message = fit_y(&config, &claims.unwrap(), Roles::default()).unwrap_err().to_string();
    assert!(message.starts_with("row 3, column `y`") && message.contains("`point_masses`"));
}

#[test]
fn a_new_value_on_an_inferred_bound_is_as_likely_as_its_neighbours() {
    // Each has the density 0.1 at its bound, which no training row lies on.
    type Draw = fn(&mut Rng) -> f64;
    let cases: [(f64, Draw); 4] = [
        (0.0, |rng| (100.0 * exponential(rng)).round().max(1.0) / 10.0),
        (0.0, |rng| 10.0 * exponential(rng)),
        (0.0, |rng| -10.0 * exponential(rng)),
        (100.0, |rng| 100.0 * rng.random::<f64>().powf(0.1)),
    ];
    for (bound, value) in cases {
        let [y, z] = [0, 1].map(|seed| draw(seed, |_, rng| value(rng))[..300].to_vec());
        let table = Frame::new([("y", y), ("z", z)]).unwrap();
        for targets in [&["y"][..], &["y", "z"]] {
            let mut data = Data::new(&table, targets);
            data.roles.ignore.extend((targets.len() == 1).then(|| "z".into()));
            let model = mixden::fit(&small(), &data, &mut Silent).unwrap().0;
            let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
            let map = model.space().first().map;
            assert!([map.lower, map.upper].contains(&Some(bound)), "{map:?}");
            let predicted = model.predict(&table.select(&[0])).unwrap();
            let found = predicted.logpdf(&vec![bound; targets.len()]).unwrap()[0];
            assert_near(&[found / targets.len() as f64], &[0.1_f64.ln()], 3.0);
        }
    }
}

#[test]
fn validation_rows_count_when_the_kind_of_target_is_settled() {
    let amounts = table(|_, rng| (100.0 * exponential(rng)).round().max(1.0) / 10.0);
    let counts = table(|_, rng| rng.random_range(0..5).into());
    for (table, odd) in [(&amounts, 0.0), (&amounts, -2.0), (&counts, 2.5)] {
        let validation = Frame::new([("y", vec![odd, 1.0, 3.0]), ("x", vec![0.0; 3])]).unwrap();
        let data = Data { validation: Some(&validation), ..Data::new(table, &["y"]) };
        let model = mixden::fit(&small(), &data, &mut Silent).unwrap().0;
        assert!(model.score(&validation).unwrap().nll.is_finite());
    }
}

#[test]
fn a_score_names_the_rows_that_the_model_rules_out() {
    let model = fit_y(&small(), &table(|_, rng| exponential(rng)), Roles::default()).unwrap();
    assert!(model.to_string().contains("from 0 up"), "{model}");
    let new = Frame::new([("x", vec![0.0; 3]), ("y", vec![1.0, -1.0, 2.0])]).unwrap();
    assert_eq!(model.score(&new).unwrap().impossible_rows, [2]);
}
