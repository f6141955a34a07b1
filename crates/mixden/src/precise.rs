//! Cholesky factors in f64, for the small systems that f32 can't resolve.

use mixden_kernel::Isa;
use rayon::prelude::*;

/// The lower half of a symmetric matrix, or a lower triangle: row i has i + 1 values.
#[derive(Clone)]
pub(crate) struct Lower(pub Vec<Vec<f64>>);

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    Isa::active().precise_dot(left, right)
}

impl Lower {
    pub fn new(side: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        Self((0..side).map(|row| (0..=row).map(|col| value(row, col)).collect()).collect())
    }

    /// The dot products of the vectors.
    pub fn gram(vectors: &[Vec<f64>]) -> Self {
        let row = |at: usize| vectors[..=at].iter().map(|other| dot(other, &vectors[at])).collect();
        Self((0..vectors.len()).into_par_iter().map(row).collect())
    }

    /// The factor L of this matrix plus `ridge` on the diagonal, with no pivot under `least`.
    pub fn factor(mut self, ridge: f64, least: f64) -> Self {
        for at in 0..self.0.len() {
            let (earlier, row) = self.0.split_at_mut(at);
            let (row, pivot) = row[0].split_at_mut(at);
            forward(earlier, row);
            pivot[0] = (pivot[0] + ridge - dot(row, row)).max(least).sqrt();
        }
        self
    }

    pub fn ln_determinant(&self) -> f64 {
        self.0.iter().enumerate().map(|(at, row)| 2.0 * row[at].ln()).sum()
    }

    /// Overwrites `values` with L⁻¹ · `values`.
    pub fn forward(&self, values: &mut [f64]) {
        forward(&self.0, values);
    }

    /// Overwrites `values` with (LLᵀ)⁻¹ · `values`.
    pub fn solve(&self, values: &mut [f64]) {
        self.forward(values);
        for (at, row) in self.0.iter().enumerate().rev() {
            values[at] /= row[at];
            let solved = values[at];
            values[..at].iter_mut().zip(row).for_each(|(value, factor)| *value -= factor * solved);
        }
    }
}

fn forward(rows: &[Vec<f64>], values: &mut [f64]) {
    for (at, row) in rows.iter().enumerate() {
        values[at] = (values[at] - dot(&row[..at], &values[..at])) / row[at];
    }
}
