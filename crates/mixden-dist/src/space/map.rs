//! The increasing map between a target's own units and the latent space of the components.

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};
use serde::{Deserialize, Serialize};

use crate::numeric::lanes::{LANES, exp};
use crate::numeric::quadrature::{NODES, Nodes};
use crate::numeric::special::{ln_one_minus_exp, logistic, softplus, softplus_inverse};
use crate::tail::Tail;

/// Past this distance in g, what is left of a map's bend is lost in rounding.
pub(crate) const SATURATION: f64 = 40.0;

/// z = (g(y) − shift) / scale, where g opens the target's support on to the real line.
///
/// | Bounds | g(y) |
/// |---|---|
/// | none | y |
/// | lower | softplus⁻¹((y − lower) / knee) |
/// | upper | −softplus⁻¹((upper − y) / knee) |
/// | both | ln((y − lower) / (upper − y)) |
///
/// With one bound g is a logarithm within `knee` of it and linear beyond, so a target has
/// exactly the moments that its components have.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetMap {
    /// No mass lies below this.
    pub lower: Option<f64>,
    /// No mass lies above this.
    pub upper: Option<f64>,
    /// The distance from a single bound at which g turns linear; otherwise unread.
    pub knee: f64,
    /// The value of g at z = 0.
    pub shift: f64,
    /// The change in g for a unit of z.
    pub scale: f64,
    /// For the lower and the upper bound, a value just inside whose density a value on the bound
    /// gets, as one that was rounded to it should. With none, it is impossible.
    #[serde(default)]
    pub rims: [Option<f64>; 2],
}

impl Default for TargetMap {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl TargetMap {
    /// z = y.
    pub const IDENTITY: Self = Self::affine(0.0, 1.0);

    /// z = (y − shift) / scale.
    pub const fn affine(shift: f64, scale: f64) -> Self {
        Self { lower: None, upper: None, knee: 1.0, shift, scale, rims: [None; 2] }
    }

    /// Whether the target has no bounds.
    pub fn is_affine(&self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }

    /// The bounds, infinite where there is none.
    pub fn support(&self) -> (f64, f64) {
        (self.lower.unwrap_or(f64::NEG_INFINITY), self.upper.unwrap_or(f64::INFINITY))
    }

    /// Whether `y` is finite and strictly within the bounds.
    pub fn contains(&self, y: f64) -> bool {
        let (lower, upper) = self.support();
        lower < y && y < upper
    }

    /// Where the density of a recorded `y` is read: at `y`, or at the rim of the bound that it is on.
    pub fn reading(&self, y: f64) -> Option<f64> {
        match Some(y) {
            same if self.contains(y) => same,
            bound if bound == self.lower => self.rims[0],
            bound if bound == self.upper => self.rims[1],
            _ => None,
        }
    }

    /// z at `y`; infinite at and beyond a bound.
    pub fn to_latent(&self, y: f64) -> f64 {
        let (lower, upper) = self.support();
        let g = match (self.lower, self.upper) {
            _ if y <= lower => f64::NEG_INFINITY,
            _ if y >= upper => f64::INFINITY,
            (None, None) => y,
            (Some(_), None) => softplus_inverse((y - lower) / self.knee),
            (None, Some(_)) => -softplus_inverse((upper - y) / self.knee),
            (Some(_), Some(_)) => (y - lower).ln() - (upper - y).ln(),
        };
        (g - self.shift) / self.scale
    }

    /// y at `z`; never beyond a bound.
    pub fn from_latent(&self, z: f64) -> f64 {
        let g = self.link(z);
        match (self.lower, self.upper) {
            (None, None) => g,
            (Some(lower), None) => lower + self.knee * softplus(g),
            (None, Some(upper)) => upper - self.knee * softplus(-g),
            (Some(lower), Some(upper)) if g < 0.0 => lower + (upper - lower) * logistic(g),
            (Some(lower), Some(upper)) => upper - (upper - lower) * logistic(-g),
        }
    }

    /// ln dz/dy at a `y` strictly within the bounds.
    pub fn ln_jacobian(&self, y: f64) -> f64 {
        let one_sided = |distance: f64| -self.knee.ln() - ln_one_minus_exp(-distance / self.knee);
        let ln_slope = match (self.lower, self.upper) {
            (None, None) => 0.0,
            (Some(lower), None) => one_sided(y - lower),
            (None, Some(upper)) => one_sided(upper - y),
            (Some(lower), Some(upper)) => {
                (upper - lower).ln() - (y - lower).ln() - (upper - y).ln()
            }
        };
        ln_slope - self.scale.ln()
    }

    /// dy/dz at `z`.
    pub(crate) fn slope(&self, z: f64) -> f64 {
        let g = self.link(z);
        if self.is_affine() { self.scale } else { self.bent_slope(g, (-g.abs()).exp()) }
    }

    /// [`Self::slope`] at each `anchor + offset`.
    pub(crate) fn slopes(&self, anchor: f64, offsets: &Nodes) -> Nodes {
        if self.is_affine() {
            return [self.scale; NODES];
        }
        vectorized!(Isa::active(), simd => {
            let mut slopes = offsets.map(|offset| self.link(anchor + offset));
            for links in slopes.chunks_exact_mut(LANES) {
                let small = exp(-f64x8::from_slice(simd, links).abs());
                for (lane, g) in links.iter_mut().enumerate() {
                    *g = self.bent_slope(*g, small[lane]);
                }
            }
            slopes
        })
    }

    /// dy/dz under a bound, from g and exp(−|g|).
    #[inline(always)]
    fn bent_slope(&self, g: f64, small: f64) -> f64 {
        let is_squeezed = self.lower.is_some() && g < 0.0 || self.upper.is_some() && g >= 0.0;
        let bottom = if self.is_capped() { (1.0 + small) * (1.0 + small) } else { 1.0 + small };
        self.scale * self.unit() * (if is_squeezed { small } else { 1.0 } / bottom)
    }

    /// ln dy/dz at `z`, finite where the slope underflows.
    pub(crate) fn ln_slope(&self, z: f64) -> f64 {
        let g = self.link(z);
        let squeeze = |bound: Option<f64>, g: f64| bound.map_or(0.0, |_| softplus(g));
        self.scale.ln() + self.unit().ln() - squeeze(self.lower, -g) - squeeze(self.upper, g)
    }

    /// The derivative in z of [`Self::ln_jacobian`]: how the bounds pull a density's peak.
    pub(crate) fn pull(&self, z: f64) -> f64 {
        let g = self.link(z);
        self.scale
            * (self.upper.map_or(0.0, |_| logistic(g)) - self.lower.map_or(0.0, |_| logistic(-g)))
    }

    /// The derivative of [`Self::pull`].
    pub(crate) fn pull_slope(&self, z: f64) -> f64 {
        let (g, bounds) = (self.link(z), self.lower.iter().chain(&self.upper).count());
        self.scale * self.scale * bounds as f64 * logistic(g) * logistic(-g)
    }

    /// y(z + dz) − y(z), without cancellation when `dz` is small.
    pub(crate) fn difference(&self, z: f64, dz: f64) -> f64 {
        let (g, dg) = (self.link(z), self.scale * dz);
        let softplus_change = |g: f64, dg: f64| {
            if dg.abs() < 1.0 {
                (logistic(g) * dg.exp_m1()).ln_1p()
            } else {
                softplus(g + dg) - softplus(g)
            }
        };
        match (self.lower, self.upper) {
            (None, None) => dg,
            (Some(_), None) => self.knee * softplus_change(g, dg),
            (None, Some(_)) => -self.knee * softplus_change(-g, -dg),
            (Some(lower), Some(upper)) => {
                let (low, high) = (g.min(g + dg), g.max(g + dg));
                let change = logistic(high) * logistic(-low) * (-dg.abs()).exp_m1();
                (upper - lower) * change.copysign(dg)
            }
        }
    }

    /// The length in y that the softplus or the logistic function is measured in.
    pub(crate) fn unit(&self) -> f64 {
        let one_sided = if self.is_affine() { 1.0 } else { self.knee };
        self.lower.zip(self.upper).map_or(one_sided, |(lower, upper)| upper - lower)
    }

    /// Whether the target has both bounds.
    pub(crate) fn is_capped(&self) -> bool {
        self.lower.is_some() && self.upper.is_some()
    }

    /// The latent value about which the map bends, if it does.
    pub(crate) fn bend(&self) -> Option<f64> {
        (!self.is_affine()).then(|| -self.shift / self.scale)
    }

    /// The bound at one end.
    pub(crate) fn bound(&self, tail: Tail) -> Option<f64> {
        tail.pick(self.lower, self.upper)
    }

    /// g at `z`.
    pub(crate) fn link(&self, z: f64) -> f64 {
        self.shift + self.scale * z
    }

    /// The first rule that the map breaks.
    pub(crate) fn broken_rule(&self) -> Option<&'static str> {
        let positive = |x: f64| x > 0.0 && x.is_finite();
        if !self.lower.iter().chain(&self.upper).all(|bound| bound.is_finite()) {
            Some("its bounds must be finite")
        } else if self.lower.zip(self.upper).is_some_and(|(lower, upper)| !positive(upper - lower))
        {
            Some("its lower bound must be below its upper bound")
        } else if self.lower.is_some() != self.upper.is_some() && !positive(self.knee) {
            Some("its knee must be positive and finite")
        } else if !self.shift.is_finite() || !positive(self.scale) {
            Some("its shift must be finite, and its scale positive and finite")
        } else if !self.rims.iter().flatten().all(|&rim| self.contains(rim)) {
            Some("its rims must lie within its bounds")
        } else {
            None
        }
    }
}
