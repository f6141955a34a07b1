//! How a guide goes on past the training range of each continuous input.
//!
//! A kernel would carry on whatever slope it had at the edge. So the guide is read at the edge, and
//! adds the slope that it has across the whole range, as far as a straight line describes it there.

use mixden_data::Scaling;
use mixden_kernel::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::guide::cases::{Cases, spread_sample};
use crate::guide::columns::MOST_AXES;
use crate::guide::panels::row_mut;
use crate::guide::predictor::Guide;
use crate::seed::Generator;

/// An input is swept over its range in this many steps, in each of so many cases.
const STOPS: usize = 12;
const SWEEPS: usize = 8;
/// A slope is halved if the line has this many times the variance that it leaves.
const CLARITY: f32 = 2.0;
/// The variance of the slope outside, over the variance that the line leaves inside.
const BENDING: f32 = 4.0;

/// Continuous inputs × targets, with both standardised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trends {
    pub slopes: Matrix,
    /// Of the slopes.
    pub variances: Matrix,
}

impl Trends {
    /// Those of the linear term alone, each with this variance.
    pub(super) fn linear(slopes: &Matrix, continuous: usize, variance: f32) -> Self {
        let mut trends = Self {
            slopes: Matrix::zeros(continuous, slopes.shape.cols),
            variances: Matrix::zeros(continuous, slopes.shape.cols),
        };
        for slot in 0..continuous {
            row_mut(&mut trends.slopes, slot).copy_from_slice(slopes.view().row(slot));
            row_mut(&mut trends.variances, slot).fill(variance);
        }
        trends
    }

    /// Those of a guide that has its linear term's so far.
    pub(super) fn with_kernels(guide: &Guide, cases: &Cases, rng: &mut Generator) -> Self {
        let (columns, dims) = (&guide.columns, guide.dims());
        let picked = cases.rows_of(&spread_sample(cases.count(), SWEEPS, rng));
        let repeated = Vec::from_iter(picked.iter().flat_map(|&row| [row as usize; STOPS]));
        let rows = Vec::from_iter(0..repeated.len() as u32);
        let sweep = |slot: usize| {
            let (extent, mut inputs) = (columns.extents[slot], cases.inputs.select(&repeated));
            let offset = |at: usize| {
                (extent.most - extent.least) * ((at % STOPS) as f32 / (STOPS - 1) as f32 - 0.5)
            };
            for (at, row) in inputs.numeric.chunks_mut(columns.numeric).enumerate() {
                let value = 0.5 * (extent.least + extent.most) + offset(at);
                row[slot] =
                    if columns.squashed[slot] { Scaling::squash(value.into()) } else { value };
            }
            let mut values = vec![0.0; rows.len() * dims];
            guide.standardised(&inputs, &rows, &mut values);
            let places = Vec::from_iter((0..rows.len()).map(|at| offset(at) / extent.scale));
            Vec::from_iter((0..dims).map(|dim| {
                clear_slope(&places, values[dim..].iter().step_by(dims).copied().collect())
            }))
        };
        let lines: Vec<_> =
            (0..columns.extents.len().min(MOST_AXES)).into_par_iter().map(sweep).collect();
        let mut trends = guide.trends.clone();
        for (slot, lines) in lines.iter().enumerate() {
            for (dim, [slope, variance]) in lines.iter().enumerate() {
                row_mut(&mut trends.slopes, slot)[dim] = *slope;
                row_mut(&mut trends.variances, slot)[dim] += variance;
            }
        }
        trends
    }
}

/// The slope that the sweeps share, shrunk by what it leaves unexplained, and its variance.
fn clear_slope(places: &[f32], mut values: Vec<f32>) -> [f32; 2] {
    for sweep in values.chunks_mut(STOPS) {
        let mean = sweep.iter().sum::<f32>() / STOPS as f32;
        sweep.iter_mut().for_each(|value| *value -= mean);
    }
    let mean = |term: &dyn Fn(f32, f32) -> f32| {
        places.iter().zip(&values).map(|(&place, &value)| term(place, value)).sum::<f32>()
            / places.len() as f32
    };
    let spread = mean(&|place, _| place * place).max(1e-12);
    let slope = mean(&|place, value| place * value) / spread;
    let left = mean(&|place, value| (value - slope * place).powi(2)) / spread;
    let kept = slope / (1.0 + (CLARITY * left / slope.powi(2).max(1e-12)).powi(2));
    [kept, (slope - kept).powi(2) + BENDING * left]
}
