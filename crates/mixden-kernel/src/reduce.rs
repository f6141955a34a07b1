//! Sums over buffers and over the rows of a matrix. Buffers hold whole vectors.

use crate::{Isa, Lanes, Simd, View, vectorized};

/// Independent partial sums, which hide the latency of an addition.
const CHAINS: usize = 4;

impl Isa {
    /// Adds every row of `matrix` to the padded row `sums`.
    pub fn add_rows(self, matrix: View, sums: &mut [f32]) {
        vectorized!(self, simd => add_rows(simd, matrix, None, sums));
    }

    /// Adds every row of `matrix`, times that row of `factors`, to the padded row `sums`.
    pub fn add_row_products(self, matrix: View, factors: View, sums: &mut [f32]) {
        vectorized!(self, simd => add_rows(simd, matrix, Some(factors), sums));
    }

    /// The sum of the squares.
    pub fn squared_norm(self, values: &[f32]) -> f32 {
        vectorized!(self, simd => squared_norm(simd, values))
    }

    /// Multiplies every value by `factor`. Results too small to matter become 0.
    pub fn scale(self, values: &mut [f32], factor: f32) {
        vectorized!(self, simd => scale(simd, values, factor));
    }

    /// Sets `target` to `keep · target + take · source`.
    pub fn blend(self, target: &mut [f32], keep: f32, source: &[f32], take: f32) {
        vectorized!(self, simd => blend(simd, target, keep, source, take));
    }
}

#[inline(always)]
fn add_rows<S: Simd>(simd: S, matrix: View, factors: Option<View>, sums: &mut [f32]) {
    let rows = matrix.shape.rows;
    for col in (0..matrix.shape.padded_cols()).step_by(Lanes::<S>::LEN) {
        let mut chains = [Lanes::splat(simd, 0.0); CHAINS];
        for first in (0..rows).step_by(CHAINS) {
            for (offset, chain) in chains.iter_mut().enumerate() {
                let row = first + offset;
                if row < rows {
                    let value =
                        Lanes::load(simd, &matrix.data[row * matrix.shape.stride() + col..]);
                    *chain += match factors {
                        Some(by) => {
                            value * Lanes::load(simd, &by.data[row * by.shape.stride() + col..])
                        }
                        None => value,
                    };
                }
            }
        }
        let total = (chains[0] + chains[1]) + (chains[2] + chains[3]);
        (Lanes::load(simd, &sums[col..]) + total).store(&mut sums[col..]);
    }
}

#[inline(always)]
fn squared_norm<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut chains = [Lanes::splat(simd, 0.0); CHAINS];
    for group in values.chunks(CHAINS * Lanes::<S>::LEN) {
        for (chain, values) in chains.iter_mut().zip(group.chunks_exact(Lanes::<S>::LEN)) {
            let value = Lanes::load(simd, values);
            *chain = value.mul_add(value, *chain);
        }
    }
    ((chains[0] + chains[1]) + (chains[2] + chains[3])).sum()
}

#[inline(always)]
fn blend<S: Simd>(simd: S, target: &mut [f32], keep: f32, source: &[f32], take: f32) {
    let source = source.chunks_exact(Lanes::<S>::LEN);
    for (target, source) in target.chunks_exact_mut(Lanes::<S>::LEN).zip(source) {
        Lanes::load(simd, target)
            .mul_add(keep, Lanes::load(simd, source) * take)
            .flushed()
            .store(target);
    }
}

#[inline(always)]
fn scale<S: Simd>(simd: S, values: &mut [f32], factor: f32) {
    for values in values.chunks_exact_mut(Lanes::<S>::LEN) {
        (Lanes::load(simd, values) * factor).flushed().store(values);
    }
}
