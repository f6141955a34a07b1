//! The integral of the square of a mixture of normals in several targets, in closed form.

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::mixture::component::Component;
use crate::numeric::lanes::{LANES, exp};
use crate::numeric::linear::triangle_place;
use crate::numeric::special::LN_SQRT_2PI;
use crate::watch::checkpoint;

/// Each pair of components adds the density of their difference at 0. One of each pair is taken
/// eight at a time.
pub(crate) fn normal_overlap(parts: &[Component]) -> f64 {
    let (dims, is_diagonal) = (parts[0].loc.len(), parts[0].is_diagonal());
    let columns = |i: usize| if is_diagonal { i..i + 1 } else { 0..i + 1 };
    let covariance = |part: &Component| {
        Vec::from_iter((0..dims).flat_map(|i| columns(i).map(move |j| part.scale_product(i, j))))
    };
    let covariances = Vec::from_iter(parts.iter().inspect(|_| checkpoint()).map(covariance));
    vectorized!(Isa::active(), simd => {
        let (zero, size) = (f64x8::splat(simd, 0.0), covariances[0].len());
        let (mut total, mut factor, mut whitened) = (zero, vec![zero; size], vec![zero; dims]);
        for first in (0..parts.len()).step_by(LANES) {
            checkpoint();
            let index = |lane: usize| (first + lane).min(parts.len() - 1);
            let gather = |of: &dyn Fn(usize) -> f64| f64x8::from_fn(simd, |lane| of(index(lane)));
            let locs = Vec::from_iter((0..dims).map(|i| gather(&|at| parts[at].loc[i])));
            let own = Vec::from_iter((0..size).map(|entry| gather(&|at| covariances[at][entry])));
            let (weights, numbers) = (gather(&|at| parts[at].weight), f64x8::from_fn(simd, |lane| (first + lane) as f64));
            for (number, (other, covariance)) in parts.iter().zip(&covariances).enumerate().skip(first) {
                let number = number as f64;
                let repeats = numbers.simd_lt(number).select(zero + 2.0, numbers.simd_eq(number).select(zero + 1.0, zero));
                let (mut height, mut squares) = (weights * repeats * other.weight, zero);
                // The Cholesky factor of the sum, row by row, with its diagonal inverted.
                for i in 0..dims {
                    let start = if is_diagonal { i } else { triangle_place(i, 0) };
                    let (above, row) = factor.split_at_mut(start);
                    let (count, mut gap) = (columns(i).len() - 1, locs[i] - other.loc[i]);
                    let mut rest = own[start + count] + covariance[start + count];
                    for j in 0..count {
                        let above = &above[triangle_place(j, 0)..][..=j];
                        let mut entry = own[start + j] + covariance[start + j];
                        for (a, b) in row[..j].iter().zip(above) {
                            entry = (-*a).mul_add(*b, entry);
                        }
                        row[j] = entry * above[j];
                        (rest, gap) = ((-row[j]).mul_add(row[j], rest), (-row[j]).mul_add(whitened[j], gap));
                    }
                    row[count] = rest.sqrt().recip();
                    whitened[i] = gap * row[count];
                    (height, squares) = (height * row[count], whitened[i].mul_add(whitened[i], squares));
                }
                total = exp(squares.mul_add(-0.5, -LN_SQRT_2PI * dims as f64)).mul_add(height, total);
            }
        }
        total.reduce_sum()
    })
}
