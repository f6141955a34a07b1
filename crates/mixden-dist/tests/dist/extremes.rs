//! Seeded, badly scaled mixtures of every kind: the answers must stay coherent.

use std::sync::Arc;

use mixden_dist::{
    Distribution, Draws, Error, Family, Grid, Tail, TargetKind, TargetMap, TargetSpace, Values,
};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{ReferenceCase, cases, components, mean, midpoints};

/// Those of the continuous families, and those of the count families.
fn wild_batches(rounds: usize) -> [Vec<Distribution>; 2] {
    let (counts, others) =
        cases().into_iter().partition(|case| case.batch.components().family.is_count());
    [others, counts].map(|cases: Vec<_>| shaken(&cases, rounds))
}

fn shaken(cases: &[ReferenceCase], rounds: usize) -> Vec<Distribution> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let templates = cases.iter().cycle().take(rounds * cases.len());
    let batches = templates.map(|case| {
        let count = rng.random_range(1..12);
        let mut magnitude = |low: f64, high: f64| 10.0_f64.powf(rng.random_range(low..high));
        let part = |_| {
            [
                magnitude(-6.0, 0.0),
                magnitude(-1.0, 2.0) - magnitude(-1.0, 2.0),
                magnitude(-4.0, 1.5),
            ]
        };
        let parts: Vec<_> = (0..count).map(part).collect();
        let space = Arc::new(TargetSpace::clone(case.batch.space()));
        let masses = space.first().point_masses.iter().map(|_| magnitude(-3.0, 0.0)).collect();
        let family = case.batch.components().family;
        let mut components = components(family, 2.0 + magnitude(-1.0, 3.0), &parts);
        if family.is_count() {
            let mut each =
                |low, high| Values::PerRow(parts.iter().map(|_| magnitude(low, high)).collect());
            components.locs = each(-6.0, 3.0);
            components.dof = (family == Family::NegativeBinomial).then(|| each(-1.5, 6.0));
        }
        let batch = Distribution::with_space(components, space, masses).unwrap();
        batch.with_tails(case.batch.tails()).unwrap()
    });
    batches.collect()
}

#[test]
fn quantiles_never_cross() {
    let centres = [1e-12, 1e-3, 0.25, 0.5, 0.9, 1.0 - 1e-12];
    let levels: Vec<f64> =
        centres.iter().flat_map(|&p: &f64| [p.next_down(), p, p.next_up()]).collect();
    for batch in wild_batches(10).concat() {
        let ys = batch.quantiles(&levels).unwrap();
        assert!(ys.is_sorted() && ys.iter().all(|y| y.is_finite()), "{batch:?}: {ys:?}");
        for (y, level) in ys.into_iter().zip(&levels) {
            let nudge = 1e-11 * (y.abs() + batch.space().first().map.shift.abs());
            let around = batch.cdf(&[y - nudge - 1e-300, y + nudge + 1e-300]).unwrap();
            let is_below =
                around[0] <= level * (1.0 + 1e-9) || batch.space().first().grid.is_some();
            assert!(
                is_below && around[1] >= level * (1.0 - 1e-9),
                "{batch:?} at {level}: {around:?}"
            );
        }
    }
}

#[test]
fn integrals_agree_with_the_quantile_function() {
    const LEVELS: usize = 4000;
    let levels = midpoints(0.0, 1.0, LEVELS);
    for batch in wild_batches(4).concat() {
        let ys = batch.quantiles(&levels).unwrap();
        let (y, std) = (ys[LEVELS / 3], batch.std().unwrap()[0]);
        let pinball = ys.iter().zip(&levels).map(|(q, p)| 2.0 * (f64::from(y < *q) - p) * (q - y));
        let (found, expected) = (batch.crps(&[y]).unwrap()[0], mean(pinball));
        let slack = 1e-3 * (ys[LEVELS - 1] - ys[0]) + 1e-4 * std + 1e-14 * y.abs() + 1e-300;
        assert!((found - expected).abs() <= slack, "{batch:?}: {found} for {expected}");
        let halves = [Tail::Lower, Tail::Upper]
            .map(|tail| batch.expected_shortfall(&[0.5], tail).unwrap()[0]);
        let (found, expected) = (batch.mean().unwrap()[0], halves[0].midpoint(halves[1]));
        assert!(
            (found - expected).abs() <= 1e-10 * (std + expected.abs()) + 1e-300,
            "{batch:?}: {found} for {expected}"
        );
    }
}

#[test]
fn peaks_regions_and_comparisons_stay_valid() -> Result<(), Error> {
    let groups = wild_batches(2);
    let pairs =
        groups.iter().flat_map(|all| all.iter().zip(all.iter().cycle().skip(all.len() / 6)));
    for (batch, other) in pairs {
        assert!(batch.mode()?[0].is_finite(), "{batch:?}");
        assert!(batch.squared_pdf_integral(Draws::default())?[0] > 0.0, "{batch:?}");
        let held = batch.highest_density_region(&[0.9])?[0].probability;
        let jumps =
            batch.space().first().grid.is_some() || batch.mass_weights().iter().sum::<f64>() > 0.9;
        assert!(held > 0.9 - 1e-7 && (jumps || held < 0.9 + 1e-7), "{batch:?}: {held}");
        let [there, back] = [(batch, other), (other, batch)]
            .map(|(p, q)| p.divergences(q, Draws::default()).unwrap()[0]);
        assert!(there.kl >= there.hellinger.powi(2), "{batch:?} {other:?}: {there:?}");
        assert!(
            (there.hellinger - back.hellinger).abs() < 1e-7,
            "{batch:?} {other:?}: {there:?} {back:?}"
        );
    }
    Ok(())
}

#[test]
fn a_grid_whose_map_overflows_is_summed_in_finite_time() {
    let map = TargetMap { lower: Some(-1e308), knee: 1e-3, ..TargetMap::affine(0.31375, 1.27) };
    let grid = Some(Grid { origin: 0.0, step: 500.0 });
    let space = Arc::new(TargetSpace::of([TargetKind { grid, ..TargetKind::continuous(map) }]));
    for far in [1e-20, 1e-3, 0.5] {
        let parts = [[1.0, -2.6, 0.25], [1.0, 1.0, 1.5], [far, 1.8e19, 0.8]];
        let parts = components(Family::Normal, 0.0, &parts);
        let batch = Distribution::with_space(parts, Arc::clone(&space), Vec::new()).unwrap();
        assert_eq!(batch.kurtosis().unwrap().len(), 1);
    }
}

#[test]
fn layers_and_hazards_stay_coherent_at_any_distance() {
    const LEVELS: usize = 1000;
    let far = [-1e300, -1e9, 0.0, 1e9, 1e300];
    for batch in wild_batches(2).concat() {
        let ys = batch.quantiles(&midpoints(0.0, 1.0, LEVELS)).unwrap();
        let (lower, upper) = (ys[LEVELS / 5], ys[LEVELS - 10]);
        let expected = mean(ys.iter().map(|y| y.clamp(lower, upper) - lower));
        let found = batch.layer(&[lower], &[upper]).unwrap()[0];
        assert!(
            (found - expected).abs() <= 1e-3 * (upper - lower),
            "{batch:?}: {found} for {expected}"
        );

        let (layers, beyond) =
            (batch.layer(&far[..4], &far[1..]).unwrap(), batch.sf(&far).unwrap());
        for (at, layer) in layers.iter().enumerate() {
            let share = layer / (far[at + 1] - far[at]);
            assert!(
                beyond[at + 1] - 1e-9 <= share && share <= beyond[at] + 1e-9,
                "{batch:?}: {layers:?}"
            );
        }
        let hazards = batch.hazard(&far).unwrap();
        assert!(
            hazards.iter().zip(beyond).all(|(&it, left)| it >= 0.0 || left == 0.0),
            "{batch:?}"
        );
        assert!(batch.entropy(Draws::default()).unwrap()[0].is_finite(), "{batch:?}");
    }
}
