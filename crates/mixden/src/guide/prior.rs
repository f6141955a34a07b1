//! The Gaussian process before it sees the targets: its kernels, its linear term and its noise.

use mixden_kernel::{Buffer, Isa, Left, Matern, Matrix, SIDE, View};
use serde::{Deserialize, Serialize};

use crate::guide::columns::Warp;
use crate::guide::panels::{panels_of, times};

pub(super) const KINDS: [Matern; 2] = [Matern::Smooth, Matern::Rough];
/// The prior variance of the constant term, for standardised targets.
pub(super) const CONSTANT_VARIANCE: f32 = 1.0;
/// The log of a case's noise stays within this of the usual.
pub(super) const NOISE_SWING: f32 = 3.0;

/// A sum of one kernel of each of [`KINDS`], each on its own linear map of the warped axes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Kernels {
    pub warps: Vec<Warp>,
    pub maps: [Matrix; 2],
    pub amplitudes: [f32; 2],
}

/// Points in the coordinates of each kernel.
pub(super) type Placed = [Matrix; 2];
/// The same, as panels.
pub(super) type PlacedPanels = Vec<[Buffer; 2]>;

pub(super) fn as_panels(placed: &Placed) -> PlacedPanels {
    panels_of(&placed[0]).into_iter().zip(panels_of(&placed[1])).map(Into::into).collect()
}

impl Kernels {
    pub(super) fn warp(&self, mut points: Matrix) -> Matrix {
        points.rows_mut().for_each(|point| self.warp_point(point));
        points
    }

    pub(super) fn warp_point(&self, point: &mut [f32]) {
        point.iter_mut().zip(&self.warps).for_each(|(value, warp)| *value = warp.at(*value));
    }

    pub(super) fn place(&self, warped: View) -> Placed {
        self.maps.each_ref().map(|map| times(Left::Plain(warped), map))
    }

    /// Adds the covariances of as many of `points` as `out` has rows with those of `panel`.
    pub(super) fn add(&self, points: &Placed, panel: &[Buffer; 2], out: &mut [f32]) {
        for (index, kind) in KINDS.into_iter().enumerate() {
            let points = points[index].top(out.len() / SIDE);
            Isa::active().add_matern(kind, self.amplitudes[index], points, &panel[index], out);
        }
    }

    pub(super) fn variance(&self) -> f32 {
        self.amplitudes.iter().sum()
    }
}

/// All that is learnt before the final solve.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prior {
    pub kernels: Option<Kernels>,
    /// Multiplies the linear term's variance.
    pub linear: f32,
    /// The noise of a usual case of weight 1.
    pub noise: f32,
    /// For each axis, how the log of the noise moves with each of [`noise_terms`].
    pub noise_slopes: Vec<[f32; 2]>,
    /// No case has less noise. Without this, leverages would come too near to 1 for f32.
    pub least_noise: f32,
    /// The log of the factor by which a left-out case's error is too small, because the case still
    /// had its say in this prior.
    pub optimism: f32,
}

/// The first two Legendre polynomials of a value's place among the knots.
pub(super) fn noise_terms(knots: &[f32], value: f32) -> [f32; 2] {
    let (piece, share) = Warp::locate(knots, value);
    let place = 2.0 * (piece as f32 + share) / (knots.len() - 1) as f32 - 1.0;
    [place, if knots.len() > 2 { 1.5 * place * place - 0.5 } else { 0.0 }]
}

impl Prior {
    pub fn linear_only(noise: f32) -> Self {
        Self {
            kernels: None,
            linear: 1.0,
            noise,
            noise_slopes: vec![],
            least_noise: 1e-7,
            optimism: 0.0,
        }
    }

    /// The log of the noise over the usual, at a point that isn't warped yet.
    pub fn noise_swing(&self, point: &[f32]) -> f32 {
        let axes = self.kernels.iter().flat_map(|it| &it.warps).zip(&self.noise_slopes).zip(point);
        let terms = axes.map(|((warp, slopes), &value)| {
            let terms = noise_terms(&warp.knots, value);
            slopes[0] * terms[0] + slopes[1] * terms[1]
        });
        NOISE_SWING * (terms.sum::<f32>() / NOISE_SWING).tanh()
    }
}
