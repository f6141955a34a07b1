//! Rows that share their errors must not make a right model look wrong.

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
fn rows_that_share_a_time_are_not_tested_for_runs_of_breaches() {
    let options = Options { var: vec![0.05], ..Options::none() };
    let test = |times: [f64; 3]| {
        let observed = Observed { times: Some(times.into()), ..outcomes(&[0.0; 3]) };
        measure(&normal(0.0, 1.0), &observed, &options).backtests[0].independence_p
    };
    assert_eq!([test([1.0, 2.0, 3.0]), test([1.0, 2.0, 2.0])], [Some(1.0), None]);
}
