//! Highest-density regions of one target.

use std::f64::consts::TAU;

use mixden_dist::Draws;

use crate::support::{ReferenceCase, assert_close, cases, midpoints, normals};

#[test]
fn two_far_peaks_give_two_intervals() {
    const Z: f64 = 1.644_853_626_951_472_2;
    let batch = normals(&[[0.5, -20.0, 1.0], [0.5, 20.0, 1.0]]);
    let regions = batch.highest_density_region(&[0.9, 0.0, 1.0]).unwrap();
    assert_close(
        &regions[0].intervals.concat(),
        &[-20.0 - Z, -20.0 + Z, 20.0 - Z, 20.0 + Z],
        1e-11,
    );
    assert_close(&[regions[0].threshold], &[0.5 * (-0.5 * Z * Z).exp() / TAU.sqrt()], 1e-11);
    assert!(regions[1].intervals.is_empty());
    assert_eq!(regions[2].intervals, [[f64::NEG_INFINITY, f64::INFINITY]]);
    let far = batch.region_above(&[0.5 * (-112.5_f64).exp() / TAU.sqrt()]).unwrap();
    assert_close(&far[0].intervals.concat(), &[-35.0, -5.0, 5.0, 35.0], 1e-11);
}

#[test]
fn a_region_holds_its_coverage_and_exactly_the_likeliest_values() {
    for ReferenceCase { name, batch, .. } in cases() {
        let ys = batch.quantiles(&midpoints(0.0, 1.0, 101)).unwrap();
        let (pdf, ranks) =
            (batch.pdf(&ys).unwrap(), batch.density_rank(&ys, Draws::default()).unwrap());
        for coverage in [0.1, 0.6, 0.95] {
            let region = batch.highest_density_region(&[coverage]).unwrap().remove(0);
            let held = |&[low, high]: &[f64; 2]| {
                batch.cdf(&[high]).unwrap()[0] - batch.cdf_left(&[low]).unwrap()[0]
            };
            assert_close(&[region.intervals.iter().map(held).sum()], &[region.probability], 1e-7);
            let on_grid = batch.space().first().grid.is_some();
            if on_grid {
                assert!(
                    region.probability >= coverage
                        && region.probability - region.threshold < coverage,
                    "{name}"
                );
            } else {
                assert_close(
                    &[region.probability],
                    &[coverage.max(batch.mass_weights().iter().sum())],
                    1e-10,
                );
            }
            let threshold = batch.density_threshold(&[coverage], Draws::default()).unwrap();
            assert_close(
                &[batch.region_above(&threshold).unwrap()[0].probability],
                &[region.probability],
                1e-10,
            );
            let members = batch.region_contains(&ys, &threshold).unwrap();
            for (i, y) in ys.iter().enumerate() {
                let expected = pdf[i] >= region.threshold
                    || !on_grid && batch.space().first().point_masses.contains(y);
                let within = region.intervals.iter().any(|[low, high]| low <= y && y <= high);
                assert_eq!(
                    [within, members[i], ranks[i] < coverage],
                    [expected; 3],
                    "{name} at {y}: {region:?}"
                );
            }
        }
    }
}
