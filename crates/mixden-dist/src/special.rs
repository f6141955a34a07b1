//! Scalar special functions, accurate in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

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

/// [`ln_gamma_ratio`] less b·ln a, which vanishes as `a` grows.
pub(crate) fn ln_gamma_excess(a: f64, b: f64) -> f64 {
    const STIRLING_FROM: f64 = 12.0;
    fn stirling_remainder(x: f64) -> f64 {
        const TERMS: [f64; 6] =
            [1. / 12., -1. / 360., 1. / 1260., -1. / 1680., 1. / 1188., -691. / 360_360.];
        let inverse_square = 1.0 / (x * x);
        TERMS.iter().rev().fold(0.0, |sum, term| sum * inverse_square + term) / x
    }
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

/// Φ⁻¹(p) to within 0.003, from ln p ≤ ln ½ (Abramowitz and Stegun 26.2.22).
pub(crate) fn rough_normal_quantile(ln_p: f64) -> f64 {
    if ln_p == -LN_2 {
        return 0.0;
    }
    let t = (-2.0 * ln_p).sqrt();
    (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t
}

/// Φ⁻¹(p) from ln p ≤ ln ½.
pub(crate) fn normal_lower_quantile(ln_p: f64) -> f64 {
    if ln_p == f64::NEG_INFINITY {
        return ln_p;
    }
    // Halley's method on ln Φ triples the correct digits at each step.
    (0..2).fold(rough_normal_quantile(ln_p), |z, _| {
        let ln_cdf = normal_ln_cdf(z);
        let hazard = if z < -1e4 { -z } else { (-0.5 * z * z - LN_SQRT_2PI - ln_cdf).exp() };
        let step = (ln_cdf - ln_p) / hazard;
        z - step / (1.0 + 0.5 * step * (z + hazard))
    })
}

/// 1 / (1 + c₁ / (1 + c₂ / …)), by Lentz's method.
fn continued_fraction(coefficient: impl Fn(f64) -> f64) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for n in 1..100_000 {
        let c = coefficient(f64::from(n));
        upper = nonzero(1.0 + c / upper);
        lower = 1.0 / nonzero(1.0 + c * lower);
        value *= upper * lower;
        if (upper * lower - 1.0).abs() <= f64::EPSILON || value.is_nan() {
            break;
        }
    }
    1.0 / value
}

/// The hypergeometric function ₂F₁(a, 1; c + 1; x) for x < 1, by Gauss's continued fraction.
pub(crate) fn hypergeometric(a: f64, c: f64, x: f64) -> f64 {
    continued_fraction(|n| {
        let m = (0.5 * n).floor();
        let (left, right) = if n > 2.0 * m { (a + m, c + m) } else { (m, c - a + m) };
        -x * left / (c + (n - 1.0)) * right / (c + n)
    })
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
    if x <= 0.0 {
        return 1.0;
    }
    if x == f64::INFINITY {
        return 0.0;
    }
    let front = (a * x.ln() - x - ln_gamma(a)).exp();
    let fraction = |odd: &dyn Fn(f64) -> f64, even: &dyn Fn(f64) -> f64| {
        continued_fraction(|n| if n % 2.0 == 1.0 { odd(0.5 * (n - 1.0)) } else { even(0.5 * n) })
    };
    if x < a + 1.0 {
        let odd = |m: f64| -(a + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0));
        let even = |m: f64| m * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m));
        1.0 - front / a * fraction(&odd, &even)
    } else {
        front / x * fraction(&|m| (m + 1.0 - a) / x, &|m| m / x)
    }
}
