//! Random noise for training: a hash of a counter, so every instruction set draws the same.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Vectors};
use crate::{isa::Isa, matrix::MAX_LANES, vectorized};

/// A stream of noise. Every buffer given to it holds whole vectors.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    key: u32,
    counter: u32,
}

impl Noise {
    /// The stream for a random `seed`.
    pub fn new(seed: u64) -> Self {
        Self { key: (seed >> 32) as u32, counter: seed as u32 }
    }

    /// The next values' 32 random bits each, by two rounds of xorshift and multiply.
    #[inline(always)]
    fn bits<S: Simd>(&mut self, simd: S) -> S::u32s {
        let mut bits = S::u32s::from_fn(simd, |lane| lane as u32) + self.counter;
        self.counter = self.counter.wrapping_add(Lanes::<S>::LEN as u32);
        bits = ((bits ^ (bits >> 16)) * 0x7feb_352d) ^ self.key;
        bits = (bits ^ (bits >> 15)) * 0x846c_a68b;
        bits ^ (bits >> 16)
    }

    #[inline(always)]
    fn fill_normal<S: Simd>(&mut self, simd: S, values: &mut [f32], std: f32) {
        for values in values.chunks_exact_mut(Lanes::<S>::LEN) {
            // Box and Muller's method, with 20 bits for the radius and 12 for the angle.
            let bits = self.bits(simd);
            let radius = (unit_interval::<S>(bits >> 12, 20).ln() * -2.0).max(0.0).sqrt();
            let (sine, _) = unit_interval::<S>(bits & 0xfff, 12).sin_cos_turns();
            (radius * sine * std).store(values);
        }
    }

    #[inline(always)]
    fn drop_out<S: Simd>(&mut self, simd: S, values: &mut [f32], slopes: &mut [f32], chance: f32) {
        let lanes = Lanes::<S>::LEN;
        let threshold = (f64::from(chance) * 2f64.powi(32) - 2f64.powi(31)) as i32;
        let (zero, kept) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0 / (1.0 - chance)));
        // A hash costs more than all the rest, so each serves two values, 16 apart.
        for (values, slopes) in
            values.chunks_mut(2 * MAX_LANES).zip(slopes.chunks_mut(2 * MAX_LANES))
        {
            for first in (0..MAX_LANES).step_by(lanes) {
                let bits: S::i32s = self.bits(simd).bitcast();
                for (at, bits) in [(first, bits), (first + MAX_LANES, bits << 16)] {
                    if at < values.len() {
                        let factor = Vectors::<S, 1>([bits.simd_lt(threshold).select(zero, kept)]);
                        (Lanes::load(simd, &values[at..]) * factor).store(&mut values[at..]);
                        (Lanes::load(simd, &slopes[at..]) * factor).store(&mut slopes[at..]);
                    }
                }
            }
        }
    }
}

/// The middle of the cell of (0, 1) that a number of `width` bits picks.
#[inline(always)]
fn unit_interval<S: Simd>(bits: S::u32s, width: u32) -> Lanes<S> {
    let cell = 1.0 / (1u32 << width) as f32;
    let whole: S::i32s = bits.bitcast();
    Vectors::<S, 1>([whole.to_float()]).mul_add(cell, 0.5 * cell)
}

impl Isa {
    /// Overwrites `values` with normal draws of mean zero.
    pub fn fill_normal(self, noise: &mut Noise, values: &mut [f32], std: f32) {
        vectorized!(self, simd => noise.fill_normal(simd, values, std));
    }

    /// Zeroes each value and its slope with the given chance, and scales up the rest to match.
    pub fn drop_out(self, noise: &mut Noise, values: &mut [f32], slopes: &mut [f32], chance: f32) {
        vectorized!(self, simd => noise.drop_out(simd, values, slopes, chance));
    }
}
