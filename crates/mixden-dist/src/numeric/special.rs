//! Special functions, accurate in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{Fallback, f64x2, prelude::*};

/// ln √(2π).
pub const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// ln Γ(x) for x > 0.
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// ln Γ(a + b) − ln Γ(a) for a > 0 and b ≥ 0, without cancellation when `a` is large.
pub fn ln_gamma_ratio(a: f64, b: f64) -> f64 {
    ln_gamma_excess(a, b) + b * a.ln()
}

/// From here on, six terms of Stirling's series reach rounding error.
const STIRLING_FROM: f64 = 12.0;

/// ln Γ(x) less Stirling's formula, (x − ½) ln x − x + ln √(2π).
pub(crate) fn stirling_remainder(x: f64) -> f64 {
    const TERMS: [f64; 6] =
        [1. / 12., -1. / 360., 1. / 1260., -1. / 1680., 1. / 1188., -691. / 360_360.];
    if x < STIRLING_FROM {
        return ln_gamma(x) - (x - 0.5) * x.ln() + x - LN_SQRT_2PI;
    }
    let inverse_square = 1.0 / (x * x);
    TERMS.iter().rev().fold(0.0, |sum, term| sum * inverse_square + term) / x
}

/// [`ln_gamma_ratio`] less b·ln a, which vanishes as `a` grows.
pub(crate) fn ln_gamma_excess(a: f64, b: f64) -> f64 {
    if a < STIRLING_FROM {
        return ln_gamma(a + b) - ln_gamma(a) - b * a.ln();
    }
    (a + b - 0.5) * (b / a).ln_1p() - b + stirling_remainder(a + b) - stirling_remainder(a)
}

/// ψ(x) for x ≥ 1, to within 4e-8: six steps of the recurrence, then the asymptotic series.
pub fn digamma(x: f64) -> f64 {
    let far = x + 6.0;
    let inverse_square = far.powi(-2);
    let series = far.ln() - 0.5 / far - inverse_square * (1.0 / 12.0 - inverse_square / 120.0);
    series - (0..6).map(|step| 1.0 / (x + f64::from(step))).sum::<f64>()
}

/// ln(1 + eˣ).
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The inverse of [`softplus`], for y ≥ 0.
pub fn softplus_inverse(y: f64) -> f64 {
    y + ln_one_minus_exp(-y)
}

/// 1 / (1 + e⁻ˣ).
pub fn logistic(x: f64) -> f64 {
    let small = (-x.abs()).exp();
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// ln(1 − eˣ) for x ≤ 0.
pub fn ln_one_minus_exp(x: f64) -> f64 {
    if x > -LN_2 { (-x.exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

/// ln Σ eˣ, in one pass; −∞ for no terms.
pub fn ln_sum_exp(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (mut largest, mut others) = (f64::NEG_INFINITY, 0.0);
    for term in terms {
        if term > largest {
            others = (others + 1.0) * (largest - term).exp();
            largest = term;
        } else if term != f64::NEG_INFINITY {
            others += (term - largest).exp();
        }
    }
    largest + f64::ln_1p(others)
}

/// The standard normal cdf Φ(z).
pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// ln Φ(z), finite long after Φ underflows.
pub fn normal_ln_cdf(z: f64) -> f64 {
    if z > 0.0 {
        (-normal_cdf(-z)).ln_1p()
    } else if z > -30.0 {
        normal_cdf(z).ln()
    } else {
        // Laplace's continued fraction for φ/Φ; eight terms reach rounding error out here.
        let hazard = (1..=8).rev().fold(-z, |rest, n| -z + f64::from(n) / rest);
        -0.5 * z * z - LN_SQRT_2PI - hazard.ln()
    }
}

/// ₂F₁(a, 1; c + 1; x) for x < 1 in each lane: Gauss's continued fraction, by forward recurrence.
#[inline(always)]
pub(crate) fn hypergeometric_lanes<S: Simd, V: SimdFloat<S, Element = f64>>(a: V, c: V, x: V) -> V {
    // Scaling the partial denominators to about 1 keeps the convergents in range for any c.
    let (one, mut m) = (V::splat(x.token(), 1.0), 0.0);
    let unit = one / (c + 16.0);
    let [mut top, mut bottom, mut old_top, mut old_bottom] = [c * unit, c * unit, one * 0.0, one];
    while m < 50_000.0 {
        for _ in 0..2 {
            let (odd, pivot) =
                (x * unit * (a + m) * ((c + m) * unit), (c + (2.0 * m + 1.0)) * unit);
            old_top = pivot.mul_sub(top, odd * old_top);
            old_bottom = pivot.mul_sub(bottom, odd * old_bottom);
            m += 1.0;
            let (even, pivot) = (x * unit * m * ((c - a + m) * unit), pivot + unit);
            top = pivot.mul_sub(old_top, even * top);
            bottom = pivot.mul_sub(old_bottom, even * bottom);
        }
        let cross = top * old_bottom;
        if (cross - old_top * bottom).abs().simd_gt(cross.abs() * 2e-15).all_false() {
            break;
        } else if (m as u32).is_multiple_of(8) {
            (top, old_top, old_bottom) = (top / bottom, old_top / bottom, old_bottom / bottom);
            bottom = one;
        }
    }
    top / bottom
}

/// [`hypergeometric_lanes`] of one value.
pub(crate) fn hypergeometric(a: f64, c: f64, x: f64) -> f64 {
    let [a, c, x] = [a, c, x].map(|value| f64x2::splat(Fallback::new(), value));
    hypergeometric_lanes(a, c, x)[0]
}

/// The regularised incomplete beta function Iₓ(a, b).
pub fn incomplete_beta(a: f64, b: f64, x: f64) -> f64 {
    if x <= 0.0 || x >= 1.0 {
        return x.clamp(0.0, 1.0);
    }
    let ln_beta = ln_gamma(a.min(b)) - ln_gamma_ratio(a.max(b), a.min(b));
    let front = (a * x.ln() + b * (-x).ln_1p() - ln_beta).exp();
    if x * (a + b + 2.0) < a + 1.0 {
        front / a * hypergeometric(a + b, a, x)
    } else {
        1.0 - front / b * hypergeometric(a + b, b, 1.0 - x)
    }
}

/// The regularised upper incomplete gamma function Q(a, x). The chance that a χ² variable with
/// k degrees of freedom exceeds s is `gamma_q(k / 2, s / 2)`.
pub fn gamma_q(a: f64, x: f64) -> f64 {
    /// Kummer's and Tricomi's functions are the limits of ₂F₁ as one parameter grows.
    const LARGE: f64 = 1e40;
    if x <= 0.0 || x == f64::INFINITY {
        return f64::from(x <= 0.0);
    }
    let front = (a * x.ln() - x - ln_gamma(a)).exp();
    if x < a + 1.0 {
        1.0 - front / a * hypergeometric(LARGE, a, x / LARGE)
    } else {
        front / x * hypergeometric(1.0 - a, LARGE, -LARGE / x)
    }
}
