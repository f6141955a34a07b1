//! The checks of totals and far tails: right models pass, and wrong ones are told which way.

use mixden::Tail;
use mixden::dist::Censoring;
use mixden_trust::Grade;

use super::*;

fn checks() -> Options {
    Options { balance: true, far_tails: true, ..Options::none() }
}

/// One mixture of normals for all rows, from each component's weight, location and scale.
fn mixture(parts: &[[f64; 3]]) -> Components {
    let part = |at: usize| Vec::from_iter(parts.iter().map(|part| part[at]));
    let scales = Scales::Diagonal(Values::PerRow(part(2)));
    Components { weights: part(0), scales, ..components(part(1), 1.0, parts.len(), 1) }
}

fn student(loc: f64, dof: f64) -> Distribution {
    let dof = Some(Values::PerRow(vec![dof]));
    Distribution::new(Components { family: Family::StudentT, dof, ..mixture(&[[1.0, loc, 1.0]]) })
        .unwrap()
}

/// Nearly Pareto(1.5) for as far as a test can see: each component is twice the last, and 2^1.5
/// times as rare.
fn claims(factor: f64, count: i32) -> Distribution {
    let part = |k: i32| {
        [0.5f64.powf(1.5 * f64::from(k)), factor * 2f64.powi(k), 0.25 * factor * 2f64.powi(k)]
    };
    Distribution::new(mixture(&Vec::from_iter((0..count).map(part)))).unwrap()
}

fn many(truth: &Distribution, rows: usize, seed: u64) -> Observed {
    outcomes(&truth.sample(rows / truth.len(), seed, 0).unwrap())
}

/// Of 200 seeded tables, those whose total, and whose far tails, are rejected at 5%.
fn rejections(truth: &Distribution, rows: usize, dress: impl Fn(Observed) -> Observed) -> [u32; 2] {
    (0..200).fold([0; 2], |[totals, tails], seed| {
        let options = Options { random_state: seed, ..checks() };
        let found = measure(truth, &dress(many(truth, rows, seed)), &options);
        let total = found.balance.iter().any(|it| it.p_value < 0.05);
        let tail = found.far_tails.iter().any(|it| it.p_value < 0.05 / 6.0);
        [totals + u32::from(total), tails + u32::from(tail)]
    })
}

#[test]
fn right_models_fail_no_more_than_at_the_nominal_rate() {
    let (counts, zeros) = (Simulated::Counts.rows(600, 0.3), Simulated::Zeros.rows(600, 1.0));
    let truths = [normal(1.0, 1.0), student(5.0, 1.5), claims(1.0, 20), counts, zeros];
    let found = truths.map(|truth| rejections(&truth, 600, |observed| observed));
    println!("{found:?}");
    assert!(found[0][0] >= 4 && found.as_flattened().iter().all(|&count| count <= 16), "{found:?}");
}

#[test]
fn so_do_they_with_weights_clusters_and_censoring() {
    let place = |row: usize| (row as f64 * 2f64.sqrt()).fract();
    let weighted = |observed| Observed {
        weights: Some((0..600).map(|row| (6.0 * place(row)).exp()).collect()),
        ..observed
    };
    let grouped = |observed: Observed| Observed {
        groups: Some((0..600).map(|row| row / 6).collect()),
        ..observed.select(&Vec::from_iter((0..600).map(|row| row / 6)))
    };
    let timed = |observed| {
        let Observed { groups, targets, .. } = grouped(observed);
        Observed {
            times: groups.map(|it| it.into_iter().map(f64::from).collect()),
            ..outcomes(&targets)
        }
    };
    let censored = |Observed { targets, .. }| {
        let side = |row: usize| {
            if targets[row] > 4.0 * place(row) { Censoring::Right } else { Censoring::None }
        };
        let y = Vec::from_iter((0..600).map(|row| targets[row].min(4.0 * place(row))));
        Observed { censoring: Some((0..600).map(side).collect()), ..outcomes(&y) }
    };
    let dresses: [&dyn Fn(Observed) -> Observed; 4] = [&weighted, &grouped, &timed, &censored];
    let found = dresses.map(|dress| rejections(&normal(1.0, 1.0), 600, dress));
    println!("{found:?}");
    assert!(found.as_flattened().iter().all(|&count| count <= 16), "{found:?}");
}

#[track_caller]
fn assert_fails(predicted: &Distribution, observed: &Observed, words: &str) {
    let finding = measure(predicted, observed, &checks()).verdict().remove(0);
    let is_said = finding.details.iter().any(|line| line.contains(words));
    assert!(is_said && finding.grade == Grade::Poor, "{finding:?}");
}

#[test]
fn totals_that_are_15_percent_off_are_flagged() {
    for seed in 0..5 {
        let observed = many(&claims(1.0, 6), 5000, seed);
        assert_fails(&claims(1.15, 6), &observed, "predicted means are too high");
        assert_fails(&claims(1.0 / 1.15, 6), &observed, "predicted means are too low");
        assert_fails(&student(5.75, 1.8), &many(&student(5.0, 1.8), 5000, seed), "too high");
        assert_fails(&normal(-2.3, 1.0), &many(&normal(-2.0, 1.0), 500, seed), "too low");
    }
}

#[test]
fn tails_that_are_too_light_or_too_heavy_are_flagged() {
    // Its 0.1% shortfall is 2.5 times the standard normal's 3.367.
    let heavy = Distribution::new(mixture(&[[0.99, 0.0, 1.0], [0.01, 0.0, 4.8]])).unwrap();
    assert_near(heavy.expected_shortfall(&[0.001], Tail::Upper).unwrap()[0], 8.42, 0.05);
    for seed in 0..5 {
        assert_fails(
            &claims(1.0, 6),
            &many(&claims(1.0, 20), 3000, seed),
            "upper tail is too light",
        );
        assert_fails(
            &normal(0.0, 1.2),
            &many(&student(0.0, 4.0), 2000, seed),
            "lower tail is too light",
        );
        for side in ["lower", "upper"] {
            let words = format!("{side} tail is too heavy");
            assert_fails(&heavy, &many(&normal(0.0, 1.0), 10_000, seed), &words);
        }
    }
}

#[test]
fn a_far_tail_matches_a_worked_example() {
    // Φ(−3) = 0.0013499 and Φ(−4) = 3.16712e-5, so the depths in the outermost 1% are these.
    let depth: f64 = 2.002556 + 5.754931;
    let y = [&[3.0, 4.0][..], &[0.0; 98]].concat();
    let found = measure(&normal(0.0, 1.0), &outcomes(&y), &checks()).far_tails.remove(3);
    assert_eq!((found.tail, found.level), (Tail::Upper, 0.01));
    assert_near(found.observed, 2.0, 1e-9);
    assert_near(found.depth_ratio, depth, 1e-5);
    assert_near(found.p_value, (-(depth.sqrt() - 1.0).powi(2)).exp(), 1e-6);
}

#[test]
fn a_balance_needs_a_mean() {
    let found = measure(&student(0.0, 1.0), &outcomes(&[0.0; 5]), &checks());
    assert!(found.balance.is_empty() && found.refused[0].reason.contains("too heavy for a mean"));
}
