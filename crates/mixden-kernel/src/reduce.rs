//! Sums over buffers and over the rows of a matrix. Buffers hold whole vectors.

use fearless_simd::Simd;

use crate::lanes::{Lanes, Vectors};
use crate::{isa::Isa, matrix::View, vectorized};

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

    /// Adds the total of each row of `matrix` to one of `sums`.
    pub fn add_row_totals(self, matrix: View, sums: &mut [f32]) {
        vectorized!(self, simd => add_row_totals(simd, matrix, sums));
    }

    /// The sum of the squares.
    pub fn squared_norm(self, values: &[f32]) -> f32 {
        vectorized!(self, simd => squared_norm(simd, values))
    }

    /// Multiplies every value by `factor`.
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
    let (cols, mut col) = (matrix.shape.padded_cols(), 0);
    while col < cols {
        col += match (cols - col) / Lanes::<S>::LEN {
            1 => add_columns::<S, 1>(simd, matrix, factors, col, sums),
            2 | 3 => add_columns::<S, 2>(simd, matrix, factors, col, sums),
            _ => add_columns::<S, CHAINS>(simd, matrix, factors, col, sums),
        };
    }
}

/// Returns the columns done.
#[inline(always)]
fn add_columns<S: Simd, const N: usize>(
    simd: S,
    matrix: View,
    factors: Option<View>,
    col: usize,
    sums: &mut [f32],
) -> usize {
    let mut total = Vectors::<S, N>::splat(simd, 0.0);
    let rows = matrix.data.chunks_exact(matrix.shape.stride());
    match factors {
        None => {
            // Odd and even rows are summed apart, or each addition would wait on the last.
            let (stride, mut other) = (matrix.shape.stride(), total);
            let pairs = matrix.data.chunks_exact(2 * stride);
            for row in pairs.remainder().chunks_exact(stride) {
                total += Vectors::load(simd, &row[col..]);
            }
            for pair in pairs {
                total += Vectors::load(simd, &pair[col..]);
                other += Vectors::load(simd, &pair[stride + col..]);
            }
            total += other;
        }
        Some(by) => {
            for (row, by) in rows.zip(by.data.chunks_exact(by.shape.stride())) {
                total += Vectors::<S, N>::load(simd, &row[col..]) * Vectors::load(simd, &by[col..]);
            }
        }
    }
    (total + Vectors::load(simd, &sums[col..])).store(&mut sums[col..]);
    Vectors::<S, N>::LEN
}

#[inline(always)]
fn add_row_totals<S: Simd>(simd: S, matrix: View, sums: &mut [f32]) {
    for (row, sum) in matrix.data.chunks_exact(matrix.shape.stride()).zip(sums) {
        let vectors = row[..matrix.shape.cols].chunks_exact(Lanes::<S>::LEN);
        let (mut total, rest) = (Lanes::splat(simd, 0.0), vectors.remainder());
        for values in vectors {
            total += Lanes::load(simd, values);
        }
        *sum += total.sum() + rest.iter().sum::<f32>();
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
