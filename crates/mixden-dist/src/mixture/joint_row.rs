//! The joint density of one row of several targets.

use crate::family::Family;
use crate::mixture::{
    component::Component,
    conditioning::{Conditioning, MOST_PIECES, Piece},
};
use crate::numeric::special::ln_sum_exp;
use crate::space::TargetSpace;

/// A component with a smaller share of a likelihood is accurate enough without slicing its cells.
const LEAST_CUT_SHARE: f64 = 1e-3;

/// A row, ready to be evaluated at many points.
pub(crate) struct JointRow<'a> {
    pub family: Family,
    pub space: &'a TargetSpace,
    /// Each component, and ln(weight × density) at its centre.
    pub parts: Vec<(Component<'a>, f64)>,
    pub chances: Vec<&'a [f64]>,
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
        let (parts, chances) = peaked.unzip();
        Self { family, space, parts, chances, whitened: vec![0.0; space.dims()] }
    }

    /// The log-density in the targets' own units. Along a target that is on a point mass or has a
    /// grid, it is a probability.
    pub fn ln_density(&mut self, y: &[f64]) -> f64 {
        if self.space.is_mixed() {
            return self.ln_mixed(y);
        }
        let mut z = vec![0.0; y.len()];
        self.space.read_point(y, &mut z) + self.ln_latent_density(&z)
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
        self.ln_latent_density(z) - self.ln_stretch(z)
    }

    /// [`Self::ln_height`] at each of some row-major latent points.
    pub fn ln_heights(&mut self, zs: &[f64]) -> Vec<f64> {
        let each = self.ln_latent_densities(zs).into_iter().zip(zs.chunks(self.space.dims()));
        each.map(|(ln_latent, z)| ln_latent - self.ln_stretch(z)).collect()
    }

    fn ln_stretch(&self, z: &[f64]) -> f64 {
        self.space.maps().zip(z).map(|(map, &z)| map.slope(z).ln()).sum()
    }

    pub fn ln_latent_density(&mut self, z: &[f64]) -> f64 {
        let Self { family, parts, whitened, .. } = self;
        ln_sum_exp(parts.iter().map(|(part, ln_peak)| {
            for ((offset, z), loc) in whitened.iter_mut().zip(z).zip(part.loc) {
                *offset = z - loc;
            }
            part.whiten(whitened);
            ln_peak - family.ln_joint_fall(whitened, part.dof)
        }))
    }

    /// The components' centres, row-major.
    pub fn centres(&self) -> Vec<f64> {
        self.parts.iter().flat_map(|(part, _)| part.loc).copied().collect()
    }
}
