//! Shared factors, weighted sums and joint peaks.

use std::sync::Arc;

use mixden_dist::{Components, Distribution, Family, Scales, SharedFactors, TargetMap, Values};

use crate::support::{FAMILIES, POSITIVE, assert_close, components, mapped};

fn pair(family: Family, weights: &[f64], locs: &[f64], scales: Scales) -> Components {
    let parts = Vec::from_iter(weights.iter().map(|&weight| [weight; 3]));
    Components {
        dims: 2,
        locs: Values::PerRow(locs.into()),
        scales,
        ..components(family, 5.0, &parts)
    }
}

#[test]
fn shared_factors_answer_as_their_products_do() {
    let factors = vec![vec![1.0, 0.0, -1.0, 2.0], vec![1.0, 9.0, 0.5, 1.0]];
    let shared = Arc::new(SharedFactors { factors, chosen: vec![1, 0] });
    let compact = Values::PerRow(vec![2.0, 3.0, 1.0, 0.5, 1.0, 0.5, 4.0, 1.0]);
    let whole = Values::PerRow(vec![2.0, 0.0, 1.5, 1.5, 4.0, 0.0, -2.0, 1.0]);
    for family in [Family::Normal, Family::StudentT] {
        let [found, expected] =
            [Scales::Correlated(compact.clone(), shared.clone()), Scales::Cholesky(whole.clone())]
                .map(|scales| {
                    let maps = [TargetMap::affine(1.0, 2.0), TargetMap::affine(-3.0, 0.5)];
                    mapped(pair(family, &[0.3, 0.7], &[0.0, 1.0, 2.0, -1.0], scales), &maps)
                });
        let answers = |d: &Distribution| {
            [
                d.logpdf(&[1.0, -2.0]),
                d.cdf(&[1.0, -2.0]),
                d.cov(),
                d.mode(),
                d.sample(3, 0, 0),
                d.conditional(&[1], &[-2.5]).unwrap().quantiles(&[0.2]),
                d.linear(&[1.0, -2.0]).unwrap().quantiles(&[0.2]),
                d.target_components().unwrap().cholesky_factors().map(|it| it.as_slice().into()),
            ]
            .map(Result::unwrap)
            .concat()
        };
        assert_close(&answers(&found), &answers(&expected), 1e-10);
    }
    let stray = Arc::new(SharedFactors { chosen: vec![0, 2], ..(*shared).clone() });
    let scales = Scales::Correlated(compact, stray);
    assert!(Distribution::new(pair(Family::Normal, &[0.3, 0.7], &[0.0; 4], scales)).is_err());
}

#[test]
fn a_weighted_sum_follows_the_textbook() {
    // The covariance is 4, 6 and 25, so y₁ − y₂ has the scale √17. The quantiles are SciPy's.
    let scales = || Scales::Cholesky(Values::PerRow(vec![2.0, 0.0, 3.0, 4.0]));
    let of = |family| pair(family, &[1.0], &[1.0, 3.0], scales());
    for (family, unit) in [(Family::Normal, -2.326_347_874), (Family::StudentT, -3.364_929_999)] {
        let sums = Distribution::new(of(family)).unwrap().linear(&[1.0, -1.0, 0.0, 2.0, 0.0, 0.0]);
        let expected = [-2.0 + 17f64.sqrt() * unit, 6.0 + 10.0 * unit, 0.0];
        assert_close(&sums.unwrap().quantiles(&[0.01]).unwrap(), &expected, 1e-8);
    }
    let bounded = mapped(of(Family::Normal), &[TargetMap::affine(5.0, 2.0), POSITIVE]);
    assert!(bounded.linear(&[1.0, 1.0]).unwrap_err().to_string().contains("sample()"));
    assert_close(&bounded.linear(&[2.0, 0.0]).unwrap().mean().unwrap(), &[14.0], 1e-13);
    assert!(bounded.linear(&[f64::INFINITY, 0.0]).is_err() && bounded.linear(&[1.0]).is_err());
    let round = Scales::Diagonal(Values::PerRow(vec![1.0; 2]));
    let laplace = Distribution::new(pair(Family::Laplace, &[1.0], &[0.0; 2], round)).unwrap();
    assert!(laplace.linear(&[1.0, 1.0]).is_err());
}

#[test]
fn every_joint_peak_is_listed_once_and_no_saddle_is() {
    let peaks = |family, weights: &[f64], locs: &[f64]| {
        let scales = Scales::Diagonal(Values::PerRow(vec![1.0; locs.len()]));
        let batch = Distribution::new(pair(family, weights, locs, scales)).unwrap();
        let found = batch.joint_modes().unwrap().remove(0);
        let places = Vec::from_iter(found.iter().flat_map(|peak| peak.values.clone()));
        assert_close(
            &Vec::from_iter(found.iter().map(|it| it.density)),
            &batch.pdf(&places).unwrap(),
            1e-12,
        );
        places
    };
    for family in FAMILIES {
        let locs = [5.0, 40.0, 30.0, 7.0, 30.0, 7.0, -50.0, -20.0];
        let found = peaks(family, &[0.3, 0.25, 0.25, 0.2], &locs);
        assert_close(&found, &[30.0, 7.0, 5.0, 40.0, -50.0, -20.0], 1e-4);
    }
    // Two equal normals under two scales apart have one peak, between them.
    assert_close(&peaks(Family::Normal, &[0.5; 2], &[0.3, 1.0, 1.7, 1.0]), &[1.0, 1.0], 1e-6);
    assert_eq!(
        peaks(Family::Normal, &[0.48, 0.04, 0.48], &[-2.0, 0.0, 0.0, 0.0, 2.0, 0.0]).len(),
        4
    );
}
