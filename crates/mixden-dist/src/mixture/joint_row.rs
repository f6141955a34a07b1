//! The joint density of one row of several targets.

use crate::family::Family;
use crate::mixture::{component::Component, parameters::Components};
use crate::numeric::{linear::dot, special::ln_sum_exp};
use crate::space::TargetSpace;

/// A row, ready to be evaluated at many points.
pub(crate) struct JointRow<'a> {
    family: Family,
    space: &'a TargetSpace,
    /// Each component, and ln(weight × density) at its centre.
    parts: Vec<(Component<'a>, f64)>,
    latent: Vec<f64>,
    whitened: Vec<f64>,
}

impl<'a> JointRow<'a> {
    pub fn new(components: &'a Components, space: &'a TargetSpace, row: usize) -> Self {
        let (family, room) = (components.family, vec![0.0; components.dims]);
        let parts = components.row(row).map(|part| (part, part.ln_weighted_peak(family))).collect();
        Self { family, space, parts, latent: room.clone(), whitened: room }
    }

    /// The log-density in the targets' own units.
    pub fn ln_density(&mut self, y: &[f64]) -> f64 {
        let mut ln_jacobian = 0.0;
        for ((z, map), &y) in self.latent.iter_mut().zip(self.space.maps()).zip(y) {
            let Some(y) = map.reading(y) else { return f64::NEG_INFINITY };
            *z = map.to_latent(y);
            ln_jacobian += map.ln_jacobian(y);
        }
        ln_sum_exp(self.shares().map(|(ln_share, _)| ln_share)) + ln_jacobian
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
