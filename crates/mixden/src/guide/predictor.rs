//! A fitted guide: its mean for any row, and its doubt past the training range.

use mixden_data::{InputLayout, Inputs};
use mixden_kernel::{Buffer, Finish, Isa, Left, Matrix, SIDE};
use serde::{Deserialize, Serialize};

use crate::guide::columns::{Columns, Extent, MOST_AXES};
use crate::guide::panels::{band, times, view};
use crate::guide::prior::{KINDS, Kernels, PlacedPanels, as_panels};
use crate::guide::trend::Trends;

/// A value stays within this many widths of the training targets' range from that range.
const TARGET_REACH: f32 = 1.0;
/// A trend goes on for this many widths of its input's training range, and then levels off.
const TREND_REACH: f32 = 1.0;
/// Distances stop here, so that their squares stay finite.
const FARTHEST: f32 = 1e6;

/// The kernels' part of a guide.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expansion {
    pub kernels: Kernels,
    /// Centres × axes, warped.
    pub centers: Matrix,
    /// Centres × targets, and then zeros up to a whole panel.
    pub weights: Matrix,
    panels: PlacedPanels,
}

impl Expansion {
    pub fn new(kernels: Kernels, centers: Matrix, weights: &Matrix) -> Self {
        let padded = |matrix: &Matrix| {
            let mut padded =
                Matrix::zeros(matrix.shape.rows.next_multiple_of(SIDE), matrix.shape.cols);
            padded.data[..matrix.data.len()].copy_from_slice(&matrix.data);
            padded
        };
        let panels = as_panels(&kernels.place(padded(&centers).view()));
        Self { kernels, centers, weights: padded(weights), panels }
    }
}

/// A model of the latent targets' mean. Its coefficients are for standardised targets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Guide {
    pub columns: Columns,
    /// Of each latent target.
    pub extents: Vec<Extent>,
    pub intercepts: Vec<f32>,
    /// Columns × targets.
    pub slopes: Matrix,
    pub trends: Trends,
    /// `None` if the guide is linear.
    pub expansion: Option<Expansion>,
}

/// The latent value of a standardised one.
pub(super) fn restore(extent: &Extent, value: f32) -> f32 {
    extent.limit(extent.center + extent.scale * value, TARGET_REACH)
}

impl Guide {
    pub fn dims(&self) -> usize {
        self.extents.len()
    }

    /// Whether it reads inputs of this layout, and predicts so many targets.
    pub fn suits(&self, layout: &InputLayout, dims: usize) -> bool {
        let Columns { extents, numeric, codes, .. } = &self.columns;
        (extents.len(), *numeric, codes.len(), self.dims())
            == (layout.continuous, layout.numeric, layout.levels.len(), dims)
    }

    /// Writes rows × targets, on this thread. A row's value doesn't depend on the others.
    pub fn predict(&self, inputs: &Inputs, rows: &[u32], out: &mut [f32]) {
        self.standardised(inputs, rows, out);
        for (&row, out) in rows.iter().zip(out.chunks_mut(self.dims())) {
            for (slot, past, width) in self.outside(inputs, row) {
                let past = past.clamp(-TREND_REACH * width, TREND_REACH * width);
                out.iter_mut()
                    .zip(self.trends.slopes.view().row(slot))
                    .for_each(|(out, slope)| *out += slope * past);
            }
            out.iter_mut()
                .zip(&self.extents)
                .for_each(|(out, extent)| *out = restore(extent, *out));
        }
    }

    /// The standardised values at the nearest inputs within the training range.
    pub(super) fn standardised(&self, inputs: &Inputs, rows: &[u32], out: &mut [f32]) {
        let (isa, dims) = (Isa::active(), self.dims());
        let mut covariances = Buffer::zeros(rows.len().min(SIDE) * SIDE);
        for (rows, out) in rows.chunks(SIDE).zip(out.chunks_mut(SIDE * dims)) {
            let count = rows.len();
            let mut sums =
                times(Left::Plain(self.columns.linear(inputs, rows, count).view()), &self.slopes);
            if let Some(Expansion { kernels, weights, panels, .. }) = &self.expansion {
                let points =
                    kernels.place(kernels.warp(self.columns.on_axes(inputs, rows, count)).view());
                let covariances = &mut covariances[..count * SIDE];
                for (index, panel) in panels.iter().enumerate() {
                    covariances.fill(0.0);
                    kernels.add(&points, panel, covariances);
                    isa.product(
                        Left::Plain(view(covariances)),
                        band(weights, index),
                        sums.view_mut(),
                        Finish::Add,
                    );
                }
            }
            for (out, sums) in out.chunks_mut(dims).zip(sums.rows_mut()) {
                (0..dims).for_each(|dim| out[dim] = sums[dim] + self.intercepts[dim]);
            }
        }
    }

    /// Each continuous slot that lies outside its range, how far, and the range's width, standardised.
    fn outside(&self, inputs: &Inputs, row: u32) -> impl Iterator<Item = (usize, f32, f32)> {
        self.columns.extents.iter().enumerate().filter_map(move |(slot, extent)| {
            let value = self.columns.unsquashed(inputs, row, slot);
            let past =
                ((value - extent.limit(value, 0.0)) / extent.scale).clamp(-FARTHEST, FARTHEST);
            (past != 0.0).then(|| (slot, past, (extent.most - extent.least) / extent.scale))
        })
    }

    /// Writes rows × targets of extra latent variance, which is 0 inside the training range.
    ///
    /// Outside, it is what the kernels forget over that distance, plus the trends' own error, plus
    /// the square of any trend that is held back. It is at most the targets' squared range.
    pub fn doubt(&self, inputs: &Inputs, rows: &[u32], out: &mut [f32]) {
        let kernels = self.expansion.as_ref().map(|expansion| &expansion.kernels);
        for (&row, out) in rows.iter().zip(out.chunks_mut(self.dims())) {
            out.fill(0.0);
            let mut squares = [0.0; 2];
            for (slot, past, width) in self.outside(inputs, row) {
                let held = (past.abs() - TREND_REACH * width).max(0.0);
                let trends = self
                    .trends
                    .slopes
                    .view()
                    .row(slot)
                    .iter()
                    .zip(self.trends.variances.view().row(slot));
                for (out, (slope, variance)) in out.iter_mut().zip(trends) {
                    *out += variance * past * past + (slope * held).powi(2);
                }
                if let Some(Kernels { warps, maps, .. }) = kernels {
                    let (axis, heights) = (slot % MOST_AXES, &warps[slot % MOST_AXES].heights);
                    let rise = (heights[heights.len() - 1] - heights[0]) * past / width.max(1.0);
                    for (square, map) in squares.iter_mut().zip(maps) {
                        *square +=
                            map.view().row(axis).iter().map(|it| (it * rise).powi(2)).sum::<f32>();
                    }
                }
            }
            let terms = kernels.iter().flat_map(|it| it.amplitudes).zip(KINDS).zip(squares);
            let forgotten =
                terms.filter(|(_, square)| *square > 0.0).map(|((amplitude, kind), square)| {
                    2.0 * amplitude * (1.0 - kind.at(square.sqrt().min(FARTHEST))).max(0.0)
                });
            // Two unrelated standardised values differ by no more than this.
            let forgotten = forgotten.sum::<f32>().min(2.0);
            for (out, extent) in out.iter_mut().zip(&self.extents) {
                *out = ((*out + forgotten) * extent.scale.powi(2))
                    .min((extent.most - extent.least).powi(2));
            }
        }
    }
}
