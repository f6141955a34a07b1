//! The meaning of a network's outputs, for either model.
//!
//! A row's outputs start with a logit for each component and then one for each point mass.

use mixden_data::{Error, Result};
use mixden_dist::Family;

use crate::likelihood::mdn::Mdn;
use crate::limits;

/// Gaussian kernels at fixed centres: all the centres with the first scale, then with the next.
/// The free parameters are the log-scales.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Kmn {
    /// Centres × targets, latent.
    pub centers: Vec<f32>,
    pub scales: usize,
    pub train_scales: bool,
}

/// What differs between the two models.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum HeadKind {
    Mdn(Mdn),
    Kmn(Kmn),
}

/// The logarithms of the smallest and the largest scale of a component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ScaleRange {
    pub ln_min: f32,
    pub ln_max: f32,
}

impl ScaleRange {
    /// The scale that a raw log-scale stands for.
    pub fn scale(self, raw: f32) -> f64 {
        f64::from(raw.max(self.ln_min).min(self.ln_max)).exp()
    }
}

/// The meaning of a network's outputs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    pub dims: usize,
    pub masses: usize,
    pub scales: ScaleRange,
    pub mixture: HeadKind,
}

impl Head {
    pub fn components(&self) -> usize {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.components,
            HeadKind::Kmn(kmn) => kmn.centers.len() / self.dims * kmn.scales,
        }
    }

    pub fn family(&self) -> Family {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.family,
            HeadKind::Kmn(_) => Family::Normal,
        }
    }

    pub fn logits(&self) -> usize {
        self.components() + self.masses
    }

    pub fn outputs(&self) -> usize {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.layout(self.dims, self.masses).end,
            HeadKind::Kmn(_) => self.logits(),
        }
    }

    /// How many parameters don't depend on x: degrees of freedom, or kernel scales.
    pub fn free_parameters(&self) -> usize {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.free_parameters(),
            HeadKind::Kmn(kmn) => kmn.scales,
        }
    }

    /// Refuses sizes past the limits, before any arithmetic on them can overflow.
    pub fn check(&self) -> Result<()> {
        limits::TARGETS.check(self.dims)?;
        let is_whole = match &self.mixture {
            HeadKind::Mdn(mdn) => {
                limits::CENTERS.check(mdn.components)?;
                mdn.is_supported()
            }
            HeadKind::Kmn(kmn) => {
                limits::SCALES.check(kmn.scales)?;
                kmn.centers.len().is_multiple_of(self.dims)
                    && kmn.centers.iter().all(|center| center.is_finite())
            }
        };
        let ScaleRange { ln_min, ln_max } = self.scales;
        let has_scales = -40.0 <= ln_min && ln_min <= ln_max && ln_max <= 40.0;
        if !(is_whole
            && has_scales
            && self.dims > 0
            && self.components() > 0
            && self.masses <= mixden_dist::MAX_POINT_MASSES)
        {
            return Err(Error::BadModelFile("a mixture is malformed".into()));
        }
        limits::OUTPUTS.check(self.outputs())
    }
}
