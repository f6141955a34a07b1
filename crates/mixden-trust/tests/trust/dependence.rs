//! Rows that share their errors must not make a right model look wrong.

use mixden::dist::Censoring;
use mixden_trust::{Grade, Rule};

use super::*;

const ROWS: usize = 1000;
const TOGETHER: usize = 20;

/// Standard normal outcomes, correlated 0.4 within each of 50 interleaved clusters.
fn clustered(seed: u64) -> (Observed, Vec<u32>) {
    let [own, shared] = [0, 1].map(|row| normal(0.0, 1.0).sample(ROWS, seed, row).unwrap());
    let clusters = Vec::from_iter((0..ROWS).map(|row| (row % (ROWS / TOGETHER)) as u32));
    let y = own.iter().zip(&clusters);
    let y = y.map(|(own, &at)| 0.6f64.sqrt() * own + 0.4f64.sqrt() * shared[at as usize]);
    (outcomes(&Vec::from_iter(y)), clusters)
}

#[test]
fn calibration_tests_allow_for_groups_and_shared_times() {
    let options = Options { pit: true, coverage: vec![0.9], ..Options::none() };
    let (mut alarms, mut variance) = ([0; 3], 0.0);
    for seed in 0..40 {
        let (plain, clusters) = clustered(seed);
        let times = Some(clusters.iter().map(|&at| at.into()).collect());
        let timed = Observed { times, ..plain.clone() };
        let grouped = Observed { groups: Some(clusters), ..plain.clone() };
        let found = [plain, timed, grouped].map(|it| measure(&normal(0.0, 1.0), &it, &options));
        for (count, found) in alarms.iter_mut().zip(&found) {
            *count += usize::from(found.pit[0].p_value.min(found.coverage[0].p_value) < 0.02);
        }
        variance += found[2].pit[0].mean.standard_error.powi(2) / 40.0;
    }
    assert!(alarms[0] >= 10 && alarms[1] <= 3 && alarms[2] <= 3, "{alarms:?}");
    // Uniforms from normals of correlation r have correlation (6/π) asin(r/2).
    let inflation = 1.0 + (TOGETHER - 1) as f64 * 6.0 / std::f64::consts::PI * 0.2f64.asin();
    assert_near(variance / (inflation / 12.0 / ROWS as f64), 1.0, 0.12);

    let (plain, clusters) = clustered(0);
    let grouped = Observed { groups: Some(clusters), ..plain };
    assert!(measure(&normal(0.0, 0.6), &grouped, &options).coverage[0].p_value < 1e-4);
}

#[test]
fn only_a_series_is_tested_for_runs_of_breaches() {
    let options = Options { var: vec![0.05], ..Options::none() };
    let test = |time: fn(u32) -> u32| {
        let times = Some((0..100).map(|row| time(row).into()).collect());
        let observed = Observed { times, ..outcomes(&[0.0; 100]) };
        measure(&normal(0.0, 1.0), &observed, &options).backtests[0].independence_p
    };
    let found = [test(|row| row), test(|row| row.max(1)), test(|row| row / 2)];
    assert_eq!(found, [Some(1.0), Some(1.0), None]);
}

#[test]
fn a_calm_panel_is_no_proof_of_too_few_breaches() {
    let options = Options { var: vec![0.01], ..Options::none() };
    // No breach where 20 are due, but four periods of the twenty came close.
    let y = Vec::from_iter((0..2000).map(|row| if row / 100 % 5 == 0 { -2.0 } else { 0.0 }));
    let times = Some((0..2000).map(|row| f64::from(row / 100)).collect());
    let [apart, together] = [outcomes(&y), Observed { times, ..outcomes(&y) }]
        .map(|it| measure(&normal(0.0, 1.0), &it, &options).backtests[0].kupiec_p);
    assert!(apart < 1e-8 && together > 0.3, "{apart} {together}");
}

#[test]
fn few_groups_never_vouch_for_a_wrong_model() {
    let noise = normal(0.0, 1.0).sample(ROWS, 0, 0).unwrap();
    let groups = Vec::from_iter((0..ROWS as u32).map(|row| row % 2));
    let verdict = |shift: f64| {
        let y = Vec::from_iter(noise.iter().zip(&groups).map(|(y, &at)| y + shift * f64::from(at)));
        let observed = Observed { groups: Some(groups.clone()), ..outcomes(&y) };
        let options = Options { pit: true, coverage: vec![0.9], ..Options::none() };
        measure(&normal(0.0, 1.0), &observed, &options).verdict().remove(0)
    };
    assert_eq!([verdict(0.0).grade, verdict(3.0).grade], [Grade::Good, Grade::Fair]);
    assert!(verdict(3.0).details.concat().contains("off by up to"));
}

#[test]
fn groups_are_noticed_after_many_lone_rows() {
    let (plain, clusters) = clustered(0);
    let y = [normal(0.0, 1.0).sample(ROWS, 1, 0).unwrap(), plain.targets].concat();
    let groups = Some((100..).take(ROWS).chain(clusters).collect());
    let (observed, options) =
        (Observed { groups, ..outcomes(&y) }, Options { pit: true, ..Options::none() });
    assert!(measure(&normal(0.0, 1.0), &observed, &options).pit[0].effective_rows < ROWS as f64);
}

#[test]
fn cohorts_that_share_only_their_follow_up_count_in_full() {
    let (y, cohort) = (normal(0.0, 1.0).sample(3000, 0, 0).unwrap(), |row| f64::from(row % 5));
    let ends = Vec::from_iter((0..3000).map(|row| 0.5 * cohort(row) - 2.0));
    let flag = |(y, end)| if y > end { Censoring::Right } else { Censoring::None };
    let observed = Observed {
        censoring: Some(y.iter().zip(&ends).map(flag).collect()),
        times: Some((0..3000).map(cohort).collect()),
        ..outcomes(&Vec::from_iter(y.iter().zip(&ends).map(|(y, &end)| y.min(end))))
    };
    let options = Options { pit: true, ..Options::none() };
    let [right, wrong] = [0.0, -0.3]
        .map(|loc| measure(&normal(loc, 1.0), &observed, &options).events.unwrap().p_value);
    assert!(right > 0.05 && wrong < 1e-6, "{right} {wrong}");
}

#[test]
fn the_labels_of_a_hundred_groups_change_no_error() {
    let y = normal(0.0, 1.0).sample(ROWS, 0, 0).unwrap();
    let options = Options { scores: Some(vec![Rule::Nll]), ..Options::none() };
    let [first, second] = [0, 1_000].map(|least| {
        let groups = Some((0..ROWS as u32).map(|row| least + row % 100).collect());
        let observed = Observed { groups, ..outcomes(&y) };
        measure(&normal(0.0, 1.0), &observed, &options).scores[0].model.standard_error
    });
    assert!((first / second - 1.0).abs() < 1e-9, "{first} {second}");
}
