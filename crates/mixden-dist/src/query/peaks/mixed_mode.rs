//! The mode of several targets of which some have point masses or grids.
//!
//! A probability and a density don't compare. So, as for one target, probability alone says which
//! targets lie on their masses, and the others are then where the pdf is highest.

use std::collections::HashMap;
use std::sync::Arc;

use crate::mixture::parameters::Components;
use crate::query::batch::Cost;
use crate::space::kind::off_masses;
use crate::space::{TargetSpace, grid::Grid};
use crate::{distribution::Distribution, error::Error};

/// Climbs over grids start from this many of the components' centres.
const STARTS: usize = 8;
/// The most times that the grids and the continuous targets take turns.
const MOST_TURNS: usize = 20;
/// Most components have far less weight than this once a target is given, and can't move a peak.
const LEAST_WEIGHT: f64 = 1e-14;

impl Distribution {
    pub(crate) fn mixed_modes(&self) -> Result<Vec<f64>, Error> {
        let of_row = |row| self.select(&[row]).and_then(|one| one.mixed_mode());
        let modes = self.each_row(Cost::NESTED_INTEGRAL, |_, row| Some(of_row(row)));
        Ok(modes.into_iter().flatten().collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The mode of a batch of one.
    fn mixed_mode(&self) -> Result<Vec<f64>, Error> {
        let (kinds, masses) = (&self.space.kinds, self.space.masses());
        let (mut weights, mut chances) =
            (self.components.weights.clone(), self.mass_weights().to_vec());
        let (mut mode, mut on_masses) = (vec![0.0; self.dims()], Vec::new());
        for ((axis, places), state) in
            self.space.mass_places().enumerate().zip(self.likeliest_states())
        {
            if let Some(&mass) = kinds[axis].point_masses.get(state) {
                mode[axis] = mass;
                on_masses.push(axis);
            } else if kinds[axis].grid.is_none() && masses > 0 {
                for (weight, chances) in weights.iter_mut().zip(chances.chunks_mut(masses)) {
                    *weight *= off_masses(&chances[places.clone()]);
                    chances[places.clone()].fill(0.0);
                }
            }
        }
        let rest = Vec::from_iter((0..self.dims()).filter(|axis| !on_masses.contains(axis)));
        if !rest.is_empty() {
            let components = Components { weights, ..self.components.clone() };
            let mut others = Self::with_space(components, Arc::clone(&self.space), chances)?;
            if !on_masses.is_empty() {
                others = others.given(&on_masses, &mode)?;
            }
            rest.iter().zip(others.highest_point()?).for_each(|(&axis, y)| mode[axis] = y);
        }
        Ok(mode)
    }

    /// For each target the number of its mass, or one past the last, in the likeliest of the
    /// combinations that are the likeliest for some component or one change away from the best.
    fn likeliest_states(&self) -> Vec<usize> {
        let places = Vec::from_iter(self.space.mass_places());
        let parts = Vec::from_iter(self.row_with_chances(0));
        let chance = |chances: &[f64], axis: usize, state: usize| {
            let own = &chances[places[axis].clone()];
            match self.space.kinds[axis].grid {
                Some(_) => f64::from(state == own.len()),
                None => own.get(state).copied().unwrap_or_else(|| off_masses(own)),
            }
        };
        let probability = |states: &[usize]| -> f64 {
            let of_part =
                |chances| (0..states.len()).map(move |at| chance(chances, at, states[at]));
            parts.iter().map(|(part, own)| part.weight * of_part(own).product::<f64>()).sum()
        };
        let own_best = parts.iter().map(|(_, own)| {
            let best = |axis: usize| highest(0..=places[axis].len(), |&it| chance(own, axis, it));
            Vec::from_iter((0..places.len()).map(best))
        });
        let mut best = highest(own_best, |states| probability(states));
        for axis in 0..places.len() {
            let changed = (0..=places[axis].len())
                .map(|state| [&best[..axis], &[state], &best[axis + 1..]].concat());
            best = highest(changed, |states| probability(states));
        }
        best
    }

    /// The peak of one row whose only point masses with any weight lie on grids.
    fn highest_point(&self) -> Result<Vec<f64>, Error> {
        let kinds = &self.space.kinds;
        let (rounded, smooth): (Vec<_>, Vec<_>) =
            (0..self.dims()).partition(|&at| kinds[at].grid.is_some());
        if self.dims() == 1 {
            return self.mode();
        }
        let space = TargetSpace::continuous(self.space.maps().copied().collect());
        let peak =
            Self::with_space(self.components.clone(), Arc::new(space), Vec::new())?.mode()?;
        if rounded.is_empty() {
            return Ok(peak);
        }
        let mut joint = self.joint_row(0);
        let centres = self.components.row(0).map(|part| {
            Vec::from_iter(kinds.iter().zip(part.loc).map(|(kind, &z)| kind.map.from_latent(z)))
        });
        let starts = centres.chain([peak]).map(|y| {
            let y = Vec::from_iter(kinds.iter().zip(y).map(|(kind, y)| kind.nearest(y)));
            (joint.ln_density(&y), y)
        });
        let mut starts = Vec::from_iter(starts);
        starts.sort_by(|a, b| b.0.total_cmp(&a.0));
        starts.dedup_by(|a, b| rounded.iter().all(|&axis| a.1[axis] == b.1[axis]));
        starts.truncate(STARTS);

        // The height of a grid point, where the continuous targets are at their best.
        let mut settled = HashMap::new();
        let mut settle = |mut y: Vec<f64>| {
            let cells = Vec::from_iter(rounded.iter().map(|&axis| y[axis].to_bits()));
            let find = || {
                let given = (!smooth.is_empty()).then(|| self.given(&rounded, &y)?.highest_point());
                let values = given.and_then(Result::ok).unwrap_or_default();
                smooth.iter().zip(values).for_each(|(&axis, value)| y[axis] = value);
                (joint.ln_density(&y), y)
            };
            settled.entry(cells).or_insert_with(find).clone()
        };
        let grids = Vec::from_iter(rounded.iter().filter_map(|&at| Some((at, kinds[at].grid?))));
        let mut seen = Vec::new();
        let peaks = starts.into_iter().map(|(_, start)| {
            let mut best = settle(start);
            for _ in 0..MOST_TURNS {
                let cells = Vec::from_iter(rounded.iter().map(|&axis| best.1[axis]));
                if seen.contains(&cells) {
                    break;
                }
                seen.push(cells);
                let around = neighbours(&best.1, &grids, &self.space).into_iter().map(&mut settle);
                best = highest(around.chain([best]), |it| it.0);
            }
            best
        });
        Ok(highest(peaks, |it| it.0).1)
    }

    /// The other targets, given that `targets` are as in `y`.
    fn given(&self, targets: &[usize], y: &[f64]) -> Result<Self, Error> {
        let mut rest =
            self.conditional(targets, &Vec::from_iter(targets.iter().map(|&axis| y[axis])))?;
        rest.components
            .weights
            .iter_mut()
            .filter(|it| **it < LEAST_WEIGHT)
            .for_each(|it| *it = 0.0);
        Ok(rest)
    }
}

/// The points one step along one grid, and those where one target is on a mass of its grid.
fn neighbours(y: &[f64], grids: &[(usize, Grid)], space: &TargetSpace) -> Vec<Vec<f64>> {
    let along = |&(axis, grid): &(usize, Grid)| {
        let steps = [-1.0, 1.0].map(|step| grid.value(grid.nearest_cell(y[axis]) + step));
        let values = steps.into_iter().chain(space.kinds[axis].point_masses.iter().copied());
        values.map(move |value| [&y[..axis], &[value], &y[axis + 1..]].concat())
    };
    grids.iter().flat_map(along).collect()
}

/// The last of the highest.
fn highest<T: Default>(all: impl Iterator<Item = T>, mut height: impl FnMut(&T) -> f64) -> T {
    let best = all.map(|it| (height(&it), it)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|it| it.1).unwrap_or_default()
}
