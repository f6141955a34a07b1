//! Elementary functions, eight values at a time, to be inlined into a `vectorized!`.

use std::f64::consts::{LOG2_E, SQRT_2};

use fearless_simd::{f64x8, prelude::*};

pub(crate) const LANES: usize = 8;

/// Σ coefficient(i)·xⁱ, as four interleaved Horner chains so that their latencies overlap.
#[inline(always)]
pub(crate) fn horner<S: Simd, const N: usize>(
    x: f64x8<S>,
    coefficient: impl Fn(usize) -> f64x8<S>,
) -> f64x8<S> {
    let (square, mut chains) = (x * x, [x; 4]);
    let fourth = square * square;
    for (first, chain) in chains.iter_mut().enumerate() {
        *chain = coefficient(N - 4 + first);
        for block in (0..N / 4 - 1).rev() {
            *chain = chain.mul_add(fourth, coefficient(4 * block + first));
        }
    }
    chains[3].mul_add(x, chains[2]).mul_add(square, chains[1].mul_add(x, chains[0]))
}

/// [`horner`] with the same coefficients in every lane.
#[inline(always)]
pub(crate) fn polynomial<S: Simd, const N: usize>(
    x: f64x8<S>,
    coefficients: &[f64; N],
) -> f64x8<S> {
    horner::<S, N>(
        x,
        #[inline(always)]
        |i| f64x8::splat(x.simd, coefficients[i]),
    )
}

/// ln 2 in two parts; whole multiples of the first are exact.
const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xffff_ffff);
const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// eˣ for x ≤ 0; zero where it would be subnormal.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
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
pub(crate) fn ln_1p<S: Simd>(x: f64x8<S>) -> f64x8<S> {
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
