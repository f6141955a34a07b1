//! Poisson and negative binomial mixtures, at means too large or too small for the other suites.

use std::sync::Arc;

use mixden_dist::{Components, Distribution, Draws, Family, Tail, TailLaw, TargetSpace, Values};
use serde::Deserialize;

use crate::support::{assert_close, components, is_close, reference};

/// One row, from the weight and mean of each component. With no size they are Poisson.
fn counts(size: Option<f64>, parts: &[[f64; 2]]) -> Components {
    let family = size.map_or(Family::Poisson, |_| Family::NegativeBinomial);
    let rows = Vec::from_iter(parts.iter().map(|&[weight, mean]| [weight, mean, 1.0]));
    let dof = size.map(|size| Values::Shared(vec![size; parts.len()]));
    Components { dof, ..components(family, 0.0, &rows) }
}

fn single(mean: f64, size: Option<f64>) -> Distribution {
    Distribution::new(counts(size, &[[1.0, mean]])).unwrap()
}

#[derive(Deserialize)]
struct WideLaw {
    mean: f64,
    size: Option<f64>,
    log_tails: Vec<[f64; 4]>,
}

#[test]
fn wide_laws_agree_with_mpmath() {
    let (laws, mut misses) = (reference::<WideLaw>("log_tails"), Vec::new());
    for WideLaw { mean, size, log_tails } in &laws {
        let batch = single(*mean, *size);
        for &[y, ref expected @ ..] in log_tails {
            let found = [batch.logpdf(&[y]), batch.logcdf(&[y]), batch.logsf(&[y])]
                .map(|it| it.unwrap()[0]);
            // A count's distance from the mean is itself known only to the mean's last digit.
            let tolerance = 1e-10_f64.max(1e-14 * mean.sqrt());
            if !found.iter().zip(expected).all(|(&a, &b)| is_close(a, b, tolerance)) {
                misses.push(format!("{mean} {size:?} at {y}: {found:?} for {expected:?}"));
            }
            let (below, above) = (batch.cdf(&[y]).unwrap(), batch.sf(&[y]).unwrap());
            if *mean <= 1e9 && below[0].min(above[0]) > 0.0 {
                let back = if below < above { batch.ppf(&below) } else { batch.isf(&above) };
                assert_eq!(back.unwrap(), [y], "{mean} {size:?}");
            }
        }
    }
    assert!(laws.len() > 20 && misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn sums_over_a_geometric_law_have_their_closed_forms() {
    for mean in [1e-6, 0.3, 40.0, 1e4, 1e6, 1e11] {
        let (batch, ln_q) = (single(mean, Some(1.0)), -mean.recip().ln_1p());
        let y = (1.5 * mean).ceil();
        // E[max(Y − y, 0)] = mean · qʸ, and E|Y − Y′| = 2 · variance / (1 + 2 · mean).
        let excess = mean * (y * ln_q).exp();
        let crps = y - mean + 2.0 * excess - mean * (1.0 + mean) / (1.0 + 2.0 * mean);
        assert_close(&batch.crps(&[y]).unwrap(), &[crps], 1e-10);
        assert_close(&batch.restricted_mean(&[y]).unwrap(), &[mean - excess], 1e-10);
        let squares = batch.squared_pdf_integral(Draws::default()).unwrap();
        assert_close(&squares, &[1.0 / (1.0 + 2.0 * mean)], 1e-10);
        let edge = batch.isf(&[0.01]).unwrap()[0];
        assert_eq!(edge, (0.01_f64.ln() / ln_q).ceil() - 1.0);
        let shortfall = edge + mean * (edge * ln_q).exp() / 0.01;
        assert_close(&batch.expected_shortfall(&[0.01], Tail::Upper).unwrap(), &[shortfall], 1e-10);
        assert_eq!(batch.mode().unwrap(), [0.0]);
    }
}

#[test]
fn sums_over_a_wide_poisson_law_have_their_closed_forms() {
    for mean in [700.5_f64, 1e6 + 0.5, 1e10 + 0.5] {
        let (batch, y) = (single(mean, None), (mean + mean.sqrt()).floor());
        let (at, above) = (batch.pdf(&[y]).unwrap()[0], batch.sf(&[y]).unwrap()[0]);
        let excess = mean * at + (mean - y) * above;
        // e⁻ˣ I₀(x) and e⁻ˣ I₁(x) at twice the mean, by their asymptotic series.
        let bessel = |order: f64| {
            let term = |k: f64| ((2.0 * k - 1.0).powi(2) - 4.0 * order) / (16.0 * k * mean);
            let series = [4.0, 3.0, 2.0, 1.0].into_iter().fold(1.0, |sum, k| 1.0 + term(k) * sum);
            series / (4.0 * std::f64::consts::PI * mean).sqrt()
        };
        let crps = y - mean + 2.0 * excess - mean * (bessel(0.0) + bessel(1.0));
        assert_close(&batch.crps(&[y]).unwrap(), &[crps], 1e-9);
        assert_close(&batch.squared_pdf_integral(Draws::default()).unwrap(), &[bessel(0.0)], 1e-9);
        assert_eq!(batch.mode().unwrap(), [mean.floor()]);
    }
}

#[test]
fn distant_components_are_each_a_mode() {
    let batch = Distribution::new(counts(Some(50.0), &[[0.5, 0.0], [0.3, 25.1], [0.2, 1e5 + 0.5]]))
        .unwrap();
    let modes = Vec::from_iter(batch.modes().unwrap()[0].iter().map(|mode| mode.value));
    // A negative binomial's mode is the floor of mean · (1 − 1 / size).
    assert_eq!(modes, [0.0, 24.0, 98_000.0]);
    assert_eq!(batch.ppf(&[0.5]).unwrap(), [0.0]);
}

#[test]
fn a_mean_of_zero_is_a_certain_zero() {
    for batch in [single(0.0, None), single(0.0, Some(2.0))] {
        assert_eq!(batch.pdf(&[0.0, 1.0, 7.0]).unwrap(), [1.0, 0.0, 0.0]);
        assert_eq!(batch.crps(&[0.0, 3.0]).unwrap(), [0.0, 3.0]);
        let zeros =
            [batch.mean(), batch.var(), batch.mode(), batch.isf(&[1e-300]), batch.sample(1, 0, 0)];
        assert_eq!(zeros.map(Result::unwrap).concat(), [0.0; 5]);
    }
}

#[test]
fn what_counts_cannot_take_is_refused() {
    let refusal = |made: Result<Distribution, mixden_dist::Error>| made.unwrap_err().to_string();
    assert!(
        refusal(Distribution::new(counts(None, &[[1.0, -1.0]])))
            .starts_with("means must be from 0")
    );
    assert!(
        refusal(Distribution::new(counts(Some(0.0), &[[1.0, 1.0]]))).starts_with("sizes must be")
    );
    let line = Arc::new(TargetSpace::identity(1));
    let astray = Distribution::with_space(counts(None, &[[1.0, 1.0]]), line, Vec::new());
    assert!(refusal(astray).contains("whole numbers"));
    let law = TailLaw { probability: 0.1, scale: 1.0, shape: 0.0 };
    assert!(refusal(single(3.0, None).with_tails([None, Some(law)])).contains("own tails"));
}
