//! Fits whose inputs lie in shards, against those on one machine.

use std::sync::Arc;

use mixden::cluster::{self, DealtTable, Plan, Shards};
use mixden::{Column, Config, Frame, Model, Result, Roles, Silent};
use rand::RngExt;
use serde_json::{Value, json};

use crate::simulate::{ROWS, assert_near, draw, normal, numbers, tiny};

struct InMemory(Vec<Vec<u8>>);

impl Shards for InMemory {
    fn ask(&self, shard: usize, errand: Vec<u8>) -> Result<Vec<u8>> {
        cluster::serve(&self.0[shard], &errand, Some(1))
    }
}

/// How a table is spread.
#[derive(Clone, Copy)]
struct Spread {
    n_shards: usize,
    sample_rows: Option<usize>,
    threads: usize,
    /// What befalls the shards before the fit.
    mishap: fn(&mut [Vec<u8>]),
}

const ONE: Spread = Spread { n_shards: 1, sample_rows: None, threads: 1, mishap: |_| () };
/// The client sees the inputs of a small sample.
const FIVE: Spread = Spread { n_shards: 5, sample_rows: Some(500), ..ONE };

fn fit_spread(config: &Config, table: &Frame, roles: &Roles, spread: Spread) -> Result<Model> {
    let Spread { n_shards, sample_rows, threads, mishap } = spread;
    let rows = Vec::from_iter(0..table.rows());
    let partitions = Vec::from_iter(rows.chunks(173).map(|rows| table.select(rows)));
    let mut tallies = cluster::begin(config, roles)?;
    for step in [cluster::count, cluster::learn] {
        tallies = partitions.iter().try_fold(tallies, |so_far, it| step(&so_far, it))?;
    }
    let plan = Plan::from_bytes(&Plan::new(config, &tallies)?.to_bytes()?)?;
    let (mut shards, mut prints) = (vec![Vec::new(); n_shards], Vec::new());
    for (index, partition) in partitions.iter().enumerate() {
        let dealt = plan.deal(index, partition, n_shards)?;
        shards.iter_mut().zip(dealt.pieces).for_each(|(shard, piece)| shard.extend(piece));
        prints.extend(dealt.prints);
    }
    mishap(&mut shards);
    let (observed, shards) = (table, Arc::new(InMemory(shards)));
    let dealt = DealtTable { observed, prints, shards, n_shards, threads, sample_rows };
    plan.fit(config, dealt, &mut Silent)
}

fn fit_alone(config: &Config, table: &Frame, roles: &Roles) -> Model {
    let data = mixden::Data { source: table, roles: roles.clone(), validation: None };
    mixden::fit(config, &data, &mut Silent).unwrap().0
}

/// Two inputs, the first in rising order, and columns for any role or target.
fn table(seed: u64, rows: usize, names: &[&str]) -> Frame {
    let x = Vec::from_iter((0..ROWS).map(|row| 4.0 * (row % rows) as f64 / rows as f64 - 2.0));
    let z = draw(seed, |_, rng| normal(rng));
    let y = draw(seed + 1, |row, rng| x[row] + (3.0 * z[row]).sin() + 0.2 * normal(rng));
    let size = draw(seed + 2, |_, rng| (1.5 * normal(rng)).exp());
    let of = |value: &dyn Fn(usize) -> f64| Column::Numeric((0..rows).map(value).collect());
    let column = |name: &str| match name {
        "x" => of(&|row| x[row]),
        "z" => of(&|row| z[row]),
        "y" => of(&|row| y[row]),
        "size" => of(&|row| size[row]),
        "claim" => of(&|row| y[row].max(0.0)),
        "count" => {
            let chance = draw(seed + 3, |_, rng| rng.random());
            of(&|row| (size[row] * (0.5 * y[row]).exp() * -chance[row].ln() + chance[row]).floor())
        }
        "floor" => of(&|row| y[row] - size[row]),
        "flag" => of(&|row| f64::from(row % 7 == 0)),
        "cases" => of(&|row| (row % 3) as f64),
        "group" => of(&|row| (row / 10) as f64),
        _ => Column::Date((0..rows).map(|row| 1.7e9 + 86_400.0 * row as f64).collect()),
    };
    Frame::new(["x", "z"].iter().chain(names).map(|&name| (name, column(name)))).unwrap()
}

fn roles(given: Value, targets: &[&str]) -> Roles {
    let mut roles = json!({"targets": targets, "ignore": [], "categorical": []});
    given.as_object().into_iter().flatten().for_each(|(role, name)| roles[role] = name.clone());
    serde_json::from_value(roles).unwrap()
}

#[test]
fn one_shard_gives_the_very_model_of_one_machine() {
    let guided = || json!({"effort": "normal", "guide": "linear"});
    for (options, targets, given) in [
        (json!({"effort": "normal", "n_members": 2}), &["y"][..], json!({"weight": "size"})),
        (json!({"effort": "normal", "guide": "exact"}), &["y"], json!({"time": "day"})),
        (json!({"model": "kmn"}), &["claim"], json!({"group": "group"})),
        (guided(), &["y", "claim"], json!({"frequency": "cases"})),
        (json!({"weight_normalization": true}), &["y"], json!({"offset": "size"})),
        (json!({"monotone": {"x": 1}, "guide": "linear"}), &["claim"], json!({})),
        (guided(), &["count"], json!({"exposure": "size"})),
        (guided(), &["y"], json!({"truncated_below": "floor", "right_censored": "flag"})),
        (json!({"learning_rate": 30}), &["y"], json!({"categorical": ["flag"]})),
        (json!({"recipe": "classic"}), &["y"], json!({"ignore": ["size"]})),
    ] {
        // A visit draws its own noise.
        let quiet = Config { x_noise_std: Some(0.0), dropout: Some(0.0), ..tiny(options.clone()) };
        let roles = roles(given, targets);
        let named = roles.reserved().map(|it| it.0).chain(roles.categorical.iter().map(|it| &**it));
        let table = table(0, 300, &Vec::from_iter(named));
        let (spread, alone) =
            (fit_spread(&quiet, &table, &roles, ONE).unwrap(), fit_alone(&quiet, &table, &roles));
        let has_diverged = spread.summary().notes.iter().any(|note| note.contains("diverged"));
        assert_eq!(has_diverged, !options["learning_rate"].is_null());
        if options["monotone"].is_null() {
            assert!(spread.to_bytes().unwrap() == alone.to_bytes().unwrap(), "{options}");
        } else {
            // The pilots have noise.
            let means = |model: &Model| model.predict(&table).unwrap().mean().unwrap();
            assert_near(&means(&spread), &means(&alone), 0.15);
        }
    }
}

#[test]
fn shards_of_a_sorted_table_fit_as_well_as_one_machine_on_any_threads() {
    let (roles, new) = (roles(json!({}), &["y"]), table(10, 1_000, &["y"]));
    let (table, config) = (table(0, ROWS, &["y"]), tiny(json!({"effort": "normal"})));
    let [spread, again] = [1, 3]
        .map(|threads| fit_spread(&config, &table, &roles, Spread { threads, ..FIVE }).unwrap());
    assert!(spread.to_bytes().unwrap() == again.to_bytes().unwrap());
    // These networks learn too little alone, so this is the guide's work. The truth has −0.19.
    let loss =
        -spread.predict(&new).unwrap().logpdf(numbers(&new, "y")).unwrap().iter().sum::<f64>()
            / 1e3;
    assert!((-0.25..-0.12).contains(&loss), "{loss}");
    let validation = spread.summary().validation.unwrap();
    assert!((-0.3..-0.05).contains(&validation.nll), "{validation:?}");
}

#[test]
fn copies_and_dated_rows_are_held_out_together_whichever_shards_they_lie_in() {
    let (roles, config) = (roles(json!({}), &["y"]), tiny(json!({})));
    let copied = table(0, 100, &["y"]).select(&Vec::from_iter((0..1_000).map(|row| row % 100)));
    for table in [copied, table(0, 1_000, &["y", "day"])] {
        let [spread, alone] = [
            fit_spread(&config, &table, &roles, FIVE).unwrap(),
            fit_alone(&config, &table, &roles),
        ]
        .map(|model| model.summary().validation.unwrap());
        assert!(spread.errors.unwrap().units <= 10, "{spread:?}");
        assert_eq!((spread.rows, spread.baseline_nll), (alone.rows, alone.baseline_nll));
    }
}

#[test]
fn the_total_of_every_row_is_balanced_and_an_effect_stays_monotone() {
    let roles = roles(json!({"exposure": "size"}), &["count"]);
    let (table, config) = (table(0, ROWS, &["count", "size"]), tiny(json!({"monotone": {"x": 1}})));
    let model = fit_spread(&config, &table, &roles, FIVE).unwrap();
    let counts = numbers(&table, "count");
    let predicted: f64 = model.predict(&table).unwrap().mean().unwrap().iter().sum();
    let slack = 0.51 * counts.iter().copied().fold(0.0, f64::max) + 0.004 * predicted;
    assert_near(&[predicted], &[counts.iter().sum()], slack);

    let x = Vec::from_iter((0..=40).map(|step| f64::from(step) / 10.0 - 2.0));
    let along = Frame::new([("x", x), ("z", vec![0.0; 41]), ("size", vec![1.0; 41])]).unwrap();
    let means = model.predict(&along).unwrap().mean().unwrap();
    assert!(means.is_sorted() && (3.5..12.0).contains(&(means[40] / means[0])), "{means:?}");
}

#[test]
fn a_shard_that_came_back_with_other_rows_is_refused() {
    let (table, roles) = (table(0, 300, &["y"]), roles(json!({}), &["y"]));
    let spread = Spread { mishap: |shards| shards[2].rotate_left(8), ..FIVE };
    let refusal = fit_spread(&tiny(json!({})), &table, &roles, spread).unwrap_err();
    assert!(refusal.to_string().contains("when it was computed again"), "{refusal}");
}
