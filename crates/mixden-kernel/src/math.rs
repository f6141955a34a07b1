//! Elementary functions on vectors. The polynomials are minimax fits, good to 3e-6 or better.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::lanes::{Vectors, each};

/// Adding this leaves a float's nearest integer in its low bits.
const ROUNDER: f32 = 12_582_912.0;
const MANTISSA_BITS: u32 = 23;
/// Exponentials stop here, so that their products never become slow subnormals.
const EXP_FLOOR: f32 = -46.0;
/// Floats of this size lie about 1e-20 apart.
const TINY: f32 = 1e-13;

impl<S: Simd, const N: usize> Vectors<S, N> {
    /// The polynomial with these coefficients, lowest power first.
    #[inline(always)]
    fn polynomial<const TERMS: usize>(self, coefficients: [f32; TERMS]) -> Self {
        let mut sum = Self::splat(self.simd(), coefficients[TERMS - 1]);
        for index in (0..TERMS - 1).rev() {
            sum = sum.mul_add(self, coefficients[index]);
        }
        sum
    }

    /// 2^(x · rate), where that exponent lies within ±126.
    #[inline(always)]
    pub(crate) fn exp2_of_multiple(self, rate: f32) -> Self {
        #[allow(clippy::approx_constant, reason = "a fitted coefficient, not ln 2 itself")]
        self.exp2_by(
            rate,
            [1.0, 0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_513, 0.001_326_472_4],
        )
    }

    /// `coefficients` give 2^f for |f| ≤ ½.
    #[inline(always)]
    fn exp2_by<const TERMS: usize>(self, rate: f32, coefficients: [f32; TERMS]) -> Self {
        let rounded = self.mul_add(rate, ROUNDER);
        let power = self.mul_add(rate, -(rounded - ROUNDER)).polynomial(coefficients);
        Self(each!(index => {
            let exponent = rounded.0[index].to_bits() << MANTISSA_BITS;
            S::f32s::from_bits(power.0[index].to_bits() + exponent)
        }))
    }

    /// eˣ for |x| < 87, to within 5e-6 of its size.
    #[inline(always)]
    pub fn exp_rough(self) -> Self {
        self.exp2_by(LOG2_E, [1.0, 0.693_124_2, 0.240_240_99, 0.055_906_433, 0.009_582_856])
    }

    /// Like [`Self::exp_rough`] for any x < 87, but never under 1e-20.
    #[inline(always)]
    pub fn exp_floored(self) -> Self {
        self.max(EXP_FLOOR).exp_rough()
    }

    /// eˣ for any x < 87; results under 1e-20 become 0.
    #[inline(always)]
    pub fn exp(self) -> Self {
        self.above(EXP_FLOOR).select(self.exp2_of_multiple(LOG2_E), 0.0)
    }

    /// tanh x, as a ratio of polynomials.
    #[inline(always)]
    pub(crate) fn tanh(self) -> Self {
        // The ratio reaches 1 here.
        let x = self.max(-6.961).min(6.961);
        let square = x * x;
        let above = square.polynomial([1.0, 0.123_289_25, 2.299_592_6e-3, 4.031_094e-6]);
        let below = square.polynomial([1.0, 0.456_616, 2.118_069_9e-2, 1.447_367_7e-4]);
        x * above / below
    }

    /// The value, rounded near zero to steps of 1e-20, so that it can't decay into slow subnormals.
    #[inline(always)]
    pub(crate) fn flushed(self) -> Self {
        (self + TINY) - TINY
    }

    /// ln x for a positive, normal x.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // x = 2ⁿ·m with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
        let bits: [S::i32s; N] = each!(index => self.0[index].bitcast::<S::i32s>());
        let power = each!(index => (bits[index] - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS);
        let mantissa =
            Self(each!(index => (bits[index] - (power[index] << MANTISSA_BITS)).bitcast()));
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let series = (ratio * ratio).polynomial([2.000_000_2, 0.666_521_85, 0.412_978_9]);
        Self(each!(index => power[index].to_float())).mul_add(LN_2, ratio * series)
    }

    /// The sine and cosine of an angle measured in whole turns.
    #[inline(always)]
    pub fn sin_cos_turns(self) -> (Self, Self) {
        let angle = self - ((self + ROUNDER) - ROUNDER);
        let square = angle * angle;
        #[allow(clippy::approx_constant, reason = "a fitted coefficient, not τ itself")]
        let sine = square.polynomial([
            6.283_182_6,
            -41.341_423,
            81.596_18,
            -76.580_1,
            41.205_395,
            -12.271_261,
        ]);
        let cosine = square.polynomial([
            0.999_999_2,
            -19.738_983,
            64.928_73,
            -85.272_4,
            58.794_037,
            -21.076_778,
        ]);
        (sine * angle, cosine)
    }

    /// e^(x²/2) · P(Z > x) for a standard normal Z and x ≥ 0.
    #[inline(always)]
    pub fn scaled_normal_tail(self) -> Self {
        let t = Self::splat(self.simd(), 3.0) / (self + 3.0);
        t * t.polynomial([
            0.132_980_75,
            0.132_982_76,
            0.118_149_1,
            0.089_202_49,
            0.047_190_92,
            0.009_855_471,
            0.005_707_142_4,
            -0.096_600_264,
            0.080_935_635,
            -0.020_404_04,
        ])
    }
}
