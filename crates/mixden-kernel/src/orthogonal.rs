//! Orthonormal rows, by modified Gram–Schmidt.

use crate::{Isa, Lanes, Simd, ViewMut, vectorized};

impl Isa {
    /// Makes each row a unit vector, orthogonal to the rows above it. The padding must be zero.
    pub fn orthonormalise(self, matrix: ViewMut) {
        vectorized!(self, simd => orthonormalise(simd, matrix));
    }
}

#[inline(always)]
fn orthonormalise<S: Simd>(simd: S, matrix: ViewMut) {
    let (lanes, stride, cols) = (Lanes::<S>::LEN, matrix.shape.stride(), matrix.shape.padded_cols());
    let mut rest = matrix.data;
    while let Some((row, below)) = rest.split_at_mut_checked(stride) {
        let row = &mut row[..cols];
        let factor = 1.0 / dot(simd, row, row).sqrt().max(1e-18);
        for values in row.chunks_exact_mut(lanes) {
            (Lanes::load(simd, values) * factor).flushed().store(values);
        }
        // The rows below don't depend on each other, so their sums overlap in the pipeline.
        for other in below.chunks_exact_mut(stride) {
            let along = -dot(simd, row, other);
            for (values, unit) in other.chunks_exact_mut(lanes).zip(row.chunks_exact(lanes)) {
                Lanes::load(simd, unit).mul_add(along, Lanes::load(simd, values)).store(values);
            }
        }
        rest = below;
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, first: &[f32], second: &[f32]) -> f32 {
    let mut sum = Lanes::splat(simd, 0.0);
    for (first, second) in first.chunks_exact(Lanes::<S>::LEN).zip(second.chunks_exact(Lanes::<S>::LEN)) {
        sum = Lanes::load(simd, first).mul_add(Lanes::load(simd, second), sum);
    }
    sum.sum()
}
