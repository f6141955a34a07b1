//! Tails and densities of the standard families, eight values at a time.
//!
//! Everything here is inlined into a `dispatch!`, which picks the instruction set at run time.

use std::f64::consts::{LOG2_E, SQRT_2};

use fearless_simd::{f64x8, prelude::*};

use crate::Family;
use crate::student::TAIL_START;

pub(crate) const LANES: usize = 8;

/// The standard distribution at a distance t ≥ 0 from its centre.
pub(crate) struct Terms<S: Simd> {
    /// P(Z > t).
    pub tail: f64x8<S>,
    pub density: f64x8<S>,
    /// −d ln density / dt.
    pub decay: f64x8<S>,
}

/// `peak` is the density at the centre.
#[inline(always)]
pub(crate) fn terms<S: Simd>(
    family: Family,
    t: f64x8<S>,
    dof: f64x8<S>,
    peak: f64x8<S>,
) -> Terms<S> {
    match family {
        Family::Normal => normal(t, peak),
        Family::StudentT => student(t, dof, peak),
        Family::Laplace => {
            let density = exp(-t) * peak;
            Terms { tail: density, density, decay: f64x8::splat(t.simd, 1.0) }
        }
    }
}

/// The distance beyond which the normal density is flushed to zero.
pub(crate) const NORMAL_REACH: f64 = 38.0;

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
const NORMAL_PIVOT: f64 = 5.0;

#[inline(always)]
fn normal<S: Simd>(t: f64x8<S>, peak: f64x8<S>) -> Terms<S> {
    let t = t.min(NORMAL_REACH);
    let bell = exp(t * t * -0.5);
    let inverse = (t + NORMAL_PIVOT).recip();
    let u = t * inverse;
    let ratio = u.mul_add(polynomial(u.mul_add(2.0, -1.0), &NORMAL_TAIL), 0.5);
    Terms { tail: bell * (inverse * NORMAL_PIVOT) * ratio, density: bell * peak, decay: t }
}

/// The formulas of `student::ln_tail`, with both of its branches in one continued fraction.
#[inline(always)]
fn student<S: Simd>(t: f64x8<S>, dof: f64x8<S>, peak: f64x8<S>) -> Terms<S> {
    let half = f64x8::splat(t.simd, 0.5);
    let ratio = t / dof.sqrt();
    let infinite = ratio.simd_gt(1e300);
    let (t, ratio) = (t.min(f64::MAX), ratio.min(1e300));
    let (square, huge) = (ratio * ratio, ratio.simd_gt(1e100));
    let root = huge.select(ratio, (square + 1.0).sqrt());
    let ln_root = ln_1p(huge.select(ratio, square)) * huge.select(half + half, half);
    let power = infinite.select(half - half, exp(-dof * ln_root) * peak);
    let density = power / root;

    let central = (t * t).mul_add(TAIL_START.recip(), square).simd_lt(1.0);
    let x = central.select(square, -(half + half)) / central.select(square + 1.0, square);
    let a = central.select(dof.mul_add(0.5, 0.5), half);
    let fraction = hypergeometric(a, central.select(half, dof * 0.5), x);
    let tail = central.select(half - t * density * fraction, power * (root / t) * fraction);
    Terms { tail, density, decay: (dof + 1.0) / (dof / t + t) }
}

/// `special::hypergeometric` by the forward recurrence, which needs no division in its loop.
#[inline(always)]
fn hypergeometric<S: Simd>(a: f64x8<S>, c: f64x8<S>, x: f64x8<S>) -> f64x8<S> {
    // Scaling every partial denominator to about 1 keeps the convergents within range.
    let unit = (c + 16.0).recip();
    let (zero, one) = (f64x8::splat(x.simd, 0.0), f64x8::splat(x.simd, 1.0));
    let (mut top, mut bottom) = (c * unit, c * unit);
    let (mut old_top, mut old_bottom) = (zero, one);
    let mut m = 0.0;
    for _ in 0..40 {
        for _ in 0..2 {
            let (odd, pivot) =
                (x * (a + m) * unit * ((c + m) * unit), (c + (2.0 * m + 1.0)) * unit);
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
        }
    }
    top / bottom
}

/// Σ coefficients\[i\]·xⁱ, as four interleaved Horner chains so that their latencies overlap.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, coefficients: &[f64; N]) -> f64x8<S> {
    let (square, mut chains) = (x * x, [x; 4]);
    let fourth = square * square;
    for lane in 0..4 {
        chains[lane] = f64x8::splat(x.simd, coefficients[N - 4 + lane]);
        for block in (0..N / 4 - 1).rev() {
            chains[lane] = chains[lane].mul_add(fourth, coefficients[4 * block + lane]);
        }
    }
    chains[3].mul_add(x, chains[2]).mul_add(square, chains[1].mul_add(x, chains[0]))
}

/// ln 2 in two parts; whole multiples of the first are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xffff_ffff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// eˣ for x ≤ 0; zero where it would be subnormal.
#[inline(always)]
fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const LOWEST: f64 = -708.0;
    /// 1/2!, 1/3!, …
    const TAYLOR: [f64; 12] = {
        let (mut terms, mut n) = ([0.5; 12], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] / (n + 2) as f64;
            n += 1;
        }
        terms
    };
    let rounded = x.mul_add(LOG2_E, ROUNDER + 1023.0);
    let halvings = rounded - (ROUNDER + 1023.0);
    let r = halvings.mul_add(-LN_2_LOW, halvings.mul_add(-LN_2_HIGH, x));
    let power = f64x8::from_bits(rounded.to_bits() << 52);
    let value = (r * r).mul_add(polynomial(r, &TAYLOR), r).mul_add(power, power);
    x.simd_lt(LOWEST).select(f64x8::splat(x.simd, 0.0), value)
}

/// ln(1 + x) for finite x ≥ 0.
#[inline(always)]
fn ln_1p<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    /// 2/1, 2/3, 2/5, …: the series of 2 atanh(s) / s in s².
    const ATANH: [f64; 12] = {
        let (mut terms, mut n) = ([0.0; 12], 0);
        while n < terms.len() {
            terms[n] = 2.0 / (2 * n + 1) as f64;
            n += 1;
        }
        terms
    };
    // 1 + x = 2^exponent · m, with m between 1/√2 and √2.
    let biased = ((x + 1.0) * SQRT_2).to_bits() >> 52;
    let exponent = f64x8::from_bits(biased | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let power = f64x8::from_bits(biased << 52);
    // (m − 1) / (m + 1), without first rounding 1 + x.
    let s = (x - (power - 1.0)) / (x + (power + 1.0));
    s.mul_add(polynomial(s * s, &ATANH), exponent * std::f64::consts::LN_2)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn every_instruction_set_agrees_with_the_scalar_functions() {
        let students = [0.1, 0.7, 1.0, 2.5, 9.0, 30.0, 1e3, 1e9].map(|dof| (Family::StudentT, dof));
        let families = [(Family::Normal, 1.0), (Family::Laplace, 1.0)].into_iter().chain(students);
        let near = (0..3000).map(|n| f64::from(n) * 0.0125);
        let distances = near.chain([1e-300, 1e-9, 600.0, 1e9, 1e99, 1e200, f64::INFINITY]);
        for (family, dof) in families {
            for (t, level) in
                distances.clone().flat_map(|t| [(t, Level::new()), (t, Level::baseline())])
            {
                let found = dispatch!(level, simd => {
                    let splat = |x| f64x8::splat(simd, x);
                    let peak = splat(family.ln_pdf(0.0, dof).exp());
                    let terms = terms(family, splat(t), splat(dof), peak);
                    [terms.tail[0], terms.density[0]]
                });
                for (found, ln) in
                    found.into_iter().zip([family.ln_cdf(-t, dof), family.ln_pdf(t, dof)])
                {
                    let tolerance = if family == Family::StudentT {
                        3e-12
                    } else {
                        2e-15 * (1.0 - ln).min(700.0)
                    };
                    let slack = tolerance * ln.exp() + 1e-306;
                    assert!(
                        (found - ln.exp()).abs() <= slack,
                        "{family:?} {dof} at {t}: {found} for {}",
                        ln.exp()
                    );
                }
            }
        }
    }
}
