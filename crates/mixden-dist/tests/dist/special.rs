//! The public special functions, against closed forms.

use std::f64::consts::PI;

use mixden_dist::special::{digamma, gamma_q, incomplete_beta, normal_cdf};
use mixden_dist::{Family, mix_seed, split_seed};

use crate::support::{FAMILIES, assert_close};

#[test]
fn the_incomplete_gamma_function_gives_chi_squared_tails() {
    for x in [1e-3, 0.7, 1.9, 8.0, 300.0_f64] {
        assert_close(&[gamma_q(0.5, x)], &[2.0 * normal_cdf(-(2.0 * x).sqrt())], 1e-12);
        assert_close(&[gamma_q(3.0, x)], &[(-x).exp() * (1.0 + x + 0.5 * x * x)], 1e-12);
        assert_close(&[gamma_q(1.0, x)], &[(-x).exp()], 1e-12);
    }
}

#[test]
fn the_incomplete_beta_function_gives_binomial_tails() {
    for x in [1e-9, 0.01, 0.4, 0.97_f64] {
        assert_close(&[incomplete_beta(0.5, 0.5, x)], &[2.0 / PI * x.sqrt().asin()], 1e-12);
        let three_of_four = x.powi(3) * (4.0 - 3.0 * x);
        assert_close(&[incomplete_beta(3.0, 2.0, x)], &[three_of_four], 1e-12);
        assert_close(&[incomplete_beta(1.0, 250.0, x)], &[-(250.0 * (-x).ln_1p()).exp_m1()], 1e-12);
    }
}

#[test]
fn standard_quantiles_invert_their_cdfs() {
    let quantile = Family::Normal.quantile_from_ln(0.025_f64.ln(), 0.0);
    assert_close(&[quantile], &[-1.959_963_984_540_054], 1e-14);
    for (family, dof) in FAMILIES.into_iter().flat_map(|family| [(family, 0.9), (family, 40.0)]) {
        for ln_p in [-500.0, -27.0, -1.0, -0.1, -1e-12] {
            assert_close(&[family.ln_cdf(family.quantile_from_ln(ln_p, dof), dof)], &[ln_p], 1e-11);
        }
    }
}

#[test]
fn the_continued_fraction_holds_for_large_parameters() {
    // From mpmath.
    assert_close(
        &[gamma_q(1e4, 9990.0), gamma_q(1e4, 10_300.0)],
        &[0.538517574290636, 0.0014704948963856813],
        1e-10,
    );
    assert_close(
        &[incomplete_beta(5e3, 2e3, 0.71), incomplete_beta(5e5, 0.5, 0.99999)],
        &[0.2132709987281491, 0.0015653640065981889],
        1e-10,
    );
}

#[test]
fn narrow_and_far_intervals_keep_their_digits() {
    // From mpmath, with 4 degrees of freedom.
    let intervals = [(-30.0, -29.9999), (-1e-9, 2e-9), (2.0, 2.01), (-3.0, 40.0)];
    let expected = [
        [-460.1277785318511, -20.543592081482974, -7.534108635860287, -0.0013508099647481938],
        [-23.74249882669017, -20.605482801290027, -7.325110867058308, -0.020174290419263646],
        [-39.903437552121794, -20.31780072967158, -7.3033131998848635, -0.025208618236919594],
    ];
    for (family, expected) in FAMILIES.into_iter().zip(expected) {
        assert_close(&intervals.map(|(a, b)| family.ln_interval(a, b, 4.0)), &expected, 1e-12);
    }
}

#[test]
fn digamma_has_its_closed_forms() {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let expected = [-EULER, 2.0 - EULER - 4.0_f64.ln(), 137.0 / 60.0 - EULER];
    assert_close(&[1.0, 1.5, 6.0].map(digamma), &expected, 1e-6);
}

#[test]
fn seeds_are_mixed_by_splitmix64() {
    // The first output of the reference generator from state 0.
    assert_eq!(mix_seed(0), 0xe220_a839_7b1d_cdaf);
    assert_eq!(split_seed(0, 7), mix_seed(0xe220_a839_7b1d_cdaf + 7));
}
