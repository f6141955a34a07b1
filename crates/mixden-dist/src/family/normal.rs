//! The standard normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2};

use fearless_simd::{f64x8, prelude::*};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::family::formulas::{Formulas, StandardLanes};
use crate::numeric::lanes::{exp, ln_1p, polynomial};
use crate::numeric::special::{LN_SQRT_2PI, normal_cdf, normal_ln_cdf};

pub(crate) static NORMAL: Formulas = Formulas {
    ln_pdf: |z, _| ln_pdf(z),
    ln_cdf: |z, _| normal_ln_cdf(z),
    lower_quantile: |ln_p, _| normal_lower_quantile(ln_p),
    ln_interval: None,
    decay: |z, _| z,
    moments: |_| [0.0, 1.0, 0.0, 3.0],
    mean_excess: |a, _| ln_pdf(a).exp() - a * normal_cdf(-a),
    ln_joint_peak: |dims, _| dims * ln_pdf(0.0),
    ln_joint_fall: |_, squares, _| 0.5 * squares,
    draw: |rng, z, _| z.fill_with(|| rng.sample(StandardNormal)),
    panel_width: |_| 7.0,
    spike_scale: f64::INFINITY,
    has_corner: false,
    has_dof: false,
};

fn ln_pdf(z: f64) -> f64 {
    -0.5 * z * z - LN_SQRT_2PI
}

const ROUGH_TOP: [f64; 2] = [2.30753, 0.27061];
const ROUGH_BOTTOM: [f64; 2] = [0.99229, 0.04481];

/// Φ⁻¹(p) to within 0.003, from ln p ≤ ln ½ (Abramowitz and Stegun 26.2.22).
pub(crate) fn rough_normal_quantile(ln_p: f64) -> f64 {
    if ln_p == -LN_2 {
        return 0.0;
    }
    let t = (-2.0 * ln_p).sqrt();
    (ROUGH_TOP[0] + ROUGH_TOP[1] * t) / (1.0 + t * (ROUGH_BOTTOM[0] + ROUGH_BOTTOM[1] * t)) - t
}

/// −[`rough_normal_quantile`], from p ≤ ½ itself.
#[inline(always)]
pub(crate) fn rough_distance_lanes<S: Simd>(p: f64x8<S>) -> f64x8<S> {
    let t = (ln_1p(p.recip() - 1.0) * 2.0).sqrt();
    let bottom = t.mul_add(t.mul_add(ROUGH_BOTTOM[1], ROUGH_BOTTOM[0]), 1.0);
    (t - t.mul_add(ROUGH_TOP[1], ROUGH_TOP[0]) / bottom).max(0.0)
}

/// Halley's step toward the distance beyond which the tail holds p. It triples the correct digits.
#[inline(always)]
pub(crate) fn closer_distance_lanes<S: Simd>(t: f64x8<S>, p: f64x8<S>) -> f64x8<S> {
    let at = normal_lanes(t);
    let surplus = at.tail - p;
    (t + surplus / (surplus * t).mul_add(-0.5, at.density)).max(0.0)
}

/// Φ⁻¹(p) from ln p ≤ ln ½.
pub(crate) fn normal_lower_quantile(ln_p: f64) -> f64 {
    if ln_p == f64::NEG_INFINITY {
        return ln_p;
    }
    // Halley's method on ln Φ triples the correct digits at each step, so two need no search.
    (0..2).fold(rough_normal_quantile(ln_p), |z, _| {
        let ln_cdf = normal_ln_cdf(z);
        let hazard = if z < -1e4 { -z } else { (ln_pdf(z) - ln_cdf).exp() };
        let step = (ln_cdf - ln_p) / hazard;
        z - step / (1.0 + 0.5 * step * (z + hazard))
    })
}

/// The distance beyond which the normal density is flushed to zero.
pub(crate) const NORMAL_REACH: f64 = 38.0;
/// The distance beyond which the normal cdf rounds to 1.
pub(crate) const NORMAL_WHOLE: f64 = 8.5;

// Printed by scripts/normal_tail.py, which gives the formula.
// Largest error of the fit: 2e-19.
const NORMAL_TAIL: [f64; 24] = [
    -0.6923227800999748,
    0.4261697789439521,
    -0.22804753255596172,
    0.10263426988744642,
    -0.0366261234192789,
    0.008978667936540712,
    -0.0006606412169396353,
    -0.0005367094880463267,
    0.000217561733483799,
    3.9786606009040436e-07,
    -2.4148196436636732e-05,
    4.243198650070593e-06,
    2.4294861747146402e-06,
    -8.375024759790187e-07,
    -2.7085471689688817e-07,
    1.3686260217471197e-07,
    3.7748898421855326e-08,
    -2.140013112790519e-08,
    -6.712032398584008e-09,
    2.9943399452316746e-09,
    1.3014547824765863e-09,
    -2.355283929858235e-10,
    -1.7849156122699249e-10,
    -2.0067124533780572e-11,
];
pub(crate) const NORMAL_PIVOT: f64 = 5.0;

#[inline(always)]
pub(crate) fn normal_lanes<S: Simd>(t: f64x8<S>) -> StandardLanes<S> {
    const PEAK: f64 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let t = t.min(NORMAL_REACH);
    let bell = exp(t * t * -0.5);
    let inverse = (t + NORMAL_PIVOT).recip();
    let u = t * inverse;
    let ratio = u.mul_add(polynomial(u.mul_add(2.0, -1.0), &NORMAL_TAIL), 0.5);
    StandardLanes { tail: bell * (inverse * NORMAL_PIVOT) * ratio, density: bell * PEAK, decay: t }
}
