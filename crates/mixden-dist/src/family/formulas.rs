//! What a family has to supply, at location 0 and scale 1.

use fearless_simd::{Simd, f64x8};
use rand_xoshiro::Xoshiro256PlusPlus;

/// A family's scalar formulas. The last `f64` argument is the degrees of freedom.
pub(crate) struct Formulas {
    pub ln_pdf: fn(f64, f64) -> f64,
    pub ln_cdf: fn(f64, f64) -> f64,
    /// The quantile at ln p ≤ ln ½.
    pub lower_quantile: fn(f64, f64) -> f64,
    /// ln P(a < Z < b) from a ≤ −|b|, b and the width, where there is a closed form.
    pub ln_interval: Option<fn(f64, f64, f64) -> f64>,
    /// −d ln density / dz.
    pub decay: fn(f64, f64) -> f64,
    /// `E[Zᵖ]` for p = 1 to 4: infinite, or NaN for an odd power, where it does not exist.
    pub moments: fn(f64) -> [f64; 4],
    /// E[max(Z − a, 0)].
    pub mean_excess: fn(f64, f64) -> f64,
    /// The joint log-density at the centre, given the number of dimensions.
    pub ln_joint_peak: fn(f64, f64) -> f64,
    /// How far below that it is at a vector, given also the sum of its squares.
    pub ln_joint_fall: fn(&[f64], f64, f64) -> f64,
    /// Fills a vector with a draw.
    pub draw: fn(&mut Xoshiro256PlusPlus, &mut [f64], f64),
    /// The width of a panel that a Gauss rule resolves at the centre.
    pub panel_width: fn(f64) -> f64,
    /// From this scale in a map's g on, the squared density at a bound has no finite integral.
    pub spike_scale: f64,
    /// Whether the density has a corner at the centre.
    pub has_corner: bool,
    /// Whether it takes degrees of freedom ν. Its tails then fall as |z|^−ν, and its axes share
    /// a random scale.
    pub has_dof: bool,
}

/// The standard distribution at a distance t ≥ 0 from its centre.
pub(crate) struct StandardLanes<S: Simd> {
    /// P(Z > t).
    pub tail: f64x8<S>,
    pub density: f64x8<S>,
    /// −d ln density / dt.
    pub decay: f64x8<S>,
}
