//! Where each of an MDN's outputs lies.

use std::ops::Range;

use mixden_dist::Family;

use crate::options::choices::CovarianceType;

/// ν stays above 2, so that a fitted model always has a mean and a variance.
pub(crate) const LEAST_DOF: f32 = 2.1;

/// A mixture whose weights, locations and scales all depend on x.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mdn {
    pub components: usize,
    pub family: Family,
    pub covariance: CovarianceType,
    /// Whether one more output for each target moves all the locations together.
    pub shared_shift: bool,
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
    pub fn layout(&self, dims: usize, masses: usize) -> OutputLayout {
        let scales_each = if self.covariance == CovarianceType::Isotropic { 1 } else { dims };
        let couplings_each =
            if self.covariance == CovarianceType::Full { dims * (dims - 1) / 2 } else { 0 };
        let locations = self.components + masses;
        let scales = locations + self.components * dims;
        let couplings = scales + self.components * scales_each;
        let shifts = couplings + self.components * couplings_each;
        let end = shifts + if self.shared_shift { dims } else { 0 };
        OutputLayout { locations, scales, scales_each, couplings, couplings_each, shifts, end }
    }

    pub(super) fn free_parameters(&self) -> usize {
        if self.family == Family::StudentT { self.components } else { 0 }
    }

    /// Each component's degrees of freedom; none unless the family has them.
    pub fn dofs(free_parameters: &[f32]) -> impl Iterator<Item = f64> {
        free_parameters.iter().map(|&raw| dof(raw).into())
    }
}
