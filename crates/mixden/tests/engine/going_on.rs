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
        assert_eq!(resumed(&model, config, table).unwrap().schema(), model.schema());
    }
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
