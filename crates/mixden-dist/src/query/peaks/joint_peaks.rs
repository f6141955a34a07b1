//! Every peak of the joint density of several targets.

use serde::{Deserialize, Serialize};

use crate::mixture::{component::Component, joint_row::JointRow};
use crate::query::batch::Cost;
use crate::query::peaks::climb::{ClimbEnd, Climber};
use crate::query::peaks::mode::Mode;
use crate::{distribution::Distribution, error::Error, watch::checkpoint};

/// A centre where its own component has less than this of an equal share lies on others' slopes.
const LEAST_SHARE: f64 = 0.1;
/// A step of this many scales tells a slope from a peak, and leaves a saddle.
const NUDGE: f64 = 1e-6;

/// A local maximum of a joint density.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointMode {
    /// Where it is: a value for each target.
    pub values: Vec<f64>,
    /// The pdf there.
    pub density: f64,
}

impl Distribution {
    /// The peaks of each row's joint density, highest first: all that a climb from a component's
    /// centre reaches. The targets must be continuous.
    pub fn joint_modes(&self) -> Result<Vec<Vec<JointMode>>, Error> {
        let mut rows = if self.dims() == 1 {
            let own = |mode: Mode| JointMode { values: vec![mode.value], density: mode.density };
            self.modes()?.into_iter().map(|row| row.into_iter().map(own).collect()).collect()
        } else if self.space.is_mixed() {
            return Err(Error::MixedPeaks);
        } else {
            self.each_row(Cost::NESTED_INTEGRAL, |rows, row| self.joint_peaks(rows.joint(row), row))
        };
        rows.iter_mut()
            .for_each(|row: &mut Vec<_>| row.sort_by(|a, b| b.density.total_cmp(&a.density)));
        Ok(rows)
    }

    fn joint_peaks(&self, joint: &mut JointRow, row: usize) -> Vec<JointMode> {
        let parts = Vec::from_iter(self.components.row(row));
        let climber = (!joint.family.formulas().has_corner).then(|| Climber::new(joint));
        let mut peaks = Vec::<Vec<f64>>::new();
        for (index, ln_density) in
            joint.ln_latent_densities(&joint.centres()).into_iter().enumerate()
        {
            let (part, ln_own) = joint.parts[index];
            if ln_own - ln_density < (LEAST_SHARE / parts.len() as f64).ln() {
                continue;
            }
            let mut z = part.loc.to_vec();
            let is_new = if let Some(climber) = &climber {
                for (axis, z) in z.iter_mut().enumerate() {
                    *z += NUDGE * part.scale(axis) / (1.0 + axis as f64).sqrt();
                }
                climber.climb(&peaks, &mut z) == ClimbEnd::NewPeak
            } else {
                checkpoint();
                nearest_corner_peak(joint, &parts, &mut z);
                !peaks.contains(&z)
            };
            peaks.extend(is_new.then_some(z));
        }
        let heights = joint.ln_heights(&peaks.concat());
        let found = peaks.iter().zip(heights).map(|(z, ln_height)| JointMode {
            values: self.space.maps().zip(z).map(|(map, &z)| map.from_latent(z)).collect(),
            density: ln_height.exp(),
        });
        found.filter(|peak| peak.density.is_finite()).collect()
    }
}

/// Between centres a Laplace mixture is convex along each axis, so a rise goes on to the next one.
fn nearest_corner_peak(joint: &mut JointRow, parts: &[Component], z: &mut [f64]) {
    let (mut height, mut has_moved) = (joint.ln_height(z), true);
    while std::mem::take(&mut has_moved) {
        for (axis, sign) in (0..z.len()).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
            let here = z[axis];
            let ahead = parts.iter().filter(|part| sign * (part.loc[axis] - here) > 0.0);
            let Some(next) =
                ahead.min_by(|a, b| (sign * a.loc[axis]).total_cmp(&(sign * b.loc[axis])))
            else {
                continue;
            };
            let mut height_at = |value: f64| {
                z[axis] = value;
                joint.ln_height(z)
            };
            let step = NUDGE * next.scale(axis).min((next.loc[axis] - here).abs());
            let (nearby, there) = (height_at(here + sign * step), height_at(next.loc[axis]));
            if nearby >= height && there > height {
                (height, has_moved) = (there, true);
            } else {
                z[axis] = here;
            }
        }
    }
}
