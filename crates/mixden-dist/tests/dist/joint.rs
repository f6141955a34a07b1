//! Several targets.

use std::f64::consts::{PI, SQRT_2, TAU};

use mixden_dist::{Components, Distribution, Draws, Family, Scales, TargetMap, Values, special};

use crate::support::{FAMILIES, POSITIVE, assert_close, components, mapped, mean, midpoints};

const MANY: Draws = Draws { count: 40_000, seed: 3, first_row: 0 };
/// Correlations 0.6, −0.8 and −0.48, and scales 2, 5 and 5.
const FACTOR: [f64; 9] = [2.0, 0.0, 0.0, 3.0, 4.0, 0.0, -4.0, 0.0, 3.0];

fn centred(family: Family, dims: usize, scales: Scales) -> Components {
    Components {
        dims,
        locs: Values::PerRow(vec![0.0; dims]),
        scales,
        ..components(family, 5.0, &[[1.0; 3]])
    }
}

fn correlated(family: Family, factor: &[f64]) -> Distribution {
    Distribution::new(centred(
        family,
        factor.len().isqrt(),
        Scales::Cholesky(Values::PerRow(factor.to_vec())),
    ))
    .unwrap()
}

/// Two components in two dimensions: every family and covariance, with and without bounds.
fn pairs() -> Vec<Distribution> {
    let diagonal = Scales::Diagonal(Values::PerRow(vec![0.5, 1.0, 0.8, 0.4]));
    let full = Scales::Cholesky(Values::PerRow(vec![0.5, 0.0, 0.6, 0.8, 0.8, 0.0, -0.2, 0.4]));
    let unit = TargetMap { lower: Some(0.0), upper: Some(3.0), ..TargetMap::IDENTITY };
    let affine = [TargetMap::affine(1.0, 2.0), TargetMap::affine(-3.0, 0.5)];
    let mut all = Vec::new();
    for (family, scales) in
        FAMILIES.iter().flat_map(|&family| [(family, &diagonal), (family, &full)])
    {
        if family == Family::Laplace && *scales == full {
            continue;
        }
        let locs = Values::PerRow(vec![-1.0, 0.0, 1.0, 1.0]);
        let two = Components {
            dims: 2,
            locs,
            scales: scales.clone(),
            ..components(family, 9.0, &[[0.4; 3], [0.6; 3]])
        };
        all.extend(
            [affine, [affine[0], POSITIVE], [POSITIVE, unit]]
                .map(|maps| mapped(two.clone(), &maps)),
        );
    }
    all
}

#[test]
fn orthants_have_their_closed_forms() {
    for family in [Family::Normal, Family::StudentT] {
        let two = correlated(family, &[2.0, 0.0, 3.0, 4.0]);
        assert_close(&two.cdf(&[0.0; 2]).unwrap(), &[0.25 + 0.6_f64.asin() / TAU], 1e-10);
        assert_close(
            &two.cdf(&[1.0, 1e9]).unwrap(),
            &two.marginal(0).unwrap().cdf(&[1.0]).unwrap(),
            1e-10,
        );
        let expected = 0.125 + [0.6, -0.8, -0.48].map(f64::asin).iter().sum::<f64>() / (4.0 * PI);
        let (found, error) = correlated(family, &FACTOR).cdf_with_error(&[0.0; 3]).unwrap();
        assert!(
            (found[0] - expected).abs() <= error[0] && error[0] <= 1e-5,
            "{found:?} {error:?} {expected}"
        );
    }
}

#[test]
fn samples_agree_with_every_joint_query() {
    for batch in pairs() {
        let drawn = batch.sample(MANY.count, 11, 0).unwrap();
        let average = |of: &dyn Fn(&[f64]) -> f64| mean(drawn.chunks(2).map(of));
        let (centre, std) = (batch.mean().unwrap(), batch.std().unwrap());
        let shares = [
            average(&|y| f64::from(y[0] <= centre[0] && y[1] <= centre[1]))
                - batch.cdf(&centre).unwrap()[0],
            average(&|y| f64::from(y[0] > centre[0] && y[1] > centre[1]))
                - batch.sf(&centre).unwrap()[0],
        ];
        assert!(shares.iter().all(|error| error.abs() < 0.008), "{batch:?}: {shares:?}");
        let error = average(&|y| (y[0] - centre[0]) * (y[1] - centre[1])) - batch.cov().unwrap()[1];
        assert!(error.abs() < 0.02 * std[0] * std[1], "{batch:?}: {error}");

        let (pdf, threshold) =
            (batch.pdf(&drawn).unwrap(), batch.density_threshold(&[0.8], MANY).unwrap());
        let inside = batch.region_contains(&drawn, &threshold).unwrap();
        assert_close(&[mean(inside.into_iter().map(f64::from))], &[0.8], 0.012);
        if batch.space().maps().all(TargetMap::is_affine) {
            assert_close(
                &batch.squared_pdf_integral(MANY).unwrap(),
                &[mean(pdf.iter().copied())],
                0.02,
            );
            let peak = batch.pdf(&batch.mode().unwrap()).unwrap()[0];
            assert!(pdf.iter().all(|&pdf| pdf <= peak), "{batch:?}");
        }
    }
}

#[test]
fn a_conditional_density_is_the_joint_over_the_marginal() {
    for batch in pairs() {
        for (given, y) in [(0, [0.7, 1.9]), (1, [2.5, 0.4])] {
            let marginal = batch.marginal(given).unwrap().logpdf(&[y[given]]).unwrap()[0];
            let found =
                batch.conditional(&[given], &[y[given]]).unwrap().logpdf(&[y[1 - given]]).unwrap();
            assert_close(&found, &[batch.logpdf(&y).unwrap()[0] - marginal], 1e-11);
        }
    }
}

#[test]
fn a_joint_mode_is_higher_than_its_close_neighbours() {
    for batch in pairs() {
        let mode = batch.mode().unwrap();
        let steps = [[1e-5, 0.0], [-1e-5, 0.0], [0.0, 1e-5], [0.0, -1e-5]];
        let around = steps.map(|[a, b]| [mode[0] + a, mode[1] + b]).concat();
        let peak = batch.logpdf(&mode).unwrap()[0];
        assert!(batch.logpdf(&around).unwrap().iter().all(|&ln| ln < peak), "{batch:?}");
    }
}

#[test]
fn conditioning_follows_the_textbook() {
    // Given the last target t: means Σ₁₂·t/25, and covariance Σ₁₁ − Σ₁₂Σ₂₁/25.
    let given = correlated(Family::Normal, &FACTOR).conditional(&[2], &[5.0]).unwrap();
    assert_close(&given.mean().unwrap(), &[-1.6, -2.4], 1e-13);
    assert_close(&given.cov().unwrap(), &[1.44, 2.16, 2.16, 19.24], 1e-13);
    let heavy = correlated(Family::StudentT, &FACTOR);
    let in_turn = heavy.conditional(&[2], &[9.0]).unwrap().conditional(&[0], &[1.0]).unwrap();
    let at_once = heavy.conditional(&[2, 0], &[9.0, 1.0]).unwrap();
    assert_close(
        &at_once.quantiles(&[0.1, 0.8]).unwrap(),
        &in_turn.quantiles(&[0.1, 0.8]).unwrap(),
        1e-12,
    );
}

#[test]
fn estimates_match_the_closed_forms_of_a_round_normal() {
    let round = |scale: f64| correlated(Family::Normal, &[scale, 0.0, 0.0, scale]);
    let two = round(2.0);
    assert_close(
        &two.energy_score(&[0.0; 2], MANY).unwrap(),
        &[2.0 * (0.5 * PI).sqrt() - PI.sqrt()],
        0.01,
    );
    assert_close(&two.squared_pdf_integral(MANY).unwrap(), &[1.0 / (16.0 * PI)], 1e-13);
    assert_close(&two.density_threshold(&[0.5], MANY).unwrap(), &[0.5 / (8.0 * PI)], 0.02);
    assert_close(&two.density_rank(&[2.0, 2.0], MANY).unwrap(), &[1.0 - (-1.0_f64).exp()], 0.02);
    let found = two.divergences(&round(1.0), MANY).unwrap()[0];
    assert_close(&[found.kl, found.hellinger], &[3.0 - 4.0_f64.ln(), 0.2_f64.sqrt()], 0.03);
    let truth = |_, y: &[f64]| -(y[0] * y[0] + y[1] * y[1]) / 8.0 - (8.0 * PI).ln();
    let outlined = round(2.5).divergences_with(truth, &round(1.0), MANY).unwrap()[0];
    assert_close(&[outlined.kl, outlined.jensen_shannon], &[found.kl, found.jensen_shannon], 0.03);
}

#[test]
fn three_rows_components_and_targets_keep_their_axes() {
    let locs = midpoints(0.0, 2700.0, 27);
    let batch = Distribution::new(Components {
        rows: 3,
        dims: 3,
        weights: vec![0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0],
        locs: Values::PerRow(locs.clone()),
        scales: Scales::Diagonal(Values::Shared(midpoints(0.5, 9.5, 9))),
        ..components(Family::Normal, 0.0, &[[1.0; 3]; 3])
    })
    .unwrap();
    let centres = [&locs[3..6], &locs[15..21]].concat();
    for found in [batch.mean(), batch.median(), batch.mode()] {
        assert_close(&found.unwrap(), &centres, 1e-13);
    }
    assert_close(&batch.std().unwrap(), &[4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 1.0, 2.0, 3.0], 1e-13);
    assert_close(
        &batch.cov().unwrap()[18..],
        &[1.0, 0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 9.0],
        1e-13,
    );
    assert_close(&batch.marginal(1).unwrap().mean().unwrap(), &[450.0, 1650.0, 1950.0], 1e-13);
    assert_close(&batch.sample(3, 0, 0).unwrap(), &centres.repeat(3), 0.04);
}

#[test]
fn thirty_one_far_targets_have_a_finite_log_density() {
    let batch = Distribution::new(centred(
        Family::Normal,
        31,
        Scales::Diagonal(Values::PerRow(vec![1.0; 31])),
    ))
    .unwrap();
    assert_close(&batch.logpdf(&[50.0; 31]).unwrap(), &[-31.0 * (1250.0 + 0.5 * TAU.ln())], 1e-14);
    // ln Φ(−50), from mpmath.
    assert_close(&batch.logcdf(&[-50.0; 31]).unwrap(), &[31.0 * -1_254.831_361_139_42], 1e-14);
}

#[test]
fn many_points_together_have_the_densities_that_each_has_alone() {
    for batch in pairs() {
        let mut points = batch.sample(1030, 5, 0).unwrap();
        points.extend([-1e200, 1.0, 1e9, 2.0, f64::INFINITY, 1.0, -4.0, 9.0]);
        let alone = Vec::from_iter(points.chunks(2).map(|y| batch.logpdf(y).unwrap()[0]));
        assert_close(&batch.logpdf(&points).unwrap(), &alone, 1e-11);
        let densities = Vec::from_iter(alone.iter().map(|ln| ln.exp()));
        let thrice = batch.select(&[0; 3]).unwrap().pdf_grid(&points[2..]).unwrap();
        assert_close(&thrice, &densities[1..].repeat(3), 1e-12);
    }
}

/// Normal components whose targets have unit scales and correlations of ½.
fn half_correlated(dims: usize, parts: &[[f64; 3]]) -> Distribution {
    let entry = |at: usize| match (at / dims, at % dims, (at % dims + 1) as f64) {
        (i, j, n) if j == i => ((n + 1.0) / (2.0 * n)).sqrt(),
        (i, j, n) if j < i => (2.0 * n * (n + 1.0)).sqrt().recip(),
        _ => 0.0,
    };
    let factors = parts.iter().flat_map(|part| (0..dims * dims).map(move |at| part[2] * entry(at)));
    Distribution::new(Components {
        dims,
        locs: Values::PerRow(parts.iter().flat_map(|part| vec![part[1]; dims]).collect()),
        scales: Scales::Cholesky(Values::PerRow(factors.collect())),
        ..components(Family::Normal, 0.0, parts)
    })
    .unwrap()
}

#[test]
fn the_orthants_of_a_mixture_match_an_integral_over_the_common_factor() {
    let part =
        |at: i32| [0.5_f64.powi(at + 1), f64::from(at % 7 - 3), 0.1 + 0.3 * f64::from(at % 4)];
    let parts = Vec::from_iter((0..56).map(part));
    let (normal, nodes) = (Family::Normal, midpoints(-70.0, 20.0, 900));
    for (dims, y, tolerance) in
        [(2, -2.5, 1e-10), (2, -9.0, 1e-10), (2, -40.0, 1e-9), (5, -2.0, 2e-5), (4, -8.0, 2e-3)]
    {
        let terms = parts.iter().flat_map(|&[weight, loc, scale]| {
            let limit = SQRT_2 * (y - loc) / scale;
            let given =
                move |&t: &f64| dims as f64 * normal.ln_cdf(limit - t, 0.0) + normal.ln_pdf(t, 0.0);
            nodes.iter().map(given).map(move |ln| ln + (0.1 * weight).ln())
        });
        let (batch, expected) = (half_correlated(dims, &parts), special::ln_sum_exp(terms));
        let found = batch.logcdf(&vec![y; dims]).unwrap()[0];
        assert!((found - expected).abs() < tolerance, "{dims} at {y}: {found} for {expected}");
    }
}

#[test]
fn the_squared_density_of_a_mixture_sums_the_densities_of_its_differences() {
    let part =
        |at: i32| [f64::from(1 + at), 0.3 * f64::from(at % 5), 0.5 + 0.2 * f64::from(at % 3)];
    let parts = Vec::from_iter((0..11).map(part));
    let pairs = parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b)));
    let differences =
        Vec::from_iter(pairs.map(|(a, b)| [a[0] * b[0], a[1] - b[1], a[2].hypot(b[2])]));
    let found = half_correlated(4, &parts).squared_pdf_integral(MANY).unwrap();
    assert_close(&found, &half_correlated(4, &differences).pdf(&[0.0; 4]).unwrap(), 1e-13);
}
