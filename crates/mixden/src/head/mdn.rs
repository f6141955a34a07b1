//! The MDN's outputs: where each lies, how they start, and the components that they stand for.

use std::ops::Range;

use mixden_dist::Family;
use serde::{Deserialize, Serialize};

use super::Head;
use crate::CovarianceType;

/// ν stays above 2, so that a fitted model always has a mean and a variance.
pub(super) const LEAST_DOF: f32 = 2.1;

/// A mixture whose weights, locations and scales all depend on x.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mdn {
    pub components: usize,
    pub family: Family,
    pub covariance: CovarianceType,
    /// Whether one more output for each target moves all the locations together.
    pub shared_shift: bool,
}

/// Where the outputs that follow the logits start. Each group goes component by component.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub locations: usize,
    pub scales: usize,
    pub scales_each: usize,
    /// With full covariance, the strictly lower triangle U of the precision's Cholesky factor
    /// diag(1/σ)·(I + U), row by row.
    pub couplings: usize,
    pub couplings_each: usize,
    pub shifts: usize,
    pub end: usize,
}

impl Layout {
    #[inline(always)]
    pub fn scale(&self, component: usize, axis: usize) -> usize {
        self.scales + component * self.scales_each + axis.min(self.scales_each - 1)
    }

    /// The couplings of `axis` to each earlier one.
    #[inline(always)]
    pub fn couplings(&self, component: usize, axis: usize) -> Range<usize> {
        if self.couplings_each == 0 {
            return 0..0;
        }
        let start =
            self.couplings + component * self.couplings_each + axis * axis.saturating_sub(1) / 2;
        start..start + axis
    }
}

/// The degrees of freedom that a free parameter stands for.
pub(super) fn dof(raw: f32) -> f32 {
    LEAST_DOF + raw.clamp(-8.0, 5.0).exp()
}

impl Mdn {
    pub(super) fn is_supported(&self) -> bool {
        (self.family, self.covariance) != (Family::Laplace, CovarianceType::Full)
    }

    #[inline(always)]
    pub(super) fn layout(&self, head: &Head) -> Layout {
        self.layout_for(head.dims, head.masses)
    }

    #[inline(always)]
    pub(super) fn layout_for(&self, dims: usize, masses: usize) -> Layout {
        let scales_each = if self.covariance == CovarianceType::Isotropic { 1 } else { dims };
        let couplings_each =
            if self.covariance == CovarianceType::Full { dims * (dims - 1) / 2 } else { 0 };
        let locations = self.components + masses;
        let scales = locations + self.components * dims;
        let couplings = scales + self.components * scales_each;
        let shifts = couplings + self.components * couplings_each;
        let end = shifts + if self.shared_shift { dims } else { 0 };
        Layout { locations, scales, scales_each, couplings, couplings_each, shifts, end }
    }

    pub(super) fn free_parameters(&self) -> usize {
        if self.family == Family::StudentT { self.components } else { 0 }
    }

    /// Whether a component's scale is a matrix rather than a vector.
    pub fn has_factors(&self, head: &Head) -> bool {
        self.layout(head).couplings_each > 0
    }

    /// Each component's degrees of freedom; none unless the family has them.
    pub fn dofs(free_parameters: &[f32]) -> impl Iterator<Item = f64> {
        free_parameters.iter().map(|&raw| dof(raw).into())
    }

    /// Multiplies every component's scales by `factor`, through the output layer's bias.
    pub fn widen(&self, head: &Head, bias: &mut [f32], factor: f32) {
        let layout = self.layout(head);
        bias[layout.scales..layout.couplings].iter_mut().for_each(|raw| *raw += factor.ln());
    }

    /// Writes a row's locations, and its scales or Cholesky factors.
    pub fn decode(&self, head: &Head, outputs: &[f32], locations: &mut [f64], scales: &mut [f64]) {
        let (layout, dims) = (self.layout(head), head.dims);
        for ((index, location), axis) in locations.iter_mut().enumerate().zip((0..dims).cycle()) {
            let shift = if self.shared_shift { outputs[layout.shifts + axis] } else { 0.0 };
            *location = f64::from(outputs[layout.locations + index]) + f64::from(shift);
        }
        let each = scales.len() / self.components;
        for (component, scales) in scales.chunks_exact_mut(each).enumerate() {
            for axis in 0..dims {
                let scale = head.scales.scale(outputs[layout.scale(component, axis)]);
                if layout.couplings_each == 0 {
                    scales[axis] = scale;
                    continue;
                }
                // Forward substitution in (I + U)·L = diag(σ).
                let couplings = &outputs[layout.couplings(component, axis)];
                for col in 0..axis {
                    let terms =
                        (col..axis).map(|row| f64::from(couplings[row]) * scales[row * dims + col]);
                    scales[axis * dims + col] = -terms.sum::<f64>();
                }
                scales[axis * dims + axis] = scale;
            }
        }
    }
}
