//! The standard Student-t distribution.

use std::f64::consts::LN_2;

use crate::special::{LN_SQRT_2PI, hypergeometric, ln_gamma_excess, normal_lower_quantile};

/// The log-density at the centre, in `dims` dimensions.
pub(crate) fn ln_peak(dof: f64, dims: f64) -> f64 {
    ln_gamma_excess(0.5 * dof, 0.5 * dims) - dims * LN_SQRT_2PI
}

/// ln(1 + z²/ν), also where z² overflows.
pub(crate) fn ln_kernel(z: f64, dof: f64) -> f64 {
    let ratio = z.abs() / dof.sqrt();
    if ratio < 1e100 { (ratio * ratio).ln_1p() } else { 2.0 * ratio.ln() }
}

pub(crate) fn ln_pdf(z: f64, dof: f64) -> f64 {
    ln_peak(dof, 1.0) - 0.5 * (dof + 1.0) * ln_kernel(z, dof)
}

/// The fraction for the centre serves while z²/TAIL_START + z²/ν < 1, where it converges faster
/// than that for the tail. Subtracting it from ½ then costs fewer than three digits.
pub(crate) const TAIL_START: f64 = 9.0;

/// ln P(Z > |z|).
pub(crate) fn ln_tail(z: f64, dof: f64) -> f64 {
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
pub(crate) fn lower_quantile(ln_p: f64, dof: f64) -> f64 {
    // In u = asinh(|z|/√ν) the log of the tail is concave, so Newton's method cannot fail.
    let distance = |u: f64| dof.sqrt() * u.sinh();
    let mut u = (-normal_lower_quantile(ln_p) / dof.sqrt()).asinh();
    for _ in 0..100 {
        let z = distance(u);
        if z == f64::INFINITY {
            break;
        }
        let ln_tail = ln_tail(z, dof);
        let step = (ln_tail - ln_p) / ((ln_pdf(z, dof) - ln_tail).exp() * dof.sqrt() * u.cosh());
        u += step;
        if step.abs() <= 1e-8 * u.min(1.0) + 1e-16 {
            break;
        }
    }
    -distance(u)
}
