//! The standard Laplace distribution.

use std::f64::consts::LN_2;

use fearless_simd::{f64x8, prelude::*};
use rand::RngExt;
use rand_distr::Exp1;

use crate::family::formulas::{Formulas, StandardLanes};
use crate::numeric::{lanes::exp, special::ln_one_minus_exp};

pub(crate) static LAPLACE: Formulas = Formulas {
    ln_pdf: |z, _| -z.abs() - LN_2,
    ln_cdf: |z, _| if z > 0.0 { ln_one_minus_exp(-z - LN_2) } else { z - LN_2 },
    lower_quantile: |ln_p, _| ln_p + LN_2,
    ln_interval: Some(|a, b, width| match b <= 0.0 {
        true => b - LN_2 + ln_one_minus_exp(-width),
        false if b > 1.0 => (-0.5 * (a.exp() + (-b).exp())).ln_1p(),
        false => (-a.exp_m1() - (-b).exp_m1()).ln() - LN_2,
    }),
    decay: |z, _| if z > 0.0 { 1.0 } else { -1.0 },
    moments: |_| [0.0, 2.0, 0.0, 24.0],
    mean_excess: |a, _| (-a).max(0.0) + 0.5 * (-a.abs()).exp(),
    ln_joint_peak: |dims, _| -dims * LN_2,
    ln_joint_fall: |z, _, _| z.iter().map(|z| z.abs()).sum(),
    draw: |rng, z, _| {
        z.fill_with(|| rng.sample::<f64, _>(Exp1) * if rng.random() { 1.0 } else { -1.0 })
    },
    panel_width: |_| 14.0,
    spike_scale: 2.0,
    has_corner: true,
    has_dof: false,
};

#[inline(always)]
pub(crate) fn laplace_lanes<S: Simd>(t: f64x8<S>) -> StandardLanes<S> {
    let density = exp(-t) * 0.5;
    StandardLanes { tail: density, density, decay: f64x8::splat(t.simd, 1.0) }
}
