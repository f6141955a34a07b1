//! Growth, on tables far smaller than those that the recipe allows it on.

use mixden_data::{Column, Frame};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::fit::{data::Data, fitting::Fitting, problem::Problem};
use crate::options::config::{Config, Settings};
use crate::options::{choices::Effort, recipe::Facts};
use crate::progress::{Monitor, Silent};
use crate::seed::{Seed, Stream};
use crate::train::growth::rungs;

/// The first layer's width and the training loss, where the usual width is 16.
fn fitted(mean: fn(f64, f64) -> f64, growth: f64) -> (usize, f64) {
    let mut rng = Seed(0).stream(Stream::Noise);
    let [a, b, noise] =
        [(); 3].map(|()| Vec::<f64>::from_iter((0..6_000).map(|_| rng.sample(StandardNormal))));
    let y = Vec::from_iter((0..a.len()).map(|row| mean(a[row], b[row]) + 0.1 * noise[row]));
    let table = Frame::new([("a", Column::from(a)), ("b", b.into()), ("y", y.into())]).unwrap();
    let config = Config {
        effort: Some(Effort::Quick),
        hidden_sizes: Some(vec![16, 16]),
        n_members: Some(1),
        n_training_epochs: Some(15),
        ..Config::default()
    };
    let problem = &Problem::read(&config, &Data::new(&table, &["y"]), None, &mut Silent).unwrap();
    let fitting = Fitting { problem, rows: &problem.all_training_rows(), validation: &[] };
    let mut lineup = fitting.lineup(&config).unwrap();
    lineup.settings.tactics.growth = growth;
    let (ensemble, _) = fitting.members(&lineup, None, Monitor::default().task(), || ()).unwrap();
    let width = ensemble.stacks[0].parts[0].network.architecture.hidden_sizes[0];
    (width, fitting.loss(&ensemble, fitting.rows).unwrap())
}

#[test]
fn networks_grow_only_while_held_out_rows_gain() {
    let hard = |a: f64, b: f64| (3.0 * a + 2.0 * b).sin() + (2.0 * a - 3.0 * b).sin();
    let ((_, usual), (width, grown)) = (fitted(hard, 1.0), fitted(hard, 7.0));
    assert!(width == 32 && grown < usual - 0.1, "{width} wide, from {usual} to {grown}");
    assert_eq!(fitted(|_, _| 0.0, 7.0).0, 16);
}

#[test]
fn growth_keeps_the_work_linear_in_the_rows() {
    let work = |it: &Settings, rows: usize| {
        (it.hidden_sizes[0].pow(2) * it.n_training_epochs * rows) as f64
    };
    let usual =
        |rows| Settings::new(&Config::default(), &Facts { rows, dims: 1, ..Facts::default() });
    let for_each_row = work(&usual(1_000_000), 1);
    assert!(rungs(&usual(1_999_999)).is_empty());
    for rows in [2_500_000, 5_000_000, 30_000_000, 400_000_000] {
        let all: f64 = rungs(&usual(rows)).iter().map(|rung| work(&rung.settings, rows)).sum();
        assert!((1.0..2.7).contains(&(all / rows as f64 / for_each_row)), "{rows}: {all}");
    }
}
