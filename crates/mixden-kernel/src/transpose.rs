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
