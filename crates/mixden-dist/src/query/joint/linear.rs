//! The distribution of a weighted sum of the targets.

use std::sync::Arc;

use crate::family::Family;
use crate::mixture::parameters::{Components, FINITE, Scales, Values};
use crate::numeric::linear::{dot, norm};
use crate::query::batch::{Cost, check_size};
use crate::space::{TargetSpace, kind::TargetKind, map::TargetMap};
use crate::{distribution::Distribution, error::Error};

impl Distribution {
    /// The exact distribution of Σ weight × target: one weight for each target, for all rows or for
    /// each row. A row whose weights are all 0 gets a point mass at 0.
    ///
    /// Only normal and Student-t components stay in their family under a sum, and only if no target
    /// with a weight has bounds.
    pub fn linear(&self, weights: &[f64]) -> Result<Self, Error> {
        let (dims, Components { family, count, .. }) = (self.dims(), &self.components);
        let given = self.argument("weights", weights, dims)?;
        FINITE.check_each("weights", weights.iter().copied(), dims)?;
        self.check_summable(weights)?;
        check_size("linear", &[given.len, *count, 6])?;
        let sums = self.fill(given.len, 2 * count, Cost::of(dims), |_, index, out| {
            let (row, weights) = given.get(index);
            let maps = || weights.iter().zip(self.space.maps());
            let shift: f64 = maps().map(|(weight, map)| weight * map.shift).sum();
            let latent = Vec::from_iter(maps().map(|(weight, map)| weight * map.scale));
            let mut loadings = vec![0.0; dims];
            for (at, out) in out.chunks_exact_mut(2).enumerate() {
                let part = self.components.get(row, at, 1.0);
                for (axis, loading) in loadings.iter_mut().enumerate() {
                    let end = if part.is_diagonal() { axis + 1 } else { dims };
                    *loading = (axis..end).map(|i| latent[i] * part.factor(i, axis)).sum();
                }
                let scale = norm(loadings.iter().copied()).max(f64::MIN_POSITIVE);
                (out[0], out[1]) = (shift + dot(&latent, part.loc), scale);
            }
        });
        let rows = Vec::from_iter((0..given.len).map(|index| given.get(index).0));
        let is_flat = |index| given.get(index).1.iter().all(|&weight| weight == 0.0);
        let flat = Vec::from_iter((0..given.len).map(|index| f64::from(is_flat(index))));
        let shares = rows.iter().zip(&flat).flat_map(|(&row, flat)| {
            self.components.row_weights(row).iter().map(move |share| share * (1.0 - flat))
        });
        let column = |at| Values::PerRow(sums.iter().skip(at).step_by(2).copied().collect());
        let components = Components {
            family: *family,
            rows: given.len,
            count: *count,
            dims: 1,
            weights: shares.collect(),
            locs: column(0),
            scales: Scales::Diagonal(column(1)),
            dof: self.components.dof.as_ref().map(|dof| dof.select(&rows, *count)),
        };
        if flat.contains(&1.0) {
            let kind = TargetKind {
                point_masses: vec![0.0],
                ..TargetKind::continuous(TargetMap::IDENTITY)
            };
            return Self::with_space(components, Arc::new(TargetSpace::of([kind])), flat);
        }
        let [lower, upper] = self.tails;
        let is_mirrored = weights.first().is_some_and(|&weight| weight < 0.0);
        Self::new(components)?.with_tails(if is_mirrored { [upper, lower] } else { [lower, upper] })
    }

    fn check_summable(&self, weights: &[f64]) -> Result<(), Error> {
        let refuse = |cause: String| Err(Error::NoExactSum { cause });
        for (target, kind) in self.space.kinds.iter().enumerate() {
            if weights.iter().skip(target).step_by(self.dims()).all(|&weight| weight == 0.0) {
                continue;
            } else if !kind.is_continuous() {
                return refuse(format!(
                    "target {target} has a grid or point masses, which `resolution = 0` and an empty `point_masses` drop"
                ));
            } else if !kind.map.is_affine() {
                return refuse(format!("target {target} has bounds, which `support = real` drops"));
            }
        }
        let has_one_sign = weights.iter().all(|weight| weight * weights[0].signum() > 0.0);
        if self.dims() > 1 && self.components.family == Family::Laplace {
            refuse("the components are Laplace".into())
        } else if self.tails != [None; 2] && !has_one_sign {
            refuse("the target has fitted tails, and its weight changes sign".into())
        } else {
            Ok(())
        }
    }
}
