//! Where each of an MDN's outputs lies.

use std::ops::Range;

use mixden_dist::Family;
use serde::{Deserialize, Serialize};

use crate::likelihood::dependence::frame::strict_row;
use crate::options::choices::CovarianceType;

/// ν stays above 2, so that a fitted model always has a mean and a variance.
pub(crate) const LEAST_DOF: f32 = 2.1;

/// A mixture whose weights, locations and scales all depend on x.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mdn {
    pub components: usize,
    pub family: Family,
    pub covariance: CovarianceType,
    /// Whether one more output for each target moves all the locations together.
    pub shared_shift: bool,
    /// Whether the components model the targets in a frame that whitens them.
    pub is_whitened: bool,
    /// Whether the shifts have a fixed linear term in the inputs, whose errors gave that frame.
    pub has_slopes: bool,
}

/// Where the outputs that follow the logits start. Each group goes component by component.
#[derive(Clone, Copy)]
pub(crate) struct OutputLayout {
    pub locations: usize,
    pub scales: usize,
    pub scales_each: usize,
    /// With full covariance, the strictly lower triangle U of the precision's Cholesky factor
    /// diag(1/σ)·(I + U), row by row.
    pub couplings: usize,
    pub couplings_each: usize,
    pub shifts: usize,
    /// With shared covariance, a log-scale for each target, which all the components have.
    pub target_scales: usize,
    pub end: usize,
}

impl OutputLayout {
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
        let start = self.couplings + component * self.couplings_each + strict_row(axis).start;
        start..start + axis
    }
}

/// The degrees of freedom that a free parameter stands for.
pub(super) fn dof(raw: f32) -> f32 {
    LEAST_DOF + raw.clamp(-8.0, 5.0).exp()
}

impl Mdn {
    pub(super) fn is_supported(&self) -> bool {
        let is_whole = match self.covariance {
            CovarianceType::Full => self.shared_shift || !self.is_whitened,
            CovarianceType::Shared => self.is_whitened && self.shared_shift,
            _ => return !(self.is_whitened || self.has_slopes),
        };
        is_whole && (self.is_whitened || !self.has_slopes) && self.family != Family::Laplace
    }

    #[inline(always)]
    pub fn layout(&self, dims: usize, masses: usize) -> OutputLayout {
        let scales_each = if self.covariance == CovarianceType::Isotropic { 1 } else { dims };
        let couplings_each =
            if self.covariance == CovarianceType::Full { dims * (dims - 1) / 2 } else { 0 };
        let locations = self.components + masses * if dims > 1 { self.components } else { 1 };
        let scales = locations + self.components * dims;
        let couplings = scales + self.components * scales_each;
        let shifts = couplings + self.components * couplings_each;
        let target_scales = shifts + if self.shared_shift { dims } else { 0 };
        let end = target_scales + if self.covariance == CovarianceType::Shared { dims } else { 0 };
        OutputLayout {
            locations,
            scales,
            scales_each,
            couplings,
            couplings_each,
            shifts,
            target_scales,
            end,
        }
    }

    pub(super) fn free_parameters(&self) -> usize {
        if self.family == Family::StudentT { self.components } else { 0 }
    }

    /// Each component's degrees of freedom; none unless the family has them.
    pub fn dofs(free_parameters: &[f32]) -> impl Iterator<Item = f64> {
        free_parameters.iter().map(|&raw| dof(raw).into())
    }
}
