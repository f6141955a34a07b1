//! Cholesky factors and triangular solves within one square tile, and a dot product in f64.

use fearless_simd::Simd;

use crate::lanes::{Lanes, Vectors};
use crate::{isa::Isa, vectorized};

/// The side of a tile, whose rows lie one after another with no padding.
pub const SIDE: usize = 64;

impl Isa {
    /// Turns the upper half of a symmetric tile A into the upper triangle R with RᵀR = A.
    /// Returns false if rounding or A itself gives a pivot that isn't positive.
    pub fn factor_tile(self, tile: &mut [f32]) -> bool {
        vectorized!(self, simd => factor(simd, tile))
    }

    /// Overwrites `tile` with R⁻ᵀ · `tile`.
    pub fn solve_forward(self, factor: &[f32], tile: &mut [f32]) {
        vectorized!(self, simd => for row in 0..SIDE {
            eliminate(simd, tile, row, 0..row, &factor[row..], SIDE, 1.0 / factor[row * (SIDE + 1)]);
        });
    }

    /// Overwrites `tile` with R⁻¹ · `tile`.
    pub fn solve_backward(self, factor: &[f32], tile: &mut [f32]) {
        vectorized!(self, simd => for row in (0..SIDE).rev() {
            let factors = &factor[row * SIDE..];
            eliminate(simd, tile, row, row + 1..SIDE, factors, 1, 1.0 / factors[row]);
        });
    }

    /// The sum of the products of two slices of one length.
    pub fn precise_dot(self, left: &[f64], right: &[f64]) -> f64 {
        vectorized!(self, _simd => precise_dot(left, right))
    }
}

#[inline(always)]
fn factor<S: Simd>(simd: S, tile: &mut [f32]) -> bool {
    for row in 0..SIDE {
        let (mut above, mut pivot) = ([0.0; SIDE], tile[row * (SIDE + 1)]);
        for other in 0..row {
            above[other] = tile[other * SIDE + row];
            pivot -= above[other] * above[other];
        }
        if !(pivot > 0.0 && pivot.is_finite()) {
            return false;
        }
        eliminate(simd, tile, row, 0..row, &above, 1, pivot.sqrt().recip());
        tile[row * SIDE..][..row].fill(0.0);
        tile[row * (SIDE + 1)] = pivot.sqrt();
    }
    true
}

/// Takes multiples of the rows `others` from `row`, and scales what is left.
#[inline(always)]
fn eliminate<S: Simd>(
    simd: S,
    tile: &mut [f32],
    row: usize,
    others: std::ops::Range<usize>,
    factors: &[f32],
    step: usize,
    scale: f32,
) {
    for col in (0..SIDE).step_by(4 * Lanes::<S>::LEN) {
        let mut taken = Vectors::<S, 4>::splat(simd, 0.0);
        for other in others.clone() {
            let values = Vectors::<S, 4>::load(simd, &tile[other * SIDE + col..]);
            taken = values.mul_add(factors[other * step], taken);
        }
        let own = &mut tile[row * SIDE + col..];
        ((Vectors::load(simd, own) - taken) * scale).flushed().store(own);
    }
}

#[inline(always)]
fn precise_dot(left: &[f64], right: &[f64]) -> f64 {
    const PARTS: usize = 16;
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<PARTS>(), right.as_chunks::<PARTS>());
    let mut parts = [0.0; PARTS];
    for (left, right) in left.iter().zip(right) {
        for part in 0..PARTS {
            parts[part] += left[part] * right[part];
        }
    }
    parts.iter().sum::<f64>() + left_rest.iter().zip(right_rest).map(|(a, b)| a * b).sum::<f64>()
}
