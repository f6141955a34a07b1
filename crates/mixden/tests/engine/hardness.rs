//! Degenerate tables and reckless options give a valid model or a named error.

use mixden::{Column, Config, Data, Distribution, Error, Frame, Model, Roles, Silent};
use mixden_data::MISSING_CODE;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::options::choices;
use crate::simulate::{
    Rng, assert_near, draw, fit_plain, fit_y, line, normal, numbers, predict_x, tiny,
};

const LEVELS: [f64; 7] = [1e-9, 0.1, 0.5, 0.5 + 1e-12, 0.5 + 1e-9, 0.9, 1.0 - 1e-9];

fn has_ordered_quantiles(predicted: &Distribution) -> bool {
    (0..predicted.dims()).all(|target| {
        let quantiles = predicted.marginal(target).unwrap().quantiles(&LEVELS).unwrap();
        // NaN is never in order.
        quantiles.chunks(LEVELS.len()).all(|row| row.is_sorted())
    })
}

#[test]
fn a_target_equal_to_its_input_ends_with_a_finite_loss() {
    let x = numbers(&line(0, 200), "x").to_vec();
    let table = Frame::new([("x", x.clone()), ("y", x)]).unwrap();
    // At a high constant rate, the last step would land anywhere.
    for (recipe, epochs, rate) in [("auto", 300, 0.01), ("classic", 1000, 0.001)] {
        let options = json!({"recipe": recipe, "n_centers": 20, "n_training_epochs": epochs, "learning_rate": rate});
        let model = fit_plain(&tiny(options), &table);
        assert!(model.curves()[0].training.iter().all(|loss| loss.is_finite()));
        let nll = model.score(&table.select(&[0, 1, 2, 3, 4])).unwrap().nll;
        assert!(nll.is_finite() && nll < -1.0, "{recipe}: {nll}");
    }
}

#[test]
fn far_from_the_training_rows_quantiles_keep_their_order_and_densities_stay_finite() {
    for options in [
        json!({"recipe": "classic", "hidden_nonlinearity": "relu"}),
        json!({}),
        json!({"model": "kmn"}),
    ] {
        let model = fit_plain(&tiny(options), &line(0, 300));
        let predicted = predict_x(&model, vec![0.0, 50.0, -1e6, 1e30, -1e300, f64::INFINITY]);
        assert!(has_ordered_quantiles(&predicted));
        assert!(predicted.logpdf(&[500.0]).unwrap().iter().all(|value| value.is_finite()));
    }
}

#[test]
fn each_of_thirty_one_targets_keeps_its_own_place() {
    let names = Vec::from_iter((0..31).map(|target| format!("y{target}")));
    let column =
        |target: u64| draw(target, |_, rng| 100.0 * target as f64 + normal(rng))[..200].to_vec();
    let table = Frame::new(names.iter().zip((0..).map(column))).unwrap();
    let data = Data::new(&table, &Vec::from_iter(names.iter().map(String::as_str)));
    let centres = Vec::from_iter((0..31).map(|target| 100.0 * f64::from(target)));
    for options in [json!({"covariance_type": "full", "n_centers": 3}), json!({"model": "kmn"})] {
        let (model, _) = mixden::fit(&tiny(options), &data, &mut Silent).unwrap();
        let predicted = model.predict(&table.select(&[0, 1, 2])).unwrap();
        assert_near(&predicted.mean().unwrap(), &centres.repeat(3), 2.0);
        assert!(model.score(&table).unwrap().nll.is_finite());
    }
}

#[test]
fn one_target_of_a_billion_leaves_the_other_rows_well_fitted() {
    let clean = line(0, 1_000);
    for (row, family) in [(0, None), (1, None), (0, Some("normal")), (1, Some("normal"))] {
        let mut y = numbers(&clean, "y").to_vec();
        y[row] = 1e9;
        let wild = Frame::new([("x", numbers(&clean, "x").to_vec()), ("y", y)]).unwrap();
        let model = fit_plain(
            &tiny(json!({"n_training_epochs": 30, "learning_rate": 0.01, "family": family})),
            &wild,
        );
        let predicted = model.predict(&clean).unwrap().logpdf(numbers(&clean, "y")).unwrap();
        let nll = -predicted.iter().sum::<f64>() / 1e3;
        assert!(nll < 0.4, "row {row}: {nll}\n{model}");
    }
}

#[test]
fn a_fit_that_diverges_recovers_or_says_so() {
    let table = line(0, 300);
    for recipe in ["auto", "classic"] {
        for rate in [10.0, 1e3, 1e6] {
            let options = json!({
                "recipe": recipe, "learning_rate": rate, "hidden_nonlinearity": "relu",
                "early_stopping": false, "n_training_epochs": 10,
            });
            match fit_y(&tiny(options), &table, Roles::default()) {
                Err(error) => assert!(matches!(error, Error::Diverged), "{error}"),
                Ok(model) => {
                    let predicted =
                        model.predict(&table).unwrap().logpdf(numbers(&table, "y")).unwrap();
                    let nll = -predicted.iter().sum::<f64>() / 300.0;
                    // A model that ignores x has about 1.5.
                    let says_so = model.to_string().contains("worse than");
                    assert!(
                        nll < if says_so { 7.0 } else { 2.1 },
                        "{recipe} at {rate}: {nll}\n{model}"
                    );
                }
            }
        }
    }
}

fn any_numbers(rows: usize, rng: &mut Rng) -> Vec<f64> {
    let shapes: [fn(f64) -> f64; 8] = [
        |z| z,
        |z| z,
        f64::exp,
        f64::round,
        |z| z.max(0.0),
        |z| z.abs().floor(),
        f64::signum,
        |_| 5.0,
    ];
    let shape = shapes.choose(rng).unwrap();
    let units = [
        (0.0, 1.0),
        (0.0, 1.0),
        (0.0, 1.0),
        (1e9, 1.0),
        (0.0, 1e-12),
        (0.0, 1e30),
        (0.0, 1e-200),
        (0.0, 1e200),
    ];
    let (shift, scale) = *units.choose(rng).unwrap();
    let mut values = Vec::from_iter((0..rows).map(|_| shift + scale * shape(normal(rng))));
    if rows > 0 && rng.random_bool(0.3) {
        values[rng.random_range(..rows)] =
            *[f64::NAN, f64::NAN, f64::INFINITY, 1e18, f64::MIN].choose(rng).unwrap();
    }
    values
}

fn any_table(rng: &mut Rng) -> (Frame, Roles) {
    let rows = *[0, 1, 2, 5, 17, 17, 40, 40, 40, 140, 140].choose(rng).unwrap();
    let mut roles = Roles { targets: vec!["y".into()], ..Roles::default() };
    let mut columns = vec![("y", Column::from(any_numbers(rows, rng)))];
    let codes = (0..rows).map(|_| *[0, 1, 2, MISSING_CODE].choose(rng).unwrap()).collect();
    let inputs = [
        ("a", any_numbers(rows, rng).into()),
        ("b", any_numbers(rows, rng).into()),
        ("day", Column::Date(any_numbers(rows, rng))),
        ("level", Column::Categorical { levels: ["p", "q", "r"].map(String::from).into(), codes }),
    ];
    columns.extend(inputs.into_iter().filter(|_| rng.random()));
    let mut role = |name: &'static str, values: &[f64]| {
        let values = Vec::from_iter((0..rows).map(|_| *values.choose(rng).unwrap()));
        rng.random_bool(0.12)
            .then(|| columns.push((name, values.into())))
            .map(|()| name.to_string())
    };
    roles.weight = role("weight", &[0.0, 1e-30, 1.0, 2.0, 1e30]);
    roles.time = role("time", &[1.0, 2.0, 3.0, 4.0]);
    roles.group = role("group", &[1.0, 2.0, 3.0]);
    roles.right_censored = role("right", &[0.0, 0.0, 1.0]);
    roles.left_censored = role("left", &[0.0, 0.0, 1.0]);
    if rng.random_bool(0.2) {
        columns.push(("z", any_numbers(rows, rng).into()));
        roles.targets.push("z".into());
    }
    (Frame::new(columns).unwrap(), roles)
}

fn any_options(rng: &mut Rng) -> Config {
    let mut config = tiny(json!({"model": choices("model").choose(rng)}));
    for option in Config::OPTIONS {
        let values: Value = match (option.name, option.value) {
            ("model", _) => continue,
            ("support", _) => json!(["auto", "real", "positive", [-5, 30], [null, 1e10]]),
            ("point_masses", _) => json!(["auto", [], [0], [-1, 5]]),
            ("resolution", _) => json!(["auto", 0, 1, 1e-3]),
            ("monotone", _) => json!([{"a": 1}, {"a": -1, "b": 1}]),
            (name, "NAME") => choices(name).into(),
            (_, "BOOL") => json!([false, true]),
            (_, "N") => json!([1, 2, 5]),
            (_, "N,...") => json!([[], [1], [17, 3]]),
            (_, "X,...") => json!([[1e-9], [0.3, 1e6]]),
            _ => json!([1e-9, 0.01, 0.5, 0.99, 1e6]),
        };
        if option.only_for.is_none_or(|only| only == config.model_kind()) && rng.random_bool(0.15) {
            config
                .set(option.name, values.as_array().unwrap().choose(rng).unwrap().clone())
                .unwrap();
        }
    }
    config
}

/// Whether the table or the options really have the fault that the error names.
fn is_deserved(error: &Error, table: &Frame, roles: &Roles, config: &Config) -> bool {
    let is_set = |option: &str| config.to_map().contains_key(option);
    let names_own_option = || {
        ["support", "point_masses", "resolution"]
            .iter()
            .any(|option| is_set(option) && error.to_string().contains(option))
    };
    let has_flags = roles.right_censored.is_some() || roles.left_censored.is_some();
    let has_weight = |row: usize| roles.weight.is_none() || numbers(table, "weight")[row] > 0.0;
    let has_targets =
        |row: usize| roles.targets.iter().all(|name| !numbers(table, name)[row].is_nan());
    let usable =
        Vec::from_iter((0..table.rows()).filter(|&row| has_weight(row) && has_targets(row)));
    let is_flagged = |name: &Option<String>, row: usize| {
        name.as_ref().is_some_and(|name| numbers(table, name)[row] == 1.0)
    };
    let flags = |row: usize| {
        [&roles.right_censored, &roles.left_censored].map(|name| is_flagged(name, row))
    };
    let is_of_counts = config.family.is_some_and(|family| family.is_count());
    match error {
        Error::BadCell { row, column, .. } if roles.targets.contains(column) => {
            let y = numbers(table, column)[row - 1];
            let is_count = (0.0..=1e12).contains(&y) && y.fract() == 0.0;
            y.abs() > 1e100 || names_own_option() || is_of_counts && !is_count
        }
        Error::BadCell { row, .. } => flags(row - 1) == [true; 2],
        Error::BadColumn { .. } => (0..2).any(|side| usable.iter().all(|&row| flags(row)[side])),
        Error::BadOption { .. } | Error::Conflict { .. } => {
            config.check().is_err()
                || names_own_option()
                || is_of_counts && (roles.targets.len() > 1 || is_set("y_noise_std"))
                || (has_flags && roles.targets.len() > 1)
        }
        Error::BadTable(_) => {
            let may_not_split = usable.len() < 5 || roles.time.is_some() || roles.group.is_some();
            usable.is_empty() || (config.early_stopping == Some(true) && may_not_split)
        }
        Error::Diverged => config.data_normalization == Some(false) || is_set("learning_rate"),
        _ => false,
    }
}

/// Whether the seed's table and options gave a model, or else what was wrong with the outcome.
fn try_seed(seed: u64) -> Result<bool, String> {
    let rng = &mut Rng::seed_from_u64(seed);
    let ((mut table, roles), mut config) = (any_table(rng), any_options(rng));
    // Left to chance, few tables would suit these options.
    if let Some(monotone) = &mut config.monotone {
        monotone.retain(|name, _| roles.targets.len() == 1 && table.names().contains(name));
    }
    if config.family.is_some_and(|family| family.is_count()) {
        let counts = Vec::from_iter(numbers(&table, "y").iter().map(|y| y.abs().round()));
        let columns = table.names().iter().map(|name| match &**name {
            "y" => (name.clone(), Column::from(counts.clone())),
            _ => (name.clone(), table.column(name).unwrap().clone()),
        });
        table = Frame::new(columns).unwrap();
    }
    let fault =
        |what: &dyn std::fmt::Display| format!("seed {seed}: {what}, with {}", json!(config));
    let model = match mixden::fit(
        &config,
        &Data { source: &table, roles: roles.clone(), validation: None },
        &mut Silent,
    ) {
        Ok((model, _)) => model,
        Err(error) if is_deserved(&error, &table, &roles, &config) => return Ok(false),
        Err(error) => return Err(fault(&error)),
    };
    let model = Model::from_bytes(&model.to_bytes().unwrap()).map_err(|error| fault(&error))?;
    let rows = table.select(&Vec::from_iter(0..table.rows().min(5)));
    for predicted in [model.predict(&rows), model.baseline()] {
        let predicted = predicted.map_err(|error| fault(&error))?;
        let densities = predicted.logpdf(&vec![1.0; predicted.dims()]).unwrap();
        if !has_ordered_quantiles(&predicted) || densities.iter().any(|value| value.is_nan()) {
            return Err(fault(&"NaN or crossing quantiles"));
        }
    }
    if model.to_string().contains("NaN") { Err(fault(&model)) } else { Ok(true) }
}

#[test]
fn any_table_and_any_options_give_a_valid_model_or_a_named_error() {
    let cases = std::env::var("MIXDEN_TEST_CASES").map_or(300, |cases| cases.parse().unwrap());
    let outcomes = Vec::from_iter((0..cases).map(|seed| {
        std::panic::catch_unwind(|| try_seed(seed)).unwrap_or(Err(format!("seed {seed} panicked")))
    }));
    let faults = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.clone().err()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let models = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    assert!(models > outcomes.len() / 2, "only {models} fits gave a model");
}
