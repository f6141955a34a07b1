//! Conformal sets keep their promise, however wrong the model.

use mixden::Calibration;

use super::*;

fn share(hits: impl ExactSizeIterator<Item = bool>) -> f64 {
    let count = hits.len() as f64;
    hits.filter(|&hit| hit).count() as f64 / count
}

#[test]
fn mean_coverage_over_200_simulations_is_nominal() {
    for kind in [Simulated::Continuous, Simulated::Counts, Simulated::Zeros] {
        let (truth, wrong) = (kind.rows(99, 1.0), kind.rows(99, 0.5));
        let [mut intervals, mut regions, mut own] = [0.0; 3];
        for seed in 0..200 {
            let [seen, new] = [2 * seed, 2 * seed + 1].map(|seed| drawn(&truth, seed).targets);
            let calibration = Calibration::new(&wrong, &seen).unwrap();
            let held = |calibration: &Calibration| {
                let ends = calibration.interval(&wrong, 0.9).unwrap();
                share(ends.iter().zip(&new).map(|([low, high], y)| low <= y && y <= high)) / 200.0
            };
            (intervals, own) =
                (intervals + held(&calibration), own + held(&Calibration::default()));
            regions +=
                share(calibration.contains(&wrong, &new, 0.9, 0).unwrap().into_iter()) / 200.0;
        }
        println!("{kind:?}: intervals {intervals:.4}, regions {regions:.4}, uncalibrated {own:.4}");
        assert_near(intervals, 0.9, 0.01);
        assert_near(regions, 0.9, 0.01);
        assert!(own < 0.87);
    }
}

#[test]
fn joint_regions_and_each_targets_interval_are_calibrated() {
    let (truth, wrong) = (Simulated::Joint.rows(1000, 1.0), Simulated::Joint.rows(1000, 0.7));
    let calibration = Calibration::new(&wrong, &drawn(&truth, 0).targets).unwrap();
    let new = drawn(&truth, 1).targets;
    assert_near(share(calibration.contains(&wrong, &new, 0.8, 0).unwrap().into_iter()), 0.8, 0.05);
    // The true 80% interval is 2 × 1.2816 wide.
    for [low, high] in &calibration.interval(&wrong, 0.8).unwrap()[..2] {
        assert_near(high - low, 2.563, 0.2);
    }
}

#[test]
fn the_interval_reaches_exactly_the_needed_calibration_row() {
    let (model, y) = (normal(0.0, 1.0), [0.5, -1.0, 1.5, -2.0, 2.5, -3.0, 3.5, -4.0, 12.0]);
    let calibration = Calibration::new(&model, &y).unwrap();
    for (coverage, reach) in [(0.7, 3.5), (0.71, 4.0), (0.9, 12.0)] {
        let [low, high] = calibration.interval(&model, coverage).unwrap()[0];
        assert_near(-low, reach, 1e-8);
        assert_near(high, reach, 1e-8);
    }
    assert_refused(calibration.interval(&model, 90.0), "such as 0.9");
}

#[test]
fn too_few_rows_give_unbounded_sets() {
    let model = Simulated::Zeros.rows(1, 1.0);
    let calibration = Calibration::new(&model, &[0.0, 0.1, 0.5, 1.0, 1.5, 2.0]).unwrap();
    let whole = [f64::NEG_INFINITY, f64::INFINITY];
    assert_eq!(calibration.interval(&model, 0.9).unwrap(), [whole]);
    assert_eq!(calibration.region(&model, 0.9).unwrap()[0].intervals, [whole]);
    assert_eq!(calibration.contains(&model, &[-5.0], 0.9, 0).unwrap(), [true]);
    assert!(calibration.interval(&model, 0.85).unwrap()[0][1].is_finite());
}

#[test]
fn two_peaks_give_two_conformal_intervals() {
    let peaks = |scale| Distribution::new(components(vec![-10.0, 10.0], scale, 2, 1)).unwrap();
    let calibration =
        Calibration::new(&peaks(0.5), &peaks(1.0).sample(1500, 0, 0).unwrap()).unwrap();
    let region = calibration.region(&peaks(0.5), 0.9).unwrap().remove(0);
    assert_eq!(region.intervals.len(), 2);
    for (found, expected) in
        region.intervals.concat().into_iter().zip([-11.645, -8.355, 8.355, 11.645])
    {
        assert_near(found, expected, 0.12);
    }
}
