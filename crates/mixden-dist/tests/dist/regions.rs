//! Highest-density regions of one target.

use std::f64::consts::TAU;
use std::sync::Arc;

use mixden_dist::{Distribution, Draws, Grid, TailLaw, TargetKind, TargetMap, TargetSpace};
use rand::{RngExt, SeedableRng};

use crate::support::{
    FAMILIES, ReferenceCase, assert_close, cases, components, midpoints, normals,
};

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

fn counts(upper: Option<f64>, point_masses: Vec<f64>) -> Arc<TargetSpace> {
    let map = TargetMap { lower: Some(-0.5), upper, knee: 20.0, ..TargetMap::IDENTITY };
    let grid = Some(Grid { origin: 0.0, step: 1.0 });
    Arc::new(TargetSpace::of([TargetKind { map, point_masses, grid }]))
}

#[test]
fn a_region_on_a_grid_is_the_start_of_its_cells_in_order_of_probability() {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let cells = Vec::from_iter((0..=300).map(f64::from));
    for family in FAMILIES.into_iter().cycle().take(30) {
        let part =
            |_| [rng.random(), rng.random_range(-5.0..4.0), rng.random_range(-4.0..1.0_f64).exp()];
        let parts = components(family, 3.0, &Vec::from_iter((0..5).map(part)));
        let space = counts(Some(300.5), vec![0.0, 40.0]);
        let batch = Distribution::with_space(parts, space, vec![0.1, 0.02]).unwrap();
        let pmf = batch.pdf(&cells).unwrap();
        let mut sorted = pmf.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        for coverage in [0.01, 0.5, 0.9, 0.9999] {
            let count = (1..=sorted.len()).find(|&n| sorted[..n].iter().sum::<f64>() >= coverage);
            let likeliest = &sorted[..count.unwrap()];
            let region = batch.highest_density_region(&[coverage]).unwrap().remove(0);
            let expected = [likeliest[likeliest.len() - 1], likeliest.iter().sum()];
            assert_close(&[region.threshold, region.probability], &expected, 1e-11);
            let within =
                region.intervals.iter().flat_map(|&[low, high]| low as usize..=high as usize);
            assert!(within.eq((0..pmf.len()).filter(|&cell| pmf[cell] >= region.threshold)));
        }
        let likelier = |&own: &f64| sorted.iter().take_while(|&&it| it > own).sum::<f64>();
        let ranks = batch.density_rank(&cells[..60], Draws::default()).unwrap();
        assert_close(&ranks, &Vec::from_iter(pmf[..60].iter().map(likelier)), 1e-11);
    }
}

#[test]
fn a_region_of_heavy_tailed_counts_may_hold_billions_of_them() {
    let parts = components(FAMILIES[0], 0.0, &[[1.0, -3.0, 1.5]]);
    let law = TailLaw { probability: 0.1, scale: 2.0, shape: 0.9 };
    let batch = Distribution::with_space(parts, counts(None, Vec::new()), Vec::new()).unwrap();
    let batch = batch.with_tails([None, Some(law)]).unwrap();
    // The probabilities fall all the way from 0, so ranks are the cdf, and regions end at quantiles.
    let rank = batch.density_rank(&[1e7], Draws::default()).unwrap()[0];
    assert_close(&[1.0 - rank], &batch.sf(&[1e7 - 1.0]).unwrap(), 1e-7);
    let region = batch.highest_density_region(&[1.0 - 1e-10]).unwrap().remove(0);
    let end = batch.isf(&[1e-10 + 1e-12]).unwrap()[0];
    assert!(end > 1e8);
    assert_close(&region.intervals.concat(), &[0.0, end], 1e-4);
}
