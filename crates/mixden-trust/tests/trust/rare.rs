//! Verdicts that rest on a few rows: crashes, rare events, and outcomes seen before censoring.

use mixden::Frame;
use mixden::dist::Censoring;
use mixden_trust::{Grade, Rule};

use super::*;

#[test]
fn a_crash_fails_the_test_of_depth_and_is_named() {
    let options = Options { var: vec![0.05], scores: Some(vec![Rule::Nll]), ..Options::none() };
    let check = |worst: f64| {
        let mut y = [0.0; 40];
        // Φ(−2.5758293) is a tenth of the tail.
        (y[7], y[29]) = (-2.5758293, worst);
        let (model, rival) = (normal(0.0, 1.0), normal(0.0, 3.0));
        evaluate_distributions(&model, Some(&rival), &outcomes(&y), None, &options).unwrap()
    };
    let (bad_day, crash) = (check(-2.5758293), check(-9.0));
    // A sum of two Exp(1) exceeds s = 2 ln 10 with chance (1 + s) / 100.
    assert_near(bad_day.backtests[0].depth_p, 2.0 * (1.0 + 100f64.ln()) / 100.0, 1e-6);
    assert!(crash.backtests[0].shortfall_p > 0.2 && crash.backtests[0].depth_p < 1e-9);
    assert!(crash.to_string().contains("Row 30 alone") && !bad_day.to_string().contains("alone"));
    assert_eq!(crash.verdict().pop().unwrap().grade, Grade::Poor);
}

#[test]
fn a_slice_without_events_is_a_fault_only_if_many_were_due() {
    let chance = |chance: f64| {
        let space =
            TargetSpace::of([TargetKind { point_masses: vec![0.0], ..TargetKind::default() }]);
        let mass = vec![(1.0 - chance) / chance];
        Distribution::with_space(components(vec![5.0], 1.0, 1, 1), Arc::new(space), mass).unwrap()
    };
    let options =
        Options { scores: Some(vec![Rule::Nll]), by: vec!["x".into()], ..Options::none() };
    let grade = |rows: usize| {
        let (columns, y) = (Frame::new([("x", vec![1.0; rows])]).unwrap(), vec![0.0; rows]);
        let (model, rival) = (chance(0.03), chance(0.02));
        let found =
            evaluate_distributions(&model, Some(&rival), &outcomes(&y), Some(&columns), &options);
        found.unwrap().verdict().pop().unwrap().grade
    };
    assert_eq!([grade(100), grade(1000)], [Grade::Good, Grade::Poor]);
}

#[test]
fn heavy_censoring_hides_no_wrong_hazard() {
    let y = normal(0.0, 1.0).sample(3000, 0, 0).unwrap();
    for (sign, side) in [(1.0, Censoring::Right), (-1.0, Censoring::Left)] {
        let censoring = y.iter().map(|&y| if y > -2.0 { side } else { Censoring::None }).collect();
        let capped = Vec::from_iter(y.iter().map(|y| sign * y.min(-2.0)));
        let observed = Observed { censoring: Some(censoring), ..outcomes(&capped) };
        let options = Options { pit: true, ..Options::none() };
        let [right, wrong] =
            [0.0, 0.4].map(|loc| measure(&normal(sign * loc, 1.0), &observed, &options));
        // Φ(−2) and Φ(−2.4), less the little that the events cut short.
        assert_near(right.events.as_ref().unwrap().expected, 0.02275, 2e-4);
        assert_near(wrong.events.as_ref().unwrap().expected, 0.0082, 2e-4);
        assert_eq!(
            [right.verdict()[0].grade, wrong.verdict()[0].grade],
            [Grade::Good, Grade::Poor]
        );
    }
}
