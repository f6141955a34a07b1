//! How a guide goes on past the training range of each continuous input.
//!
//! A kernel would carry on whatever slope it had at the edge. So the guide is read at the edge, and
//! adds the slope that it has across the whole range, as far as a straight line describes it there.
//! A bound's map bends a line, so one that is straighter in the target's own units keeps that slope.

use mixden_data::Scaling;
use mixden_dist::TargetMap;
use mixden_kernel::Matrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::guide::cases::{Cases, spread_sample};
use crate::guide::columns::{Extent, MOST_AXES};
use crate::guide::panels::row_mut;
use crate::guide::predictor::{Guide, restore};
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
    pub(super) fn with_kernels(
        guide: &Guide,
        cases: &Cases,
        maps: &[TargetMap],
        rng: &mut Generator,
    ) -> Self {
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
                let values = Vec::from_iter(values[dim..].iter().step_by(dims).copied());
                let latent = Line::through(&places, values.clone());
                let map = maps.get(dim).filter(|map| map.lower.xor(map.upper).is_some());
                let own = map.map(|map| Line::unbent(&places, &values, map, &guide.extents[dim]));
                let straighter = own.filter(|own| own.crookedness() < latent.crookedness());
                let doubt = (latent.slope - latent.clear_slope()).powi(2) + BENDING * latent.left;
                [straighter.unwrap_or(latent).clear_slope(), doubt]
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

/// The slope that some sweeps share, and the variance that it leaves, in the units of its square.
#[derive(Clone, Copy)]
struct Line {
    slope: f32,
    left: f32,
}

impl Line {
    fn through(places: &[f32], mut values: Vec<f32>) -> Self {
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
        Self { slope, left: mean(&|place, value| (value - slope * place).powi(2)) / spread }
    }

    /// The line in the target's own units, as the sweeps' ends that are far from the bound see it.
    fn unbent(places: &[f32], values: &[f32], map: &TargetMap, extent: &Extent) -> Self {
        let own =
            Vec::from_iter(values.iter().map(|&it| map.from_latent(restore(extent, it).into())));
        let gain =
            |sweep: &[f64]| map.ln_jacobian(sweep[0]).min(map.ln_jacobian(sweep[STOPS - 1])).exp();
        let gain = own.chunks(STOPS).map(gain).sum::<f64>() / (own.len() / STOPS) as f64;
        let standardised = |y: &f64| ((y - own[0]) * gain) as f32 / extent.scale;
        Self::through(places, own.iter().map(standardised).collect())
    }

    fn crookedness(self) -> f32 {
        self.left / self.slope.powi(2).max(1e-12)
    }

    /// The slope, shrunk by what it leaves unexplained.
    fn clear_slope(self) -> f32 {
        self.slope / (1.0 + (CLARITY * self.crookedness()).powi(2))
    }
}
