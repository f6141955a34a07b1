//! Rows with a date input are held out in stretches of time.

use mixden::{Column, Config, Data, Folds, Frame, Search, Silent};
use rand::RngExt;

use crate::simulate::{ROWS, assert_near, draw, fit_plain, normal};

const HOUR: f64 = 3_600.0;

/// Hourly rows. Each day has its own level, which the smooth input `weather` gives away but doesn't
/// predict, so on a new day y is N(0, 1.01) with an entropy of 1.42.
fn days(more: Vec<(&str, Column)>) -> Frame {
    let [levels, weather] = [0, 1].map(|seed| draw(seed, |_, rng| normal(rng)));
    let columns = [
        ("at", Column::Date(draw(0, |row, _| 1.7e9 + HOUR * row as f64))),
        ("weather", draw(0, |row, _| weather[row / 24]).into()),
        ("y", draw(2, |row, rng| levels[row / 24] + 0.1 * normal(rng)).into()),
    ];
    Frame::new(columns.into_iter().chain(more)).unwrap()
}

#[test]
fn weeks_that_the_fit_never_saw_are_covered_and_score_as_the_summary_says() {
    let gappy = |row, _: &mut _| if row % 50 == 0 { f64::NAN } else { 1.7e9 + HOUR * row as f64 };
    let births = Column::Date(draw(3, |_, rng| rng.random_range(0.0..1e9)));
    let plain = days(vec![]);
    let [weather, y] = [1, 2].map(|at| plain.columns()[at].clone());
    let with_gaps = [("at", Column::Date(draw(0, gappy))), ("weather", weather), ("y", y)];
    for table in [days(vec![("born", births)]), Frame::new(with_gaps).unwrap(), plain] {
        let (new, old): (Vec<_>, Vec<_>) = (0..ROWS).partition(|row| row / 168 % 3 == 1);
        let (model, new) = (fit_plain(&Config::default(), &table.select(&old)), table.select(&new));
        let levels = model.predict(&new).unwrap().cdf(crate::simulate::numbers(&new, "y")).unwrap();
        let inside = levels.iter().filter(|level| (0.05..0.95).contains(*level)).count();
        assert_near(&[inside as f64 / levels.len() as f64], &[0.89], 0.07);
        let scores = [model.score(&new).unwrap().nll, model.summary().validation.unwrap().nll];
        assert_near(&scores, &[1.42; 2], 0.25);
    }
}

#[test]
fn a_search_scores_on_stretches_too() {
    let candidates = Some(vec![Config { n_members: Some(2), ..Config::default() }]);
    let (search, table) =
        (Search { candidates, folds: Folds::Count(2), ..Search::default() }, days(vec![]));
    let data = Data::new(&table, &["y"]);
    let trials = mixden::cross_validate(&Config::default(), &search, &data, &mut Silent).unwrap();
    assert_near(&[-trials[0].mean], &[1.42], 0.25);
}

#[test]
fn a_date_of_birth_and_a_date_with_few_values_are_learnt_in_full() {
    let ages = draw(0, |_, rng| rng.random_range(0.0..2.0));
    let (waves, shifts) = (draw(0, |row, _| (row % 12) as f64), draw(1, |_, rng| normal(rng)));
    let effects = [draw(0, |row, _| ages[row].powi(2)), draw(0, |row, _| shifts[row % 12])];
    for ((dates, unit), effect) in [(&ages, 1e9), (&waves, 2.6e6)].into_iter().zip(effects) {
        let date = Column::Date(draw(0, |row, _| unit * dates[row]));
        let y = draw(2, |row, rng| effect[row] + 0.3 * normal(rng));
        let table = Frame::new([("date", date), ("y", y.into())]).unwrap();
        let [old, new] = [0..2_000, 2_000..ROWS].map(|rows| table.select(&Vec::from_iter(rows)));
        // The entropy of the noise.
        assert_near(
            &[fit_plain(&Config::default(), &old).score(&new).unwrap().nll],
            &[0.215],
            0.06,
        );
    }
}
