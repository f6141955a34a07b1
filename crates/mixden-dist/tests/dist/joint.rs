//! Several targets.

use std::f64::consts::{PI, TAU};

use mixden_dist::{Components, Distribution, Draws, Family, Scales, TargetMap, Values};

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
