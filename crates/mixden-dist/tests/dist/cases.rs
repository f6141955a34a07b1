//! Known answers, among them those that similar tools have got wrong.

use std::f64::consts::PI;
use std::sync::Arc;

use mixden_dist::{
    Censoring, Components, Distribution, Family, Grid, Scales, Tail, TargetKind, TargetMap,
    TargetSpace, Values,
};

use crate::support::{
    POSITIVE, assert_close, components, mapped, mean, midpoints, normals, student,
};

#[test]
fn a_scale_is_a_standard_deviation() {
    let one = normals(&[[1.0, 0.0, 2.0]]);
    assert_close(&one.cdf(&[2.0]).unwrap(), &[0.841_344_746_068_542_9], 1e-14);
    let locs = midpoints(-50.0, 50.0, 20_000);
    let differing = Components {
        rows: locs.len(),
        weights: vec![1.0; locs.len()],
        locs: Values::PerRow(locs.clone()),
        scales: Scales::Diagonal(Values::Shared(vec![2.0])),
        ..one.components().clone()
    };
    for batch in [one.select(&[0; 20_000]).unwrap(), Distribution::new(differing).unwrap()] {
        let misses = batch.sample(1, 0, 0).unwrap().into_iter().zip(batch.mean().unwrap());
        assert_close(&[mean(misses.map(|(y, mean)| (y - mean).powi(2))).sqrt()], &[2.0], 0.02);
    }
}

#[test]
fn the_standard_normal_has_its_textbook_risk() {
    let standard = normals(&[[1.0, 0.0, 1.0]]);
    for (tail, sign) in [(Tail::Lower, -1.0), (Tail::Upper, 1.0)] {
        assert_close(
            &standard.value_at_risk(&[0.01], tail).unwrap(),
            &[sign * 2.326_347_874_040_841],
            1e-13,
        );
        assert_close(
            &standard.expected_shortfall(&[0.01], tail).unwrap(),
            &[sign * 2.665_214_220_345_808],
            1e-12,
        );
    }
}

#[test]
fn hand_made_weights_are_normalised() {
    let pair = normals(&[[1.0, -1.0, 0.3], [1.0, -1.0, 0.7]]);
    assert_eq!(pair.components().weights, [0.5, 0.5]);
    assert_eq!(pair.cdf(&[-1.0, 100.0]).unwrap(), [0.5, 1.0]);
}

#[test]
fn moments_that_do_not_exist_are_not_finite() {
    assert!(student(1.0).mean().unwrap()[0].is_nan());
    assert!(student(1.0).var().unwrap()[0].is_nan());
    assert_eq!(student(2.0).var().unwrap(), [f64::INFINITY]);
    assert!(student(3.0).skewness().unwrap()[0].is_nan());
    assert_eq!(student(4.0).kurtosis().unwrap(), [f64::INFINITY]);
    assert_eq!(student(1.0).expected_shortfall(&[0.1], Tail::Lower).unwrap(), [f64::NEG_INFINITY]);
    assert_eq!(
        mapped(student(1.0).components().clone(), &[POSITIVE]).mean().unwrap(),
        [f64::INFINITY]
    );
    // The Cauchy distribution has no mean, but it has a CRPS.
    assert_close(&student(1.0).crps(&[0.0]).unwrap(), &[4.0_f64.ln() / PI], 1e-10);
}

#[test]
fn a_variance_that_barely_exists_is_integrated_in_full() {
    // A distant bound leaves the upper half of the distribution, with half of E[T²] = 21.
    let map = TargetMap { knee: 1e-9, shift: 0.0, scale: 1e9, ..POSITIVE };
    let half = mapped(student(2.1).components().clone(), &[map]);
    assert_close(&[half.var().unwrap()[0] + half.mean().unwrap()[0].powi(2)], &[10.5], 1e-10);
}

#[test]
fn a_fine_grid_adds_the_variance_of_rounding() {
    for (family, variance) in [(Family::Normal, 1.0), (Family::StudentT, 5.0)] {
        let grid = Some(Grid { origin: 0.0, step: 0.001 });
        let space = Arc::new(TargetSpace::of([TargetKind { grid, ..TargetKind::default() }]));
        let batch = Distribution::with_space(
            components(family, 2.5, &[[1.0, 0.3, 1.0]]),
            space,
            Vec::new(),
        )
        .unwrap();
        assert_close(&batch.var().unwrap(), &[variance + 1e-6 / 12.0], 1e-10);
        assert_eq!(batch.median().unwrap(), [0.3]);
        assert_eq!(batch.mode().unwrap(), [0.3]);
    }
}

#[test]
fn bounds_that_squeeze_the_mass_still_hold_every_sample() {
    let unit = TargetMap { lower: Some(0.0), upper: Some(1.0), ..TargetMap::IDENTITY };
    let batch =
        mapped(components(Family::Normal, 0.0, &[[1.0, -900.0, 1.0], [1.0, 900.0, 1.0]]), &[unit]);
    assert!(batch.sample(1000, 0, 0).unwrap().iter().all(|&y| 0.0 < y && y < 1.0));
}

#[test]
fn a_spike_with_almost_no_probability_is_not_the_mode() {
    let mirror = TargetMap { lower: None, upper: Some(0.0), shift: -POSITIVE.shift, ..POSITIVE };
    for (map, sign) in [(POSITIVE, 1.0), (mirror, -1.0)] {
        let batch = |parts: &[[f64; 3]]| {
            let parts = Vec::from_iter(parts.iter().map(|&[w, loc, scale]| [w, sign * loc, scale]));
            mapped(components(Family::Normal, 0.0, &parts), &[map])
        };
        // Far from the bound, y = 2 (z + 0.5).
        let hump = batch(&[[0.9, 19.5, 2.0], [0.1, 19.5, 12.0]]);
        let peaks = hump.modes().unwrap().remove(0);
        assert!(peaks.iter().any(|peak| peak.value.abs() < 1e-9 && peak.density > 1e9));
        assert_close(&hump.mode().unwrap(), &[sign * 40.0], 1e-6);
        // These densities fall all the way from the bound, like a Weibull's of shape below 1.
        assert_eq!(batch(&[[1.0, 0.0, 8.0]]).mode().unwrap(), [0.0]);
        assert_eq!(batch(&[[0.5, 0.0, 8.0], [0.5, 60.0, 5.0]]).mode().unwrap(), [0.0]);
        // Close to the bound it is a log-normal, whose mode exp(μ − σ²) has 2.3% before it.
        let log_normal = batch(&[[1.0, -30.5, 2.0]]);
        assert_close(&log_normal.mode().unwrap(), &[sign * 2.0 * (-34.0_f64).exp()], 1e-6);
    }
}

#[test]
fn censored_values_score_their_tail() {
    let kinds = [Censoring::None, Censoring::Left, Censoring::Right];
    let found = normals(&[[1.0, 0.0, 1.0]]).log_likelihood(&[1.0; 3], Some(&kinds)).unwrap();
    let expected = [0.241_970_724_519_143_37, 0.841_344_746_068_542_9, 0.158_655_253_931_457_07];
    assert_close(&found, &expected.map(f64::ln), 1e-13);
}

#[test]
fn samples_ignore_chunks_and_threads() {
    let batch = student(4.0).select(&[0; 3000]).unwrap();
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| batch.sample(20, 5, 0).unwrap())
    };
    let whole = on(1);
    assert_eq!(whole, on(2));
    let chunk = batch.select(&[1700, 1701]).unwrap().sample(10, 5, 1700).unwrap();
    let expected: Vec<f64> =
        whole.chunks(3000).take(10).flat_map(|draw| [draw[1700], draw[1701]]).collect();
    assert_eq!(chunk, expected);
    assert_ne!(batch.sample(20, 6, 0).unwrap(), whole);
}

#[test]
fn many_components_give_the_crps_of_the_same_few() {
    let few = [[0.3, -1.0, 0.1], [0.7, 2.0, 1.5]];
    let ys = [-40.0, -1.0, 0.5, 9.0];
    assert_close(
        &normals(&few.repeat(300)).crps(&ys).unwrap(),
        &normals(&few).crps(&ys).unwrap(),
        1e-11,
    );
}

#[test]
fn an_empty_batch_gives_empty_answers() {
    let none = student(3.0).select(&[]).unwrap();
    for answers in [
        none.mean(),
        none.cdf(&[]),
        none.crps(&[1.0]),
        none.quantiles(&[0.5]),
        none.sample(3, 0, 0),
    ] {
        assert_eq!(answers, Ok(Vec::new()));
    }
}

#[test]
fn batches_cross_threads() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Distribution>();
}

#[test]
fn a_spike_with_almost_no_probability_is_not_the_joint_mode() {
    let with_spike = |share: f64| {
        let parts = Components {
            dims: 2,
            locs: Values::PerRow(vec![19.5, 29.5, -12.0, 29.5]),
            scales: Scales::Diagonal(Values::PerRow(vec![2.0, 2.0, 1.0, 2.0])),
            ..components(Family::Normal, 0.0, &[[1.0 - share, 0.0, 1.0], [share, 0.0, 1.0]])
        };
        mapped(parts, &[POSITIVE; 2])
    };
    // Far from the bound, y = 2 (z + 0.5). Close to it, y is log-normal.
    let (hump, spike) = ([40.0, 60.0], [2.0 * (-12.5_f64).exp(), 60.0]);
    let light = with_spike(0.01);
    assert!(light.pdf(&spike).unwrap()[0] > 100.0 * light.pdf(&hump).unwrap()[0]);
    assert_close(&light.mode().unwrap(), &hump, 1e-6);
    assert_close(&with_spike(0.3).mode().unwrap(), &spike, 1e-4);
}
