//! A fitted guide: its mean for any row, and its doubt past the training range.

use mixden_data::{InputLayout, Inputs};
use mixden_kernel::{Buffer, Finish, Isa, Left, Matrix, SIDE};

use crate::guide::columns::{Columns, Extent, MOST_AXES};
use crate::guide::panels::{band, view};
use crate::guide::prior::{KINDS, Kernels, PlacedPanels, as_panels};

/// A value stays within this many widths of the training targets' range from that range.
const TARGET_REACH: f32 = 1.0;

/// The kernels' part of a guide.
#[derive(Clone, Debug)]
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
            let mut padded = Matrix::zeros(matrix.shape.rows.next_multiple_of(SIDE), matrix.shape.cols);
            padded.data[..matrix.data.len()].copy_from_slice(&matrix.data);
            padded
        };
        let panels = as_panels(&kernels.place(padded(&centers).view()));
        Self { kernels, centers, weights: padded(weights), panels }
    }
}

/// A model of the latent targets' mean. Its coefficients are for standardised targets.
#[derive(Clone, Debug)]
pub(crate) struct Guide {
    pub columns: Columns,
    /// Of each latent target.
    pub extents: Vec<Extent>,
    pub intercepts: Vec<f32>,
    /// Columns × targets.
    pub slopes: Matrix,
    /// About the variance of a slope's estimate.
    pub slope_variance: f32,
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
        (extents.len(), *numeric, codes.len(), self.dims()) == (layout.continuous, layout.numeric, layout.levels.len(), dims)
    }

    /// Writes rows × targets, on this thread. A row's value doesn't depend on the others.
    pub fn predict(&self, inputs: &Inputs, rows: &[u32], out: &mut [f32]) {
        let (isa, dims) = (Isa::active(), self.dims());
        let mut covariances = Buffer::zeros(rows.len().min(SIDE) * SIDE);
        for (rows, out) in rows.chunks(SIDE).zip(out.chunks_mut(SIDE * dims)) {
            let (count, mut sums) = (rows.len(), Matrix::zeros(rows.len(), dims));
            let linear = self.columns.linear(inputs, rows, count);
            isa.product(Left::Plain(linear.view()), self.slopes.view(), sums.view_mut(), Finish::Store);
            if let Some(Expansion { kernels, weights, panels, .. }) = &self.expansion {
                let points = kernels.place(kernels.warp(self.columns.on_axes(inputs, rows, count)).view());
                let covariances = &mut covariances[..count * SIDE];
                for (index, panel) in panels.iter().enumerate() {
                    covariances.fill(0.0);
                    kernels.add(&points, panel, covariances);
                    isa.product(Left::Plain(view(covariances)), band(weights, index), sums.view_mut(), Finish::Add);
                }
            }
            for (out, sums) in out.chunks_mut(dims).zip(sums.rows_mut()) {
                for (dim, out) in out.iter_mut().enumerate() {
                    *out = restore(&self.extents[dim], sums[dim] + self.intercepts[dim]);
                }
            }
        }
    }

    /// Writes rows × targets of extra latent variance, which is 0 inside the training range.
    ///
    /// Outside, it is what the kernels forget over that distance, plus the slopes' own error, plus
    /// the square of the trend that is held back. It is at most the targets' squared range.
    pub fn doubt(&self, inputs: &Inputs, rows: &[u32], out: &mut [f32]) {
        for (&row, out) in rows.iter().zip(out.chunks_mut(self.dims())) {
            out.fill(0.0);
            let (mut shared, mut squares) = (0.0, [0.0; 2]);
            for (slot, extent) in self.columns.extents.iter().enumerate() {
                let value = self.columns.unsquashed(inputs, row, slot);
                let past = |widths| ((value - extent.limit(value, widths)) / extent.scale).abs().min(1e6);
                if past(0.0) == 0.0 {
                    continue;
                }
                shared += self.slope_variance * past(0.0).powi(2);
                for (out, slope) in out.iter_mut().zip(self.slopes.view().row(slot)) {
                    *out += (slope * past(Columns::REACH)).powi(2);
                }
                if let Some(Expansion { kernels, .. }) = &self.expansion {
                    let (axis, width) = (slot % MOST_AXES, extent.standardise(extent.most) - extent.standardise(extent.least));
                    let heights = &kernels.warps[axis].heights;
                    let rise = (heights[heights.len() - 1] - heights[0]) * past(0.0) / width.max(1.0);
                    for (square, map) in squares.iter_mut().zip(&kernels.maps) {
                        *square += map.view().row(axis).iter().map(|it| (it * rise).powi(2)).sum::<f32>();
                    }
                }
            }
            for (at, amplitude) in self.expansion.iter().flat_map(|it| it.kernels.amplitudes).enumerate() {
                shared += amplitude * (1.0 - KINDS[at].at(squares[at].sqrt().min(100.0)).powi(2)).max(0.0);
            }
            for (out, extent) in out.iter_mut().zip(&self.extents) {
                *out = ((*out + shared) * extent.scale.powi(2)).min((extent.most - extent.least).powi(2));
            }
        }
    }
}
