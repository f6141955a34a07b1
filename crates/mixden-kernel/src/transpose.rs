//! Transposition, a square of vectors at a time.

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, Vectors};
use crate::matrix::{MAX_LANES, View, ViewMut};
use crate::{isa::Isa, vectorized};

/// Transposes a square with a vector's width on each side, between rows the given strides apart.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "iterators would take the square out of registers")]
fn transpose_lanes<S: Simd>(
    simd: S,
    from: &[f32],
    from_stride: usize,
    to: &mut [f32],
    to_stride: usize,
) {
    let side = Lanes::<S>::LEN;
    #[cfg(target_arch = "x86_64")]
    if let (8, Some(avx2)) = (side, simd.level().as_avx2()) {
        return transpose_eight(avx2, from, from_stride, to, to_stride);
    }
    let mut square = [Lanes::splat(simd, 0.0).0[0]; MAX_LANES];
    for index in 0..side {
        square[index] = Lanes::load(simd, &from[index * from_stride..]).0[0];
    }
    // Each perfect shuffle rotates an element's row and column bits by one place.
    for _ in 0..side.ilog2() {
        let before = square;
        for pair in 0..side / 2 {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].interleave(before[pair + side / 2]);
        }
    }
    for index in 0..side {
        Vectors::<S, 1>([square[index]]).store(&mut to[index * to_stride..]);
    }
}

/// AVX2's shuffles between the halves of a vector are slow, so the loads make those moves.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code, reason = "the portable vectors can't load two halves from two places")]
fn transpose_eight(
    _: fearless_simd::Avx2,
    from: &[f32],
    from_stride: usize,
    to: &mut [f32],
    to_stride: usize,
) {
    use std::arch::x86_64::{
        _mm256_loadu2_m128, _mm256_setzero_ps, _mm256_shuffle_ps, _mm256_storeu_ps,
        _mm256_unpackhi_ps, _mm256_unpacklo_ps,
    };
    let end = |stride: usize| stride.saturating_mul(7).saturating_add(8);
    let (from, to) = (from[..end(from_stride)].as_ptr(), to[..end(to_stride)].as_mut_ptr());
    for half in [0, 4] {
        // SAFETY: the token proves AVX2, and both squares were found to lie within their slices.
        unsafe {
            let mut rows = [_mm256_setzero_ps(); 4];
            for (index, row) in rows.iter_mut().enumerate() {
                let upper = from.add(index * from_stride + half);
                *row = _mm256_loadu2_m128(upper.add(4 * from_stride), upper);
            }
            let [a, b, c, d] = rows;
            let pairs = [
                (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d)),
                (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)),
            ];
            for (index, (first, second)) in pairs.into_iter().enumerate() {
                let to = to.add((half + 2 * index) * to_stride);
                _mm256_storeu_ps(to, _mm256_shuffle_ps::<0x44>(first, second));
                _mm256_storeu_ps(to.add(to_stride), _mm256_shuffle_ps::<0xEE>(first, second));
            }
        }
    }
}

impl Isa {
    /// Writes the transpose of `from` into `to`.
    pub fn transpose(self, from: View, mut to: ViewMut) {
        assert_eq!((from.shape.rows, from.shape.cols), (to.shape.cols, to.shape.rows));
        vectorized!(self, simd => whole_squares(simd, from, &mut to));
        vectorized!(self, simd => edges(simd, from, &mut to));
    }

    /// Within the top left `side` rows and columns, copies the squares above the diagonal to below it.
    pub(crate) fn mirror(self, matrix: ViewMut, side: usize) {
        vectorized!(self, simd => mirror(simd, matrix, side));
    }
}

#[inline(always)]
fn mirror<S: Simd>(simd: S, matrix: ViewMut, side: usize) {
    let (lanes, stride) = (Lanes::<S>::LEN, matrix.shape.stride());
    for row in (0..side).step_by(lanes) {
        let (above, below) = matrix.data.split_at_mut(row * stride);
        for col in (0..row).step_by(lanes) {
            transpose_lanes(simd, &above[col * stride + row..], stride, &mut below[col..], stride);
        }
    }
}

#[inline(always)]
fn whole_squares<S: Simd>(simd: S, from: View, to: &mut ViewMut) {
    let side = Lanes::<S>::LEN;
    let (from_stride, to_stride) = (from.shape.stride(), to.shape.stride());
    for col in (0..from.shape.cols / side).map(|square| square * side) {
        for row in (0..from.shape.rows / side).map(|square| square * side) {
            let source = &from.data[row * from_stride + col..];
            transpose_lanes(
                simd,
                source,
                from_stride,
                &mut to.data[col * to_stride + row..],
                to_stride,
            );
        }
    }
}

/// The squares that the last rows or columns don't fill.
#[inline(always)]
fn edges<S: Simd>(simd: S, from: View, to: &mut ViewMut) {
    let side = Lanes::<S>::LEN;
    let (from_stride, to_stride) = (from.shape.stride(), to.shape.stride());
    let (mut before, mut after) = ([0.0; MAX_LANES * MAX_LANES], [0.0; MAX_LANES * MAX_LANES]);
    for row in (0..from.shape.rows).step_by(side) {
        let rows = side.min(from.shape.rows - row);
        let done = if rows == side { from.shape.cols / side * side } else { 0 };
        before[rows * side..side * side].fill(0.0);
        for col in (done..from.shape.cols).step_by(side) {
            for index in 0..rows {
                Lanes::load(simd, &from.data[(row + index) * from_stride + col..])
                    .store(&mut before[index * side..]);
            }
            transpose_lanes(simd, &before, side, &mut after, side);
            for index in 0..side.min(from.shape.cols - col) {
                Lanes::load(simd, &after[index * side..])
                    .store(&mut to.data[(col + index) * to_stride + row..]);
            }
        }
    }
}
