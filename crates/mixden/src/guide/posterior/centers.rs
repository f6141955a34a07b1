//! The kernels' centres: training rows, or blends of three that are none of them.

use std::collections::HashSet;

use mixden_kernel::{Isa, Matrix, SIDE};
use rand::RngExt;
use rayon::prelude::*;

use crate::fingerprint::fingerprint;
use crate::guide::cases::{Cases, spread_sample};
use crate::guide::panels::row_mut;
use crate::guide::prior::{Kernels, as_panels};
use crate::seed::Generator;

/// The cases searched for neighbours, for each centre.
const POOL: usize = 8;
/// A centre blends a case with two of this many of its nearest.
const NEIGHBOURS: usize = 3;
/// About the share of each of the two. Looser blends fit sharp detail less well.
const NEIGHBOUR_SHARE: f32 = 0.15;

/// Up to `count` warped points, or none if there are too few distinct cases to blend.
pub(in crate::guide) fn centers(
    cases: &Cases,
    kernels: &Kernels,
    count: usize,
    is_exact: bool,
    rng: &mut Generator,
) -> Matrix {
    let rows = cases.rows_of(&spread_sample(cases.count(), POOL * count, rng));
    let all = kernels.warp(cases.columns.on_axes(cases.inputs, &rows, rows.len()));
    let mut seen = HashSet::new();
    let distinct = (0..rows.len()).map(|at| all.view().row(at));
    let pool = Vec::from_iter(distinct.filter(|point| seen.insert(fingerprint(point, &[]))));
    let gather = |picked: &[usize], height: usize| {
        let mut points = Matrix::zeros(height, all.shape.cols);
        picked
            .iter()
            .enumerate()
            .for_each(|(at, &from)| row_mut(&mut points, at).copy_from_slice(pool[from]));
        points
    };
    let anchors = spread_sample(pool.len(), count, rng);
    if is_exact {
        return gather(&anchors, anchors.len());
    }
    if pool.len() < 3 {
        return Matrix::zeros(0, 0);
    }

    let everyone = kernels.place(gather(&Vec::from_iter(0..pool.len()), pool.len()).view());
    let panels =
        as_panels(&kernels.place(gather(&anchors, anchors.len().next_multiple_of(SIDE)).view()));
    let nearest =
        panels.par_iter().zip(anchors.par_chunks(SIDE)).flat_map_iter(|(panel, anchors)| {
            let mut squares = vec![0.0; pool.len() * SIDE];
            for (points, panel) in everyone.iter().zip(panel) {
                Isa::active().add_squared_distances(points.view(), panel, &mut squares);
            }
            let mut nearest = vec![[(f32::INFINITY, 0); NEIGHBOURS]; anchors.len()];
            for (other, squares) in squares.chunks(SIDE).enumerate() {
                for ((nearest, &square), &anchor) in nearest.iter_mut().zip(squares).zip(anchors) {
                    if square < nearest[NEIGHBOURS - 1].0 && other != anchor {
                        nearest[NEIGHBOURS - 1] = (square, other);
                        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
                    }
                }
            }
            nearest
        });
    let nearest: Vec<_> = nearest.collect();

    let known = NEIGHBOURS.min(pool.len() - 1);
    let mut centers = Matrix::zeros(count.min(NEIGHBOURS * pool.len()), all.shape.cols);
    for (center, (&anchor, nearest)) in centers.rows_mut().zip(anchors.iter().zip(&nearest).cycle())
    {
        let first = rng.random_range(0..known);
        let second = (first + rng.random_range(1..known)) % known;
        // Even shares of evenly spaced rows would give the middle one.
        let shares = [first, second]
            .map(|at| (NEIGHBOUR_SHARE * rng.random_range(0.75..1.25), pool[nearest[at].1]));
        for (axis, (out, own)) in center.iter_mut().zip(pool[anchor]).enumerate() {
            *out =
                own + shares.iter().map(|(share, other)| share * (other[axis] - own)).sum::<f32>();
        }
    }
    centers
}
