//! A head's frame: the Cholesky factor F by which it whitens several targets.

use std::ops::Range;

use crate::precise::{Lower, dot};

/// A pivot's logarithm is held within this, so that any finite numbers make a frame.
const LN_REACH: f32 = 20.0;

/// The rows of F, each up to the diagonal, where it has the entry's logarithm.
#[derive(Clone, Copy)]
pub(crate) struct PackedFrame<'a> {
    pub values: &'a [f32],
    pub dims: usize,
}

/// Where a row lies in a strictly lower triangle that is stored row by row.
#[inline(always)]
pub(crate) fn strict_row(row: usize) -> Range<usize> {
    let start = row * row.saturating_sub(1) / 2;
    start..start + row
}

impl PackedFrame<'_> {
    pub fn size(dims: usize) -> usize {
        dims * (dims + 1) / 2
    }

    pub fn pack(factor: &Lower) -> Vec<f32> {
        let entries = factor.0.iter().enumerate().flat_map(|(axis, row)| {
            row[..axis].iter().copied().chain([row[axis].ln()]).map(|entry| entry as f32)
        });
        entries.collect()
    }

    /// The entries left of the diagonal.
    #[inline(always)]
    pub fn left(&self, axis: usize) -> &[f32] {
        &self.values[Self::size(axis)..][..axis]
    }

    #[inline(always)]
    pub fn ln_pivot(&self, axis: usize) -> f32 {
        self.values[Self::size(axis) + axis].clamp(-LN_REACH, LN_REACH)
    }

    pub fn ln_determinant(&self) -> f32 {
        (0..self.dims).map(|axis| self.ln_pivot(axis)).sum()
    }

    pub fn unpack(&self) -> Lower {
        Lower::new(self.dims, |row, col| match self.left(row).get(col) {
            Some(&entry) => entry.into(),
            None => f64::from(self.ln_pivot(row)).exp(),
        })
    }
}

impl Lower {
    /// Overwrites `values` with L · `values`.
    pub fn colour(&self, values: &mut [f64]) {
        for (at, row) in self.0.iter().enumerate().rev() {
            values[at] = dot(row, &values[..=at]);
        }
    }

    /// L · (I + U)⁻¹, for the strictly lower triangle U in `couplings`, if there is one.
    pub fn uncoupled(mut self, couplings: &[f32]) -> Self {
        for row in self.0.iter_mut().filter(|_| !couplings.is_empty()) {
            for axis in (1..row.len()).rev() {
                let solved = row[axis];
                let earlier = row.iter_mut().zip(&couplings[strict_row(axis)]);
                earlier.for_each(|(entry, &coupling)| *entry -= solved * f64::from(coupling));
            }
        }
        self
    }

    /// Row-major, with the zeros.
    pub fn square(&self) -> Vec<f64> {
        let padded = |row: &Vec<f64>| [&row[..], &vec![0.0; self.0.len() - row.len()]].concat();
        self.0.iter().flat_map(padded).collect()
    }
}
