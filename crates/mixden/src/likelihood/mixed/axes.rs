//! What a head needs to know of each target's kind.

use std::ops::Range;

use mixden_dist::{Censoring, Family, LatentOutcome, TargetKind, TargetSpace};
use serde::{Deserialize, Serialize};

/// A grid is coarse if one cell would hold this share of a normal with the latent target's spread.
/// The likelihood of correlated cells is only close to exact while they are narrow.
const COARSE_SHARE: f64 = 0.3;
/// A logit is held within this, so that no point mass leaves the other values nothing.
const FARTHEST_LOGIT: f32 = 25.0;

/// One of several targets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeadAxis {
    pub masses: usize,
    pub is_rounded: bool,
    /// Whether it is uncorrelated with the others within a component, so that only the mixture
    /// carries its dependence on them.
    pub is_apart: bool,
}

impl HeadAxis {
    /// One for each target; none unless the space is mixed.
    pub fn all(space: &TargetSpace) -> Vec<Self> {
        space.kinds.iter().filter(|_| space.is_mixed()).map(Self::of).collect()
    }

    pub fn of(kind: &TargetKind) -> Self {
        let (masses, is_rounded) = (kind.point_masses.len(), kind.grid.is_some());
        let is_coarse = |z: f64| {
            let y = kind.grid.map_or(f64::NAN, |grid| grid.round(kind.map.from_latent(z)));
            matches!(kind.observe(y, Censoring::None), LatentOutcome::Event { lower, upper, .. }
                if Family::Normal.ln_interval(lower, upper, 0.0) > COARSE_SHARE.ln())
        };
        let is_apart = is_rounded && (masses > 0 || [-1.0, 0.0, 1.0].into_iter().any(is_coarse));
        Self { masses, is_rounded, is_apart }
    }
}

/// Whether two targets may be correlated within a component.
pub(crate) fn are_linked(axes: &[HeadAxis], first: usize, second: usize) -> bool {
    first == second || axes.is_empty() || !(axes[first].is_apart || axes[second].is_apart)
}

/// Where each target's masses lie among those of all.
pub(crate) fn mass_ranges(axes: &[HeadAxis]) -> impl Iterator<Item = Range<usize>> + Clone {
    axes.iter().scan(0, |end, axis| {
        *end += axis.masses;
        Some(*end - axis.masses..*end)
    })
}

/// Writes components' chances of each mass, from their log-odds against lying on none of that target's.
pub(crate) fn decode_chances(axes: &[HeadAxis], logits: &[f32], chances: &mut [f64]) {
    for (chance, logit) in chances.iter_mut().zip(logits.iter().cycle()) {
        *chance = f64::from(logit.clamp(-FARTHEST_LOGIT, FARTHEST_LOGIT)).exp();
    }
    let masses: usize = axes.iter().map(|axis| axis.masses).sum();
    for component in chances.chunks_exact_mut(masses.max(1)) {
        for own in mass_ranges(axes) {
            let total = 1.0 + component[own.clone()].iter().sum::<f64>();
            component[own].iter_mut().for_each(|chance| *chance /= total);
        }
    }
}
