//! The heads: from a network's outputs to a loss and its gradient, or to a mixture.
//!
//! A row's outputs start with a logit for each component and then one for each point mass.

mod choose;
mod group;
mod interval;
mod kmn;
mod loss;
mod mdn;
mod mdn_loss;
mod start;
mod targets;

use serde::{Deserialize, Serialize};

pub(crate) use group::HeadScratch;
pub(crate) use kmn::Kmn;
pub(crate) use loss::LossRequest;
pub(crate) use mdn::Mdn;
pub(crate) use targets::{Targets, TileTargets};

use crate::{Error, Result, limits};

/// ln √(2π).
const LN_NORMAL_CONSTANT: f32 = 0.918_938_5;

/// What differs between the two models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mixture {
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
    fn scale(self, raw: f32) -> f64 {
        f64::from(raw.max(self.ln_min).min(self.ln_max)).exp()
    }
}

/// The meaning of a network's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub dims: usize,
    pub masses: usize,
    pub scales: ScaleRange,
    pub mixture: Mixture,
}

impl Head {
    pub fn components(&self) -> usize {
        match &self.mixture {
            Mixture::Mdn(mdn) => mdn.components,
            Mixture::Kmn(kmn) => kmn.centers.len() / self.dims * kmn.scales,
        }
    }

    pub fn logits(&self) -> usize {
        self.components() + self.masses
    }

    pub fn outputs(&self) -> usize {
        match &self.mixture {
            Mixture::Mdn(mdn) => mdn.layout(self).end,
            Mixture::Kmn(_) => self.logits(),
        }
    }

    /// How many parameters don't depend on x: degrees of freedom, or kernel scales.
    pub fn free_parameters(&self) -> usize {
        match &self.mixture {
            Mixture::Mdn(mdn) => mdn.free_parameters(),
            Mixture::Kmn(kmn) => kmn.scales,
        }
    }

    /// Refuses sizes past the limits, before any arithmetic on them can overflow.
    pub fn check(&self) -> Result<()> {
        limits::TARGETS.check(self.dims)?;
        let is_whole = match &self.mixture {
            Mixture::Mdn(mdn) => {
                limits::CENTERS.check(mdn.components)?;
                mdn.is_supported()
            }
            Mixture::Kmn(kmn) => {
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

    /// Adds `share` times a row's softmax to the weights of its components and point masses.
    pub fn add_weights(
        &self,
        outputs: &[f32],
        share: f64,
        scratch: &mut Vec<f64>,
        weights: &mut [f64],
        masses: &mut [f64],
    ) {
        let logits = &outputs[..self.logits()];
        let largest = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
        scratch.clear();
        scratch.extend(logits.iter().map(|&logit| (f64::from(logit) - largest).exp()));
        let factor = share / scratch.iter().sum::<f64>();
        for (weight, term) in weights.iter_mut().chain(masses).zip(scratch) {
            *weight += factor * *term;
        }
    }
}
