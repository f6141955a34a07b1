//! The posterior mean with every case for a centre, and each case's value with its cluster left out.
//!
//! With the cases' covariance K, the weights are α = K⁻¹y, and the left-out errors of a cluster c
//! are ((K⁻¹)_cc)⁻¹ α_c. That is a sixth of the work of a ridge on as many centres.

use std::ops::Range;

use mixden_data::Result;
use mixden_kernel::{Buffer, Matrix, SIDE};
use rayon::prelude::*;

use crate::guide::cases::Cases;
use crate::guide::criterion::{CaseBatch, Factored};
use crate::guide::panels::{TILE, Upper};
use crate::guide::posterior::sparse::{Solution, linear_term, panel_runs};
use crate::guide::prior::{CONSTANT_VARIANCE, Prior};
use crate::guide::ridge::Ridge;
use crate::limits;
use crate::precise::Lower;
use crate::progress::Task;

const LEAST_PIVOT: f64 = 1e-9;

/// The centres, and the solution on them. `stays` tells the cases that keep their fitted values.
pub(in crate::guide) fn solve(
    cases: &Cases,
    ridge: &Ridge,
    prior: &Prior,
    stays: impl Fn(usize) -> bool + Sync,
    task: Task,
) -> Result<(Matrix, Solution)> {
    let (count, dims, height) = (cases.count(), cases.dims(), cases.count().next_multiple_of(SIDE));
    // Three triangles: the linear term's covariance, the whole one and its factor.
    limits::GUIDE_MEMORY.check::<f32>(3 * height * height / 2)?;
    let places = (0..height).map(|case| (case < count).then_some(case)).collect();
    let Factored { factor, warped, noises, .. } =
        CaseBatch::new(cases, ridge, places, false).factored(prior, task)?;
    task.advance(0.5);

    let mut weights = Matrix::zeros(count, dims);
    for targets in panel_runs(0..dims) {
        let mut panel = Buffer::zeros(height * SIDE);
        for (case, row) in panel.chunks_mut(SIDE).take(count).enumerate() {
            row[..targets.len()].copy_from_slice(&cases.targets_of(case)[targets.clone()]);
        }
        factor.forward(&mut panel, 0);
        factor.backward(&mut panel);
        for (out, row) in weights.rows_mut().zip(panel.chunks(SIDE)) {
            out[targets.clone()].copy_from_slice(&row[..targets.len()]);
        }
    }
    let weight = |case: usize, dim: usize| f64::from(weights.view().row(case)[dim]);

    let leave_out = |group: Range<usize>| {
        let (precision, mut values) =
            (precision(&factor, group.clone(), task)?, vec![0.0; group.len() * dims]);
        for cluster in cases.clusters_in(group.clone()) {
            let offset = cluster.start - group.start;
            let own = Lower::new(cluster.len(), |row, col| {
                precision.at(offset + col, offset + row).into()
            })
            .factor(0.0, LEAST_PIVOT);
            for dim in 0..dims {
                let mut errors = Vec::from_iter(cluster.clone().map(|case| weight(case, dim)));
                if stays(cluster.start) {
                    errors[0] *= f64::from(noises[cluster.start]);
                } else {
                    own.solve(&mut errors);
                }
                for (case, error) in cluster.clone().zip(errors) {
                    values[(case - group.start) * dims + dim] =
                        cases.targets_of(case)[dim] - error as f32;
                }
            }
        }
        task.advance(0.5 * group.len() as f64 / count as f64);
        Ok(values)
    };
    let left_out = cases
        .groups()
        .into_par_iter()
        .with_max_len(1)
        .map(leave_out)
        .collect::<Result<Vec<_>>>()?
        .concat();

    let features = ridge.features(cases, &cases.rows, count);
    let (slopes, intercepts) = linear_term(ridge, prior, dims, |dim| {
        let sum = |term: &dyn Fn(usize) -> f32| {
            (0..count).map(|case| weight(case, dim) * f64::from(term(case))).sum()
        };
        let linear = (0..ridge.means.len())
            .map(|at| sum(&|case| prior.linear.sqrt() * features.view().row(case)[at]));
        linear.chain([sum(&|_| CONSTANT_VARIANCE.sqrt())]).collect()
    });
    let mut centers = Matrix::zeros(count, warped.shape.cols);
    let size = centers.data.len();
    centers.data.copy_from_slice(&warped.data[..size]);
    Ok((centers, Solution { weights, slopes, intercepts, left_out }))
}

/// The block of K⁻¹ that belongs to a run of cases.
fn precision(factor: &Upper, cases: Range<usize>, task: Task) -> Result<Upper> {
    let root = |run: Range<usize>| {
        task.check_cancelled()?;
        let mut panel = Buffer::zeros(factor.0.len() * TILE);
        run.clone().enumerate().for_each(|(at, case)| panel[case * SIDE + at] = 1.0);
        factor.forward(&mut panel, run.start / SIDE);
        Ok(panel)
    };
    let roots = panel_runs(cases.clone()).map(root).collect::<Result<Vec<_>>>()?;
    Ok(Upper::products(&Vec::from_iter(roots.iter().map(|it| &it[cases.start / SIDE * TILE..]))))
}
