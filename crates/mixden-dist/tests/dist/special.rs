//! The public special functions, against closed forms.

use std::f64::consts::PI;

use mixden_dist::special::{gamma_q, incomplete_beta, normal_cdf};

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
    let quantile = mixden_dist::Family::Normal.quantile_from_ln(0.025_f64.ln(), 0.0);
    assert_close(&[quantile], &[-1.959_963_984_540_054], 1e-14);
    for (family, dof) in FAMILIES.into_iter().flat_map(|family| [(family, 0.9), (family, 40.0)]) {
        for ln_p in [-500.0, -27.0, -1.0, -0.1, -1e-12] {
            assert_close(&[family.ln_cdf(family.quantile_from_ln(ln_p, dof), dof)], &[ln_p], 1e-11);
        }
    }
}
