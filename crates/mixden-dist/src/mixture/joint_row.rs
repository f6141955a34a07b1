//! The joint density of one row of several targets.

use crate::family::Family;
use crate::mixture::{
    component::Component,
    conditioning::{Conditioning, MOST_PIECES, Piece},
};
use crate::numeric::{linear::dot, special::ln_sum_exp};
use crate::space::TargetSpace;

/// A component with a smaller share of a likelihood is accurate enough without slicing its cells.
const LEAST_CUT_SHARE: f64 = 1e-3;

/// A row, ready to be evaluated at many points.
pub(crate) struct JointRow<'a> {
    family: Family,
    space: &'a TargetSpace,
    /// Each component, and ln(weight × density) at its centre.
    parts: Vec<(Component<'a>, f64)>,
    chances: Vec<&'a [f64]>,
    latent: Vec<f64>,
    whitened: Vec<f64>,
}

impl<'a> JointRow<'a> {
    /// `parts` are the components, each with its chances of the point masses.
    pub fn new(
        family: Family,
        space: &'a TargetSpace,
        parts: impl Iterator<Item = (Component<'a>, &'a [f64])>,
    ) -> Self {
        let peaked = parts.map(|(part, own)| ((part, part.ln_weighted_peak(family)), own));
        let ((parts, chances), room) = (peaked.unzip(), vec![0.0; space.dims()]);
        Self { family, space, parts, chances, latent: room.clone(), whitened: room }
    }

    /// The log-density in the targets' own units. Along a target that is on a point mass or has a
    /// grid, it is a probability.
    pub fn ln_density(&mut self, y: &[f64]) -> f64 {
        if self.space.is_mixed() {
            return self.ln_mixed(y);
        }
        let mut ln_jacobian = 0.0;
        for ((z, map), &y) in self.latent.iter_mut().zip(self.space.maps()).zip(y) {
            let Some(y) = map.reading(y) else { return f64::NEG_INFINITY };
            *z = map.to_latent(y);
            ln_jacobian += map.ln_jacobian(y);
        }
        ln_sum_exp(self.shares().map(|(ln_share, _)| ln_share)) + ln_jacobian
    }

    fn ln_mixed(&self, y: &[f64]) -> f64 {
        let given = Conditioning::new(self.family, self.space, y.iter().copied().enumerate(), &[]);
        let Some(mut given) = given else { return f64::NEG_INFINITY };
        let mut ln_term = |at: usize, most: usize| {
            let mut sum = f64::NEG_INFINITY;
            let add = &mut |piece: &mut Piece| sum = ln_sum_exp([sum, piece.ln_weight]);
            let can_be_cut = given.each_piece(&self.parts[at].0, self.chances[at], most, add);
            (sum, can_be_cut)
        };
        let mut terms = Vec::from_iter((0..self.parts.len()).map(|at| ln_term(at, 1)));
        let least = ln_sum_exp(terms.iter().map(|term| term.0)) + LEAST_CUT_SHARE.ln();
        for (at, term) in terms.iter_mut().enumerate().filter(|(_, it)| it.1 && it.0 > least) {
            *term = ln_term(at, MOST_PIECES);
        }
        ln_sum_exp(terms.iter().map(|term| term.0)) + given.ln_jacobian
    }

    /// The log-density in the targets' units, at a latent point.
    pub fn ln_height(&mut self, z: &[f64]) -> f64 {
        let ln_slopes = self.space.maps().zip(z).map(|(map, &z)| map.slope(z).ln());
        ln_sum_exp(self.shares_at(z).map(|(ln_share, _)| ln_share)) - ln_slopes.sum::<f64>()
    }

    /// For each component at `z`: ln(weight × latent density), and the squared whitened distance.
    pub fn shares_at(&mut self, z: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        self.latent.copy_from_slice(z);
        self.shares()
    }

    fn shares(&mut self) -> impl Iterator<Item = (f64, f64)> {
        let Self { family, parts, latent, whitened, .. } = self;
        parts.iter().map(|(part, ln_peak)| {
            for ((offset, z), loc) in whitened.iter_mut().zip(&*latent).zip(part.loc) {
                *offset = z - loc;
            }
            part.whiten(whitened);
            (ln_peak - family.ln_joint_fall(whitened, part.dof), dot(whitened, whitened))
        })
    }
}
