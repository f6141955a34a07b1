//! Each finding names the way in which the predictions are wrong.

use mixden::dist::Censoring;

use super::*;

#[track_caller]
fn assert_says(predicted: &Distribution, observed: &Observed, options: &Options, words: &str) {
    let verdict = measure(predicted, observed, options).verdict();
    assert!(verdict.iter().flat_map(|it| &it.details).any(|it| it.contains(words)), "{verdict:?}");
}

fn standard() -> Vec<f64> {
    normal(0.0, 1.0).sample(4000, 0, 0).unwrap()
}

#[test]
fn of_intervals_and_the_pit() {
    let sets = Options { coverage: vec![0.5], ..Options::none() };
    let pit = Options { pit: true, ..Options::none() };
    for (loc, scale, options, words) in [
        (0.0, 0.7, &sets, "too narrow"),
        (0.0, 1.4, &sets, "too wide"),
        (0.6, 1.0, &sets, "lie too high"),
        (-0.6, 1.0, &sets, "lie too low"),
        // The quartiles of the outcomes are ±0.674.
        (0.337, 1.5, &sets, "upper ends are too high"),
        (-0.337, 1.5, &sets, "lower ends are too low"),
        (0.337, 0.5, &sets, "lower ends are too high"),
        (-0.337, 0.5, &sets, "upper ends are too low"),
        (0.3, 1.0, &pit, "lie below the predictions"),
        (-0.3, 1.0, &pit, "lie above the predictions"),
    ] {
        assert_says(&normal(loc, scale), &outcomes(&standard()), options, words);
    }
}

#[test]
fn an_interval_of_one_value_is_never_too_wide() {
    let space = TargetSpace::of([TargetKind {
        grid: Some(Grid { origin: 0.0, step: 1.0 }),
        ..TargetKind::default()
    }]);
    // A count of 1 has the chance 0.04.
    let claims =
        Distribution::with_space(components(vec![0.325], 0.1, 1, 1), Arc::new(space), vec![]);
    let (claims, sets) = (claims.unwrap(), Options { coverage: vec![0.9], ..Options::none() });
    for (every, words) in [(100, "too seldom above them"), (10, "upper ends are too low")] {
        let y = Vec::from_iter((0..4000).map(|row| f64::from(row % every == 0)));
        assert_says(&claims, &outcomes(&y), &sets, words);
    }
}

#[test]
fn of_events_on_either_side() {
    for (sign, side) in [(1.0, Censoring::Right), (-1.0, Censoring::Left)] {
        let y = Vec::from_iter(standard().iter().map(|y| sign * y.min(0.0)));
        let flags = y.iter().map(|&y| if y == 0.0 { side } else { Censoring::None }).collect();
        let observed = Observed { censoring: Some(flags), ..outcomes(&y) };
        for (loc, words) in [(0.5, "were too high"), (-0.5, "were too low")] {
            assert_says(
                &normal(loc, 1.0),
                &observed,
                &Options { pit: true, ..Options::none() },
                words,
            );
        }
    }
}

#[test]
fn of_backtests() {
    // One row in four is a breach, as it should be. The mean breach should be −1.27.
    let series = |pattern: &[u8], depth: f64| {
        outcomes(&Vec::from_iter(pattern.repeat(100).iter().map(|&it| f64::from(it) * depth)))
    };
    let independent = [1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0];
    for (observed, words) in [
        (series(&[1, 1, 0, 0, 0, 0, 0, 0], -1.27), "come in clusters"),
        (series(&[1, 0, 0, 0], -1.27), "follow each other too seldom"),
        (series(&independent, -3.0), "go deeper"),
        (series(&independent, -0.7), "go less deep"),
    ] {
        let options = Options { var: vec![0.25], ..Options::none() };
        assert_says(&normal(0.0, 1.0), &observed, &options, words);
    }
}
