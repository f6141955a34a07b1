//! The peak of the joint density of several targets, by climbing from the components' centres.

use crate::mixture::joint_row::JointRow;
use crate::query::batch::{Cost, RowReader};
use crate::query::peaks::climb::{ClimbEnd, Climber};
use crate::query::peaks::mode::FRINGE_SHARE;
use crate::{distribution::Distribution, error::Error, watch::checkpoint};

/// Climbs start from this many centres: those where the density is highest.
const STARTS: usize = 16;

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
            joint_mode(rows.joint(row), &Vec::from_iter(core), out);
        };
        Ok(self.fill(self.len(), self.dims(), Cost::NESTED_INTEGRAL, find))
    }
}

/// `core` is each axis's latent range without the fringes at its bounds.
fn joint_mode(joint: &mut JointRow, core: &[[f64; 2]], out: &mut [f64]) {
    let centres = joint.centres();
    let mut starts =
        Vec::from_iter(merits(joint, core, &centres).into_iter().zip(centres.chunks(core.len())));
    starts.sort_by(|a, b| b.0.total_cmp(&a.0));
    starts.dedup_by_key(|start| start.1);
    let climber = (!joint.family.formulas().has_corner).then(|| Climber::new(joint));
    let (mut peaks, mut ends) = (Vec::new(), Vec::new());
    for (_, start) in starts.iter().take(STARTS) {
        let mut z = start.to_vec();
        match climber.as_ref().map(|climber| climber.climb(&peaks, &mut z)) {
            None => climb_corners(joint, &mut z),
            Some(ClimbEnd::NewPeak) => peaks.push(z.clone()),
            Some(ClimbEnd::KnownPeak) => continue,
            Some(ClimbEnd::Lost) => {}
        }
        ends.extend(z);
    }
    let ends = merits(joint, core, &ends).into_iter().zip(ends.chunks(core.len()));
    if let Some((_, z)) = ends.reduce(|best, peak| if peak.0 > best.0 { peak } else { best }) {
        for ((out, &z), map) in out.iter_mut().zip(z).zip(joint.space.maps()) {
            *out = map.from_latent(z);
        }
    }
}

/// The heights of some latent points. As with one target, a spike in a fringe counts only with the
/// height at the fringe's edge.
fn merits(joint: &mut JointRow, core: &[[f64; 2]], zs: &[f64]) -> Vec<f64> {
    let inner = zs.iter().zip(core.iter().cycle()).map(|(z, [low, high])| z.max(*low).min(*high));
    let (inner, heights) = (Vec::from_iter(inner), joint.ln_heights(zs));
    let edges = if inner == zs { heights.clone() } else { joint.ln_heights(&inner) };
    // A climb that ran off to a bound has no finite height, and counts last.
    let merit =
        |(height, edge): (f64, f64)| if height.is_finite() { height.min(edge) } else { f64::MIN };
    heights.into_iter().zip(edges).map(merit).collect()
}

/// Along any axis a Laplace mixture is convex between the components' centres, so each
/// coordinate of a peak is that of some centre.
fn climb_corners(joint: &mut JointRow, z: &mut [f64]) {
    let (mut height, centres) = (joint.ln_height(z), joint.centres());
    loop {
        let before = height;
        for axis in 0..z.len() {
            checkpoint();
            let mut moved = z.repeat(joint.parts.len());
            (axis..moved.len()).step_by(z.len()).for_each(|at| moved[at] = centres[at]);
            for (new, moved) in joint.ln_heights(&moved).into_iter().zip(moved.chunks(z.len())) {
                if new > height {
                    (height, z[axis]) = (new, moved[axis]);
                }
            }
        }
        if height.total_cmp(&before).is_eq() {
            return;
        }
    }
}
