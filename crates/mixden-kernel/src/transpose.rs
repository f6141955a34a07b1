//! Transposition, a square of vectors at a time.

use fearless_simd::prelude::*;

use crate::{Isa, Lanes, MAX_LANES, View, ViewMut, vectorized};

/// Transposes a square with a vector's width on each side, between rows the given strides apart.
#[inline(always)]
pub fn transpose_lanes<S: Simd>(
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
    let mut square = [Lanes::splat(simd, 0.0).0; MAX_LANES];
    for (index, row) in square.iter_mut().enumerate().take(side) {
        *row = Lanes::load(simd, &from[index * from_stride..]).0;
    }
    // Each perfect shuffle rotates an element's row and column bits by one place.
    for _ in 0..side.ilog2() {
        let before = square;
        for pair in 0..side / 2 {
            (square[2 * pair], square[2 * pair + 1]) =
                before[pair].interleave(before[pair + side / 2]);
        }
    }
    for (index, row) in square.into_iter().enumerate().take(side) {
        Lanes::<S>(row).store(&mut to[index * to_stride..]);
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
    pub fn transpose(self, from: View, to: ViewMut) {
        assert_eq!((from.shape.rows, from.shape.cols), (to.shape.cols, to.shape.rows));
        vectorized!(self, simd => transpose(simd, from, to));
    }
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, from: View, to: ViewMut) {
    let side = Lanes::<S>::LEN;
    let (from_stride, to_stride) = (from.shape.stride(), to.shape.stride());
    for row in (0..from.shape.rows).step_by(side) {
        for col in (0..from.shape.cols).step_by(side) {
            let source = &from.data[row * from_stride + col..];
            let target = &mut to.data[col * to_stride + row..];
            let (rows, cols) = (side.min(from.shape.rows - row), side.min(from.shape.cols - col));
            if (rows, cols) == (side, side) {
                transpose_lanes(simd, source, from_stride, target, to_stride);
                continue;
            }
            let mut squares = [[0.0; MAX_LANES * MAX_LANES]; 2];
            let [before, after] = &mut squares;
            for index in 0..rows {
                Lanes::load(simd, &source[index * from_stride..])
                    .store(&mut before[index * side..]);
            }
            transpose_lanes(simd, before, side, after, side);
            for index in 0..cols {
                Lanes::load(simd, &after[index * side..]).store(&mut target[index * to_stride..]);
            }
        }
    }
}
