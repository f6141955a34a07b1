//! The standard Student-t distribution.

use std::f64::consts::LN_2;

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};
use rand::RngExt;
use rand_distr::ChiSquared;

use crate::family::formulas::{Formulas, StandardLanes};
use crate::family::normal::{NORMAL, NORMAL_PIVOT, normal_lower_quantile};
use crate::numeric::chebyshev::{INTERPOLATION, TERMS};
use crate::numeric::lanes::{LANES, exp, horner, ln_1p};
use crate::numeric::root::{RootProbe, find_root};
use crate::numeric::special::{
    LN_SQRT_2PI, hypergeometric, hypergeometric_lanes, ln_gamma_excess, ln_one_minus_exp,
};

pub(crate) static STUDENT_T: Formulas = Formulas {
    ln_pdf,
    ln_cdf,
    lower_quantile,
    ln_interval: None,
    decay: |z, dof| (dof + 1.0) / (dof / z + z),
    moments: |dof| {
        let odd = |power: f64| if dof > power { 0.0 } else { f64::NAN };
        let even = |power: f64| dof / (dof - power).max(0.0);
        [odd(1.0), even(2.0), odd(3.0), 3.0 * even(2.0) * even(4.0)]
    },
    mean_excess: |a, dof| {
        let partial_mean = (ln_pdf(a, dof) + ln_kernel(a, dof)).exp() * dof / (dof - 1.0);
        if dof > 1.0 { partial_mean - a * ln_cdf(-a, dof).exp() } else { f64::INFINITY }
    },
    ln_joint_peak: ln_peak,
    ln_joint_fall: |z, squares, dof| {
        let without_overflow = || z.iter().fold(0.0, |radius: f64, &z| radius.hypot(z));
        let radius = if squares.is_finite() { squares.sqrt() } else { without_overflow() };
        0.5 * (dof + z.len() as f64) * ln_kernel(radius, dof)
    },
    draw: |rng, z, dof| {
        (NORMAL.draw)(rng, z, dof);
        let squares = ChiSquared::new(dof).expect("validated degrees of freedom are positive");
        let widening = (dof / rng.sample(squares)).sqrt();
        z.iter_mut().for_each(|z| *z *= widening);
    },
    // The singularities are √ν from the real axis.
    panel_width: |dof| (2.5 * dof.sqrt()).min(7.0),
    spike_scale: 0.0,
    has_corner: false,
    has_dof: true,
};

/// The log-density at the centre, in `dims` dimensions.
fn ln_peak(dims: f64, dof: f64) -> f64 {
    ln_gamma_excess(0.5 * dof, 0.5 * dims) - dims * LN_SQRT_2PI
}

/// ln(1 + z²/ν), also where z² overflows.
fn ln_kernel(z: f64, dof: f64) -> f64 {
    let ratio = z.abs() / dof.sqrt();
    if ratio < 1e100 { (ratio * ratio).ln_1p() } else { 2.0 * ratio.ln() }
}

fn ln_pdf(z: f64, dof: f64) -> f64 {
    ln_peak(1.0, dof) - 0.5 * (dof + 1.0) * ln_kernel(z, dof)
}

fn ln_cdf(z: f64, dof: f64) -> f64 {
    if z > 0.0 { ln_one_minus_exp(ln_tail(z, dof)) } else { ln_tail(z, dof) }
}

/// The fraction for the centre serves while z²/TAIL_START + z²/ν < 1, where it converges faster
/// than that for the tail. Subtracting it from ½ then costs fewer than three digits.
const TAIL_START: f64 = 9.0;

/// ln P(Z > |z|).
fn ln_tail(z: f64, dof: f64) -> f64 {
    let (z, square) = (z.abs(), z * z);
    if z == f64::INFINITY {
        f64::NEG_INFINITY
    } else if square / TAIL_START + square / dof < 1.0 {
        let fraction = hypergeometric(0.5 * (dof + 1.0), 0.5, square / (dof + square));
        (-2.0 * z * ln_pdf(z, dof).exp() * fraction).ln_1p() - LN_2
    } else {
        // Pfaff's form of the incomplete beta function has only positive terms, for any ν.
        let fraction = hypergeometric(0.5, 0.5 * dof, -dof / square);
        ln_pdf(z, dof) + ((1.0 / z + z / dof) * fraction).ln()
    }
}

/// The quantile at ln p ≤ ln ½.
fn lower_quantile(ln_p: f64, dof: f64) -> f64 {
    // In u = asinh(|z|/√ν) the log of the tail is concave, so Newton's method cannot fail.
    let distance = |u: f64| dof.sqrt() * u.sinh();
    let start = (-normal_lower_quantile(ln_p) / dof.sqrt()).asinh();
    let root = find_root([0.0, f64::INFINITY], start, f64::MAX, |u| {
        let z = distance(u);
        let ln_tail = ln_tail(z, dof);
        let step = (ln_tail - ln_p) / ((ln_pdf(z, dof) - ln_tail).exp() * dof.sqrt() * u.cosh());
        match step.abs() <= 1e-8 * u.min(1.0) + 1e-16 {
            _ if z == f64::INFINITY => RootProbe::Found(u),
            true => RootProbe::Found(u + step),
            false => RootProbe::Step { is_above: ln_tail > ln_p, step },
        }
    });
    -distance(root.unwrap_or_else(|[_, high]| high))
}

/// For each lane, the coefficients of a polynomial P, followed by the constants named below. It is
/// fitted once for each ν, so that no evaluation has to loop.
///
/// With r = t/√ν, s = √(1 + r²), n = r + k·(1 + s) and u = c·r/n, the tail beyond t is
/// s^−ν · 2ks/n · (½ + u·P(2u − 1)). This u runs from 0 to 1, where the tail underflows, and P is
/// so smooth that the fit is good to about 2e-13 for every ν.
pub(crate) struct TailFits {
    dof: [f64; LANES],
    pub entries: [[f64; LANES]; TERMS + 5],
}

const DOF: usize = TERMS;
const INVERSE_ROOT_DOF: usize = TERMS + 1;
/// The density at the centre.
const PEAK: usize = TERMS + 2;
/// k.
const PIVOT: usize = TERMS + 3;
/// c.
const GAIN: usize = TERMS + 4;

impl TailFits {
    /// Every lane starts with harmless entries, for the sake of those that stay unused.
    pub const UNSET: Self = Self { dof: [0.0; LANES], entries: [[1.0; LANES]; _] };

    /// Fits a lane, unless it has this ν already, as it mostly does from the last row.
    #[inline]
    pub fn set(&mut self, lane: usize, dof: f64) {
        if std::mem::replace(&mut self.dof[lane], dof) == dof {
            return;
        }
        // Past this the distribution is normal to rounding error, as far as f64 reaches.
        let dof = dof.min(1e22);
        let (peak, pivot) = (ln_peak(1.0, dof).exp(), NORMAL_PIVOT / dof.sqrt().max(1.0));
        let gain = 1.0 + pivot / (355.0 / dof).tanh().sqrt();
        let powers = vectorized!(Isa::active(), simd => {
            INTERPOLATION.fit(simd, #[inline(always)] |u| remainder(u, dof, peak, pivot, gain))
        });
        let entries = powers.iter().copied().chain([dof, dof.sqrt().recip(), peak, pivot, gain]);
        entries.zip(&mut self.entries).for_each(|(entry, lanes)| lanes[lane] = entry);
    }
}

/// P(2u − 1) by the formulas of [`ln_tail`], with both branches in one continued fraction.
#[inline(always)]
fn remainder<S: Simd>(u: f64x8<S>, dof: f64, peak: f64, pivot: f64, gain: f64) -> f64x8<S> {
    let (half, one) = (f64x8::splat(u.simd, 0.5), f64x8::splat(u.simd, 1.0));
    let w = u * pivot / (-u + gain);
    let ratio = (w + w) / ((one - w) * (one + w));
    let (t, square) = (ratio * dof.sqrt(), ratio * ratio);
    let root = (square + 1.0).sqrt();
    let central = (t * t).mul_add(TAIL_START.recip(), square).simd_lt(1.0);
    let x = central.select(square, -one) / central.select(square + 1.0, square);
    let a = central.select(half * (dof + 1.0), half);
    let fraction = hypergeometric_lanes(a, central.select(half, half * dof), x) * peak;
    let power = exp(ln_1p(square) * (-0.5 * dof));
    let scaled = central.select(half / power - t / root * fraction, root / t * fraction);
    (scaled * (w / pivot + 1.0) / (w * w + 1.0) - 0.5) / u
}

/// `entry` reads [`TailFits`], which gives the formula.
#[inline(always)]
pub(crate) fn student_lanes<S: Simd>(
    t: f64x8<S>,
    entry: impl Fn(usize) -> f64x8<S>,
) -> StandardLanes<S> {
    let (half, dof, pivot) = (f64x8::splat(t.simd, 0.5), entry(DOF), entry(PIVOT));
    let ratio = t * entry(INVERSE_ROOT_DOF);
    let (infinite, ratio) = (ratio.simd_gt(1e300), ratio.min(1e300));
    let (square, huge) = (ratio * ratio, ratio.simd_gt(1e100));
    let root = huge.select(ratio, (square + 1.0).sqrt());
    let ln_root = ln_1p(huge.select(ratio, square)) * huge.select(half + half, half);
    let power = infinite.select(f64x8::splat(t.simd, 0.0), exp(-dof * ln_root));
    let inverse = (ratio + pivot.mul_add(root, pivot)).recip();
    let u = (entry(GAIN) * ratio * inverse).min(1.0);
    let fitted = u.mul_add(horner::<S, TERMS>(u.mul_add(2.0, -1.0), &entry), 0.5);
    let inverse_root = root.recip();
    StandardLanes {
        tail: power * ((pivot + pivot) * root * inverse) * fitted,
        density: power * inverse_root * entry(PEAK),
        decay: (dof + 1.0) * entry(INVERSE_ROOT_DOF) * (ratio * inverse_root) * inverse_root,
    }
}
