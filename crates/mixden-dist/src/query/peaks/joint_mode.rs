//! The peak of the joint density of several targets, by climbing from the components' centres.

use crate::mixture::{component::Component, joint_row::JointRow};
use crate::numeric::linear::{dot, solve};
use crate::numeric::special::ln_sum_exp;
use crate::query::batch::{Cost, RowReader};
use crate::query::peaks::mode::FRINGE_SHARE;
use crate::{distribution::Distribution, error::Error};

/// Climbs start from this many centres: those where the density is highest.
const STARTS: usize = 16;
const MAX_STEPS: usize = 5000;
/// A climb that comes within this many of its components' scales of a peak has found that peak.
const SAME_PEAK: f64 = 0.2;

impl Distribution {
    pub(crate) fn highest_joint_peaks(&self) -> Result<Vec<f64>, Error> {
        let edges = |axis: usize| match self.space.kinds[axis].map.is_affine() {
            true => Ok(Vec::new()),
            false => self.marginal(axis)?.quantiles(&[FRINGE_SHARE, 1.0 - FRINGE_SHARE]),
        };
        let edges = (0..self.dims()).map(edges).collect::<Result<Vec<_>, _>>()?;
        let find = |rows: &mut RowReader, row: usize, out: &mut [f64]| {
            let core = self.space.maps().zip(&edges).map(|(map, edges)| {
                let edge = |side: usize| map.to_latent(edges[2 * row + side]);
                [map.lower.map_or(f64::MIN, |_| edge(0)), map.upper.map_or(f64::MAX, |_| edge(1))]
            });
            self.joint_mode(rows.joint(row), row, &Vec::from_iter(core), out);
        };
        Ok(self.fill(self.len(), self.dims(), Cost::NESTED_INTEGRAL, find))
    }

    /// `core` is each axis's latent range without the fringes at its bounds.
    fn joint_mode(&self, joint: &mut JointRow, row: usize, core: &[[f64; 2]], out: &mut [f64]) {
        let parts: Vec<Component> = self.components.row(row).collect();

        // As with one target, a spike in a fringe counts only with the height at the fringe's edge.
        let merit = |joint: &mut JointRow, z: &[f64]| {
            let inner =
                Vec::from_iter(z.iter().zip(core).map(|(z, [low, high])| z.max(*low).min(*high)));
            let height = joint.ln_height(z);
            // A climb that ran off to a bound has no finite height, and counts last.
            if height.is_finite() { height.min(joint.ln_height(&inner)) } else { f64::MIN }
        };
        let mut starts: Vec<_> =
            parts.iter().map(|part| (merit(joint, part.loc), part.loc)).collect();
        starts.sort_by(|a, b| b.0.total_cmp(&a.0));
        let precisions: Vec<_> = parts.iter().map(precision).collect();
        let peaks = starts.iter().take(STARTS).map(|&(_, start)| {
            let mut z = start.to_vec();
            match self.components.family.formulas().has_corner {
                true => self.climb_corners(joint, &parts, &mut z),
                false => drop(self.climb(joint, &parts, &precisions, &[], &mut z)),
            }
            (merit(joint, &z), z)
        });
        if let Some((_, z)) = peaks.reduce(|best, peak| if peak.0 > best.0 { peak } else { best }) {
            for ((out, z), map) in out.iter_mut().zip(z).zip(self.space.maps()) {
                *out = map.from_latent(z);
            }
        }
    }

    /// Each step maximises a quadratic that lies under the log-density, so it never descends.
    /// Returns whether it ended on a peak that isn't among the `known` ones.
    pub(super) fn climb(
        &self,
        joint: &mut JointRow,
        parts: &[Component],
        precisions: &[Vec<f64>],
        known: &[Vec<f64>],
        z: &mut [f64],
    ) -> bool {
        let (family, dims, maps) = (self.components.family, z.len(), self.space.maps());
        for _ in 0..MAX_STEPS {
            let terms = joint.shares_at(z).zip(parts).map(|((ln_share, squares), part)| {
                (ln_share, family.conditional(part.dof, dims, squares).0.powi(-2))
            });
            let terms: Vec<(f64, f64)> = terms.collect();
            let ln_density = ln_sum_exp(terms.iter().map(|term| term.0));
            let mut curvature = vec![0.0; dims * dims];
            let mut gradient: Vec<f64> =
                maps.clone().zip(&*z).map(|(map, &z)| map.pull(z)).collect();
            for ((part, precision), (ln_share, stiffness)) in
                parts.iter().zip(precisions).zip(terms)
            {
                let share = (ln_share - ln_density).exp() * stiffness;
                for (at, entry) in precision.iter().enumerate() {
                    curvature[at] += share * entry;
                    gradient[at / dims] += share * entry * (part.loc[at % dims] - z[at % dims]);
                }
            }
            let is_near = |peak: &Vec<f64>| {
                let offsets = Vec::from_iter(peak.iter().zip(&*z).map(|(peak, z)| peak - z));
                let terms =
                    curvature.chunks(dims).zip(&offsets).map(|(row, it)| it * dot(row, &offsets));
                terms.sum::<f64>() < SAME_PEAK * SAME_PEAK
            };
            if known.iter().any(is_near) {
                return false;
            }
            let step = solve(&mut curvature, gradient.clone());
            if !step.iter().all(|step| step.is_finite()) {
                return false;
            }
            let before = z.to_vec();
            z.iter_mut().zip(&step).for_each(|(z, step)| *z += step);

            let at_bound = maps.clone().zip(&*z).any(|(map, &z)| map.slope(z) == 0.0);
            if dot(&step, &gradient) < 1e-26 || before == z || at_bound {
                return !at_bound;
            }
        }
        true
    }

    /// Along any axis a Laplace mixture is convex between the components' centres, so each
    /// coordinate of a peak is that of some centre.
    fn climb_corners(&self, joint: &mut JointRow, parts: &[Component], z: &mut [f64]) {
        let mut height = joint.ln_height(z);
        loop {
            let before = height;
            for axis in 0..z.len() {
                for part in parts {
                    let old = std::mem::replace(&mut z[axis], part.loc[axis]);
                    match joint.ln_height(z) {
                        new if new > height => height = new,
                        _ => z[axis] = old,
                    }
                }
            }
            if height.total_cmp(&before).is_eq() {
                return;
            }
        }
    }
}

/// The inverse of a component's scale matrix, row-major.
pub(super) fn precision(part: &Component) -> Vec<f64> {
    let dims = part.loc.len();
    let mut columns = vec![0.0; dims * dims];
    for (axis, column) in columns.chunks_mut(dims).enumerate() {
        column[axis] = 1.0;
        part.whiten(column);
    }
    columns.chunks(dims).flat_map(|a| columns.chunks(dims).map(|b| dot(a, b))).collect()
}
