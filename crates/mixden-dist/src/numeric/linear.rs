//! Linear algebra for the small matrices of one component.

/// The sum of products, as far as the shorter goes.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The place of entry (i, j) of a lower triangle that is stored row by row.
#[inline(always)]
pub(crate) fn triangle_place(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

/// A vector's length, even where its squares would overflow or vanish.
pub(crate) fn norm(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let squares: f64 = values.clone().map(|value| value * value).sum();
    if squares.is_normal() { squares.sqrt() } else { values.fold(0.0, f64::hypot) }
}

/// Solves a positive definite system, which needs no pivoting, by Gauss–Jordan elimination.
/// The pivots are left on the diagonal of `matrix`.
pub(crate) fn solve(matrix: &mut [f64], mut right: Vec<f64>) -> Vec<f64> {
    let dims = right.len();
    for pivot in 0..dims {
        for row in (0..dims).filter(|&row| row != pivot) {
            let factor = matrix[row * dims + pivot] / matrix[pivot * dims + pivot];
            for column in pivot..dims {
                matrix[row * dims + column] -= factor * matrix[pivot * dims + column];
            }
            right[row] -= factor * right[pivot];
        }
    }
    right.iter().zip(matrix.iter().step_by(dims + 1)).map(|(right, pivot)| right / pivot).collect()
}
