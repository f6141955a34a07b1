//! Training a model further, on other rows than it first had.

use mixden::{Column, Config, Data, Frame, Model, Result, Silent};

use crate::simulate::{assert_near, draw, fit_plain, line, normal, numbers, with_column};

fn resumed(model: &Model, config: &Config, table: &Frame) -> Result<Model> {
    Ok(model.resume(config, &Data::new(table, &["y"]), &mut Silent)?.0)
}

fn notes(model: &Model, words: &str) -> bool {
    model.summary().notes.iter().any(|note| note.contains(words))
}

fn first(table: &Frame, rows: usize) -> Frame {
    table.select(&Vec::from_iter(0..rows))
}

#[test]
fn a_new_level_is_refused_by_name_alone_and_is_added_beside_the_old_rows() {
    let config = Config { n_members: Some(2), ..Config::default() };
    for old_levels in [2, 3] {
        let level =
            |row: usize| if row < 1_000 { ["a", "b", "c"][row % old_levels] } else { "new" };
        let y = draw(0, |row, rng| if row < 1_000 { 10.0 } else { 20.0 } + normal(rng));
        let shops = Column::from(Vec::from_iter((0..1_500).map(level)));
        let all = Frame::new([("shop", shops), ("y", y[..1_500].to_vec().into())]).unwrap();
        let model = fit_plain(&config, &first(&all, 1_000));
        let new = all.select(&Vec::from_iter(1_000..1_500));
        let message = resumed(&model, &config, &new).unwrap_err().to_string();
        assert!(message.contains("`shop`") && message.contains("`new`"), "{message}");

        let with_leak = with_column(&all, "leak", numbers(&all, "y"));
        let means =
            resumed(&model, &config, &with_leak).unwrap().predict(&all.select(&[0, 1, 1_499]));
        assert_near(&means.unwrap().mean().unwrap(), &[10.0, 10.0, 20.0], 0.3);
    }
}

#[test]
fn old_and_new_rows_together_are_fitted_as_well_as_from_cold() {
    let noisy = |seed| {
        let noise = |column| draw(10 * seed + column, |_, rng| normal(rng));
        (0..5)
            .fold(line(seed, 3_000), |table, at| with_column(&table, &format!("n{at}"), &noise(at)))
    };
    let (config, all, test) = (Config::default(), first(&noisy(1), 1_000), noisy(2));
    let model = fit_plain(&config, &first(&all, 500));
    let (warm, cold) = (resumed(&model, &config, &all).unwrap(), fit_plain(&config, &all));
    assert_near(&[warm.score(&test).unwrap().nll], &[cold.score(&test).unwrap().nll], 0.02);
    assert!(notes(&warm, "afresh"));

    // Brief training, and rows that are all new, go on from the earlier weights.
    let brief = Config { n_training_epochs: Some(1), ..config.clone() };
    for (config, table) in [(&brief, &all), (&config, &first(&test, 600))] {
        let medians =
            |it: &Model| Vec::from_iter(it.schema().inputs().iter().map(|it| it.median()));
        assert_eq!(medians(&resumed(&model, config, table).unwrap()), medians(&model));
    }
}

#[test]
fn later_dates_are_learnt_and_rows_with_no_target_widen_no_range() {
    let day = |row: usize| 86_400.0 * row as f64;
    let y = draw(0, |row, rng| 0.004 * row as f64 + 0.5 * normal(rng));
    let y = Vec::from_iter((0..1_300).map(|row| if row < 1_200 { y[row] } else { f64::NAN }));
    let days = Column::Date((0..1_300).map(day).collect());
    let all = Frame::new([("day", days), ("y", y.into())]).unwrap();
    let config = Config { n_members: Some(2), ..Config::default() };
    let model = fit_plain(&config, &first(&all, 600));
    let model = resumed(&model, &config, &all.select(&Vec::from_iter(600..1_300))).unwrap();
    assert_eq!(model.schema().inputs()[0].range(), Some((0.0, day(1_199))));
    let means = model.predict(&all.select(&[700, 900, 1_100])).unwrap().mean().unwrap();
    assert_near(&means, &[2.8, 3.6, 4.4], 0.3);
}

#[test]
fn the_summary_says_when_nothing_changed() {
    let steps = |epochs, rate| Config {
        effort: Some(mixden::Effort::Quick),
        n_members: Some(1),
        n_training_epochs: Some(epochs),
        learning_rate: Some(rate),
        ..Config::default()
    };
    let [good, raw] = [50, 1].map(|epochs| fit_plain(&steps(epochs, 0.01), &line(0, 500)));
    let blurring = Config { x_noise_std: Some(5.0), ..steps(50, 0.05) };
    assert!(notes(&resumed(&good, &blurring, &line(1, 500)).unwrap(), "nothing changed"));
    assert!(!notes(&resumed(&raw, &steps(50, 0.01), &line(1, 500)).unwrap(), "nothing changed"));
}
