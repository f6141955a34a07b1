//! Shapley values against their definition, and average effects.

use mixden::{Column, Config, Data, Effort, Frame, Model, Silent};
use mixden_trust::{ExplainOptions, Statistic, effect, explain, usual_range};

const NAMES: [&str; 5] = ["a", "b", "c", "town", "day"];

/// Three numbers that interact, one with gaps; a category; and a date with a weekly cycle.
fn fitted() -> (Model, Frame) {
    let rows = 0..300_u32;
    let even = |prime: f64| {
        Vec::from_iter(rows.clone().map(|row| 4.0 * (f64::from(row) * prime.sqrt()).fract() - 2.0))
    };
    let [a, b, mut c, noise] = [2.0, 3.0, 5.0, 7.0].map(even);
    let y =
        (0..300).map(|row| a[row] * b[row] * c[row] + a[row] + (row % 3) as f64 + 0.2 * noise[row]);
    let y = Vec::from_iter(y);
    c.iter_mut().step_by(9).for_each(|value| *value = f64::NAN);
    let towns = Vec::from_iter(rows.clone().map(|row| ["Ely", "Hull", "York"][row as usize % 3]));
    let days = Column::Date(rows.map(|row| 1.7e9 + 86_400.0 * f64::from(row)).collect());
    let columns = [a.into(), b.into(), c.into(), towns.into(), days, y.into()];
    let table = Frame::new(NAMES.into_iter().chain(["y"]).zip(columns)).unwrap();
    let config = Config {
        effort: Some(Effort::Quick),
        n_members: Some(1),
        n_centers: Some(2),
        hidden_sizes: Some(vec![16, 16]),
        n_training_epochs: Some(40),
        early_stopping: Some(false),
        ..Config::default()
    };
    (mixden::fit(&config, &Data::new(&table, &["y"]), &mut Silent).unwrap().0, table)
}

/// The mean gain from each input over all 120 orders, with whole cells swapped in a table.
fn by_definition(
    model: &Model,
    table: &Frame,
    row: usize,
    background: &[usize],
    of: Statistic,
) -> Vec<f64> {
    let worth = |set: usize| {
        let column = |at: usize| match set >> at & 1 {
            1 => table.columns()[at].select(&vec![row; background.len()]),
            _ => table.columns()[at].select(background),
        };
        let d =
            model.predict(&Frame::new(NAMES.into_iter().zip((0..5).map(column))).unwrap()).unwrap();
        let values = match of {
            Statistic::Mean => d.mean(),
            Statistic::Std => d.std(),
            _ => d.ppf(&[0.9]),
        };
        values.unwrap().iter().sum::<f64>() / background.len() as f64
    };
    let (worths, mut values) = (Vec::from_iter((0..32).map(worth)), vec![0.0; 5]);
    for mut order in 0..120 {
        let (mut left, mut set) = (Vec::from_iter(0..5), 0);
        while !left.is_empty() {
            let (choice, rest) = (order % left.len(), order / left.len());
            let input = left.remove(choice);
            values[input] += (worths[set | 1 << input] - worths[set]) / 120.0;
            (order, set) = (rest, set | 1 << input);
        }
    }
    values
}

fn largest_gap(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

#[test]
fn values_agree_with_the_definition_and_add_up() {
    let (model, table) = fitted();
    let (rows, others) = ([0, 7, 200], Vec::from_iter(0..60));
    let (frame, background) = (table.select(&rows), table.select(&others));
    for statistic in [Statistic::Mean, Statistic::Std, Statistic::Quantile(0.9)] {
        let expected =
            rows.map(|row| by_definition(&model, &table, row, &others, statistic)).concat();
        let size = largest_gap(&expected, &[0.0; 15]);
        // With one evaluation, each background row gets just an order and its reverse.
        for (evaluations, tolerance) in [(3200, 1e-9), (1, 0.06)] {
            let options = ExplainOptions { statistic, evaluations, ..ExplainOptions::default() };
            let found = explain(&model, &frame, Some(&background), &options).unwrap();
            assert_eq!(found.names, NAMES);
            let gap = largest_gap(&found.values, &expected) / size;
            assert!(gap < tolerance && (gap > 1e-9) == (evaluations == 1), "{statistic}: {gap}");
            let sums = Vec::from_iter(
                found.values.chunks(5).map(|row| found.base + row.iter().sum::<f64>()),
            );
            assert!(largest_gap(&sums, &found.predictions) < 1e-12);
            let alone = explain(&model, &table.select(&rows[2..]), Some(&background), &options);
            assert_eq!(alone.unwrap().values, found.values[10..]);
        }
    }
}

#[test]
fn a_large_background_is_cut_down_to_rows_with_its_mean() {
    let (model, table) = fitted();
    let means = model.predict(&table).unwrap().mean().unwrap();
    let options = ExplainOptions { max_background: 30, ..ExplainOptions::default() };
    let found = explain(&model, &table.select(&[4]), Some(&table), &options).unwrap();
    // A random 30 rows would miss by about 0.3.
    assert!((found.base - means.iter().sum::<f64>() / 300.0).abs() < 0.03);
    assert_eq!(found.predictions, means[4..5]);
}

#[test]
fn an_effect_is_the_mean_prediction_with_one_input_replaced() {
    let (model, table) = fitted();
    let rows = table.select(&Vec::from_iter(0..40));
    for (at, name) in NAMES.into_iter().enumerate() {
        let found = effect(&model, &rows, name, &ExplainOptions::default()).unwrap();
        let mut columns = rows.columns().to_vec();
        columns[at] = match name {
            "town" => vec![&*found.levels[1]; 40].into(),
            "day" => Column::Date(vec![found.positions[1]; 40]),
            _ => vec![found.positions[1]; 40].into(),
        };
        let predicted =
            model.predict(&Frame::new(NAMES.into_iter().zip(columns)).unwrap()).unwrap();
        let expected = predicted.mean().unwrap().iter().sum::<f64>() / 40.0;
        assert!((found.means[1] - expected).abs() < 1e-9, "{name}");
    }
}

#[test]
fn the_usual_range_leaves_out_only_wild_values() {
    let mut values = Vec::from_iter((0..50).map(f64::from).chain([70.0, f64::NAN]));
    assert_eq!(usual_range(&values), Some([0.0, 70.0]));
    values[50] = 1e6;
    assert_eq!(usual_range(&values), Some([0.0, 49.0]));
    assert_eq!(usual_range(&[[0.0; 200].as_slice(), &[1.0]].concat()), Some([0.0, 1.0]));
    assert_eq!(usual_range(&[f64::INFINITY]), None);
}
