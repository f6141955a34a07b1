//! Every option has an effect, and bad ones are refused before any work.

use mixden::internal::OptionInfo;
use mixden::{Config, Data, Error, Frame, ModelKind, Result, Silent, Source, limits};
use serde_json::{Value, json};

use crate::simulate::{draw, line, normal, numbers, tiny, with_column};

/// The names that an option takes, which it lists when it refuses another.
pub fn choices(name: &str) -> Vec<Value> {
    let message = Config::default().set(name, json!("?")).unwrap_err().to_string();
    let (_, listed) = message.split_once("expected").unwrap();
    listed.split('`').skip(1).step_by(2).map(Value::from).collect()
}

fn values_to_try(option: &OptionInfo) -> Vec<Value> {
    match (option.name, option.value) {
        ("support", _) => vec![json!("real"), json!("positive"), json!([0, 20])],
        ("point_masses", _) => vec![json!([]), json!([4])],
        ("resolution", _) => vec![json!(0), json!(1.0 / 64.0)],
        ("monotone", _) => vec![json!({}), json!({"x": 1}), json!({"x": -1})],
        // `auto` stands for one of the others, and on a straight line no kernel earns a place.
        ("guide", _) => vec![json!("none"), json!("linear")],
        (name, "NAME") => choices(name),
        (_, "BOOL") => vec![json!(false), json!(true)],
        (_, "N") => vec![json!(2), json!(3)],
        (_, "X") => vec![json!(0.01), json!(0.9)],
        (_, "N,...") => vec![json!([4]), json!([5]), json!([4, 4])],
        (_, "X,...") => vec![json!([0.2]), json!([0.4]), json!([0.2, 0.4])],
        (name, form) => panic!("`{name}` needs values of the form {form}"),
    }
}

#[test]
fn every_option_but_the_threads_changes_the_predictions() {
    let plain = line(0, 200);
    let y = Vec::from_iter(numbers(&plain, "y").iter().map(|y| 4.0 + (64.0 * y).round() / 64.0));
    let table = Frame::new([("x", numbers(&plain, "x").to_vec()), ("y", y)]).unwrap();
    let table = with_column(&table, "z", &draw(9, |_, rng| normal(rng)));
    let whole = Vec::from_iter(numbers(&table, "y").iter().map(|y| y.abs().round()));
    let counts = Frame::new([("x", numbers(&plain, "x").to_vec()), ("y", whole)]).unwrap();
    let mut faults = Vec::new();
    for option in Config::OPTIONS {
        // Only counts suit every family.
        let (table, support, step) = match option.name {
            "family" => (&counts, "positive", 1),
            _ => (&table, "real", 0),
        };
        let is_taken_by = |kind: &ModelKind| option.only_for.is_none_or(|only| only == *kind);
        for kind in [ModelKind::Mdn, ModelKind::Kmn].into_iter().filter(is_taken_by) {
            let mut config = tiny(json!({
                "model": kind, "early_stopping": option.name == "effort", "n_training_epochs": 2,
                "support": support, "point_masses": [], "resolution": step,
            }));
            let targets = if option.name == "covariance_type" { &["y", "z"][..] } else { &["y"] };
            let values = values_to_try(option);
            let predictions = Vec::from_iter(values.iter().map(|value| {
                config.set(option.name, value.clone()).unwrap();
                let (model, _) =
                    mixden::fit(&config, &Data::new(table, targets), &mut Silent).unwrap();
                model.predict(&table.select(&[0, 1])).unwrap()
            }));
            assert!(values.len() > 1, "{}", option.name);
            for (a, b) in (0..values.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
                let (name, is_same) = (option.name, predictions[a] == predictions[b]);
                if is_same != (name == "n_jobs") {
                    faults.push(format!("{kind:?}, {name}: {} and {}", values[a], values[b]));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A table that must not be read.
struct Untouched;

impl Source for Untouched {
    fn scan(&self, _: &mut dyn FnMut(&Frame) -> Result<()>) -> Result<()> {
        panic!("the table was read")
    }
}

fn refusal(options: Value, table: &dyn Source, targets: &[&str]) -> Error {
    mixden::fit(&tiny(options), &Data::new(table, targets), &mut Silent).unwrap_err()
}

#[test]
fn options_that_do_not_go_together_are_named() {
    let conflicts = [
        json!({"family": "laplace", "covariance_type": "full"}),
        json!({"model": "kmn", "family": "student_t"}),
        json!({"model": "mdn", "keep_edges": true}),
        json!({"init_scales": [0.1, 0.5], "min_scale": 0.2}),
    ];
    for options in conflicts {
        let mut asked = options.clone();
        if options.get("init_scales").is_some() {
            asked["model"] = json!("kmn");
        }
        let error = refusal(asked, &Untouched, &["y"]);
        let is_named = |name: &String| error.to_string().contains(name);
        assert!(matches!(error, Error::Conflict { .. }), "{error}");
        assert!(options.as_object().unwrap().keys().all(is_named), "{error}");
    }
}

#[test]
fn options_past_a_limit_are_refused_before_the_table_is_read() {
    let cases = [
        ("n_centers", json!(limits::CENTERS.most + 1)),
        ("n_members", json!(limits::MEMBERS.most + 1)),
        ("n_training_epochs", json!(usize::MAX)),
        ("n_frequencies", json!(limits::FREQUENCIES.most + 1)),
        ("n_jobs", json!(i64::MAX)),
        ("hidden_sizes", json!([8, usize::MAX])),
        ("hidden_sizes", json!(vec![1; limits::LAYERS.most + 1])),
        ("init_scales", json!(vec![1; limits::SCALES.most + 1])),
    ];
    for (name, value) in cases {
        let error = refusal(json!({"model": "kmn", name: value}), &Untouched, &["y"]);
        assert!(
            matches!(error, Error::Limit { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
}

#[test]
fn a_row_past_the_limit_is_refused_in_the_first_scan() {
    let last_chunk = |excess| line(0, 50).starting_at(limits::ROWS.most - 50 + excess);
    let error = refusal(json!({}), &last_chunk(1), &["y"]);
    assert!(matches!(error, Error::Limit { found: 4_000_000_001, .. }), "{error}");
    assert!(mixden::fit(&tiny(json!({})), &Data::new(&last_chunk(0), &["y"]), &mut Silent).is_ok());
}

#[test]
fn a_network_past_a_limit_is_refused_before_it_is_built() {
    let names = Vec::from_iter((0..40).map(|target| format!("y{target}")));
    let table = Frame::new(names.iter().map(|name| (name, vec![0.1, 0.5, -0.7, 1.3]))).unwrap();
    let targets = Vec::from_iter(names.iter().map(String::as_str));
    let cases = [
        (json!({"hidden_sizes": vec![8_192; 64]}), limits::WEIGHTS),
        (json!({"hidden_sizes": [2_048, 2_048], "n_members": 256}), limits::WEIGHTS),
        (json!({"n_centers": 5_000, "covariance_type": "full"}), limits::OUTPUTS),
    ];
    for (options, limit) in cases {
        let message = refusal(options, &table, &targets).to_string();
        assert!(message.starts_with(limit.what), "{message}");
    }
}
