//! The quick routes for common shapes of batch must agree with the general ones.

use std::sync::Arc;

use mixden_dist::{Components, Distribution, Draws, Family, Scales, TargetSpace, Values};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{ReferenceCase, assert_close, cases, components, midpoints};

fn rebuilt(batch: &Distribution, components: Components) -> Distribution {
    let space = Arc::new(TargetSpace::clone(batch.space()));
    let mixture = Distribution::with_space(components, space, batch.mass_weights().to_vec());
    mixture.unwrap().with_tails(batch.tails()).unwrap()
}

#[test]
fn the_trapezoid_rule_agrees_with_adaptive_quadrature() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let is_bent = |case: &ReferenceCase| {
        case.batch.space().first().grid.is_none() && !case.batch.space().first().map.is_affine()
    };
    let templates: Vec<ReferenceCase> = cases().into_iter().filter(is_bent).take(4).collect();
    for ReferenceCase { batch, .. } in templates.iter().cycle().take(1200) {
        let dof = 2.05 + 10.0_f64.powf(rng.random_range(-2.0..4.0));
        let count = rng.random_range(1..3);
        let part = |_| {
            [1.0, rng.random_range(-3.0..3.0_f64).powi(3), rng.random_range(-6.0..2.5_f64).exp()]
        };
        let shared = components(Family::StudentT, dof, &(0..count).map(part).collect::<Vec<_>>());
        let own = Components { dof: Some(Values::PerRow(vec![dof; count])), ..shared.clone() };
        let [quick, general] = [shared, own].map(|components| {
            let batch = rebuilt(batch, components);
            [batch.mean(), batch.std(), batch.kurtosis()].map(|answer| answer.unwrap()[0])
        });
        let slacks =
            [general[0].abs(), general[1] + 1e-5 * general[0].abs(), 100.0 * (general[2] + 3.0)];
        let is_resolved = general[1] > 1e-5 * general[0].abs() && general[2].is_finite();
        for i in 0..if is_resolved { 3 } else { 2 } {
            assert!(
                (quick[i] - general[i]).abs() <= 1e-10 * slacks[i],
                "{dof}: {quick:?} {general:?}"
            );
        }
    }
}

#[test]
fn a_table_of_kernels_agrees_with_the_kernels() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    for ReferenceCase { name, batch, .. } in
        cases().into_iter().filter(|case| case.name.starts_with("normal"))
    {
        let part = |k: usize| {
            [
                rng.random_range(-12.0..0.0_f64).exp(),
                rng.random_range(-2.0..2.0_f64).powi(3),
                [0.02, 0.3][k % 2],
            ]
        };
        let own = components(Family::Normal, 0.0, &(0..120).map(part).collect::<Vec<_>>());
        let Scales::Diagonal(scales) = &own.scales else { unreachable!() };
        let [locs, scales] =
            [&own.locs, scales].map(|values| Values::Shared(values.as_slice().to_vec()));
        let quick =
            rebuilt(&batch, Components { locs, scales: Scales::Diagonal(scales), ..own.clone() });
        let general = rebuilt(&batch, own);
        let levels = [midpoints(0.0, 1.0, 19), vec![1e-12, 1e-5, 1.0 - 1e-9]].concat();
        let (ys, std) = (general.ppf(&levels).unwrap(), general.std().unwrap()[0]);
        let shape = |batch: &Distribution| {
            let (draws, peaks) = (Draws::default(), batch.modes().unwrap().remove(0));
            let answers = [
                batch.density_rank(&[ys[2], ys[11]], draws),
                batch.squared_pdf_integral(draws),
                batch.mode(),
                batch.mean(),
                batch.kurtosis(),
            ];
            // Either scan may step over a faint shoulder.
            let heights = peaks.iter().map(|peak| peak.density).filter(|&height| height > 0.1);
            Vec::from_iter(answers.into_iter().flat_map(Result::unwrap).chain(heights))
        };
        assert_close(&shape(&quick), &shape(&general), 1e-9);
        let found = [quick.quantiles(&levels).unwrap(), quick.crps(&ys).unwrap()].concat();
        for (found, expected) in
            found.into_iter().zip([general.crps(&ys).unwrap(), ys].into_iter().rev().flatten())
        {
            assert!(
                (found - expected).abs() <= 1e-11 * (std + expected.abs()),
                "{name}: {found} for {expected}"
            );
        }
    }
}
