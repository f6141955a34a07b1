//! The meaning of a network's outputs, for either model.
//!
//! A row's outputs start with a logit for each component and then one for each point mass. With
//! several targets, each component has its own logits of the masses instead.

use std::ops::Range;

use mixden_data::{Error, Result};
use mixden_dist::Family;
use serde::{Deserialize, Serialize};

use crate::likelihood::dependence::frame::PackedFrame;
use crate::likelihood::mdn::{Mdn, OutputLayout};
use crate::likelihood::mixed::axes::HeadAxis;
use crate::limits;
use crate::options::choices::CovarianceType;

/// Gaussian kernels at fixed centres: all the centres with the first scale, then with the next.
/// The free parameters are the log-scales.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kmn {
    /// Centres × targets: latent, and whitened by any frame.
    pub centers: Vec<f32>,
    pub scales: usize,
    pub train_scales: bool,
    /// With several targets, centres × point masses: the log-odds against lying on none of that target's.
    pub mass_logits: Vec<f32>,
    /// A [`PackedFrame`], or empty. The members have it in common, so as to share their kernels.
    pub frame: Vec<f32>,
}

/// What differs between the two models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum HeadKind {
    Mdn(Mdn),
    Kmn(Kmn),
}

/// The logarithms of the smallest and the largest scale of a component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

/// Which kind of [`Scales`](mixden_dist::Scales) a head's components have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ScaleForm {
    Vector,
    Factor,
    Correlated,
}

impl ScaleForm {
    /// A component's values for each target.
    pub fn width(self, dims: usize) -> usize {
        match self {
            Self::Vector => 1,
            Self::Factor => dims,
            Self::Correlated => 2,
        }
    }
}

/// The meaning of a network's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub dims: usize,
    /// Of all the targets together.
    pub masses: usize,
    /// Empty unless some of several targets have point masses or grids.
    pub axes: Vec<HeadAxis>,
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
        self.components() + if self.dims == 1 { self.masses } else { 0 }
    }

    pub fn outputs(&self) -> usize {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.layout(self.dims, self.masses).end,
            HeadKind::Kmn(_) => self.logits(),
        }
    }

    /// How many parameters don't depend on x: the shapes, then an MDN's frame and its couplings.
    pub fn free_parameters(&self) -> usize {
        self.couplings().end
    }

    /// Where an MDN's frame lies among the free parameters. Each member estimates its own from its
    /// training rows, so that its held-out rows stay new to it, and training leaves it alone.
    #[inline(always)]
    pub fn own_frame(&self) -> Range<usize> {
        let is_whitened = matches!(&self.mixture, HeadKind::Mdn(mdn) if mdn.is_whitened);
        let start = self.shape_parameters();
        start..start + usize::from(is_whitened) * PackedFrame::size(self.dims)
    }

    /// Where the couplings of shared covariance lie among the free parameters.
    #[inline(always)]
    pub fn couplings(&self) -> Range<usize> {
        let start = self.own_frame().end;
        start..start + self.shared_layout().map_or(0, |_| PackedFrame::size(self.dims - 1))
    }

    pub fn frame<'a>(&'a self, free: &'a [f32]) -> Option<PackedFrame<'a>> {
        let values = match &self.mixture {
            HeadKind::Mdn(_) => &free[self.own_frame()],
            HeadKind::Kmn(kmn) => &kmn.frame,
        };
        (!values.is_empty()).then_some(PackedFrame { values, dims: self.dims })
    }

    /// The outputs of an MDN with shared covariance.
    #[inline(always)]
    pub fn shared_layout(&self) -> Option<OutputLayout> {
        match &self.mixture {
            HeadKind::Mdn(mdn) if mdn.covariance == CovarianceType::Shared => {
                Some(mdn.layout(self.dims, self.masses))
            }
            _ => None,
        }
    }

    pub fn scale_form(&self) -> ScaleForm {
        match &self.mixture {
            _ if self.dims == 1 => ScaleForm::Vector,
            HeadKind::Mdn(mdn) if mdn.covariance == CovarianceType::Full => ScaleForm::Factor,
            HeadKind::Mdn(mdn) if mdn.is_whitened => ScaleForm::Correlated,
            HeadKind::Kmn(kmn) if !kmn.frame.is_empty() => ScaleForm::Correlated,
            _ => ScaleForm::Vector,
        }
    }

    /// How many free parameters are degrees of freedom, or kernel scales.
    #[inline(always)]
    pub fn shape_parameters(&self) -> usize {
        match &self.mixture {
            HeadKind::Mdn(mdn) => mdn.free_parameters(),
            HeadKind::Kmn(kmn) => kmn.scales,
        }
    }

    fn has_sound_masses(&self) -> bool {
        let has_logits = match &self.mixture {
            HeadKind::Kmn(kmn) => {
                let centers = if self.dims > 1 { kmn.centers.len() / self.dims } else { 0 };
                kmn.mass_logits.len() == centers.saturating_mul(self.masses)
                    && kmn.mass_logits.iter().all(|logit| logit.is_finite())
            }
            HeadKind::Mdn(mdn) => {
                mdn.family != Family::StudentT || self.axes.iter().all(|it| !it.is_rounded)
            }
        };
        has_logits && self.masses <= self.dims * mixden_dist::MAX_POINT_MASSES
    }

    /// Refuses sizes past the limits, before any arithmetic on them can overflow.
    pub fn check(&self) -> Result<()> {
        limits::TARGETS.check(self.dims)?;
        let is_whole = match &self.mixture {
            HeadKind::Mdn(mdn) => {
                limits::CENTERS.check(mdn.components)?;
                mdn.is_supported() && (self.dims > 1 || !mdn.is_whitened)
            }
            HeadKind::Kmn(kmn) => {
                limits::SCALES.check(kmn.scales)?;
                kmn.centers.len().is_multiple_of(self.dims)
                    && (kmn.frame.is_empty()
                        || self.dims > 1 && kmn.frame.len() == PackedFrame::size(self.dims))
                    && kmn.centers.iter().chain(&kmn.frame).all(|value| value.is_finite())
            }
        };
        let ScaleRange { ln_min, ln_max } = self.scales;
        let has_scales = -40.0 <= ln_min && ln_min <= ln_max && ln_max <= 40.0;
        if !(is_whole
            && has_scales
            && self.dims > 0
            && self.components() > 0
            && self.has_sound_masses())
        {
            return Err(Error::BadModelFile("a mixture is malformed".into()));
        }
        limits::OUTPUTS.check(self.outputs())
    }
}
