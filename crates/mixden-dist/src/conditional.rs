//! The distribution of some targets, given observed values of the others.

use std::sync::Arc;

use crate::batch::{check_size, cost};
use crate::component::{Component, dot};
use crate::{Components, Distribution, Error, Family, Memory, Scales, TargetSpace, Values};

/// One component, once some of its axes are known.
#[derive(Clone, Default)]
struct Given {
    ln_weight: f64,
    loc: Vec<f64>,
    scales: Vec<f64>,
    dof: f64,
}

impl Distribution {
    /// The distribution of the other targets, in their order, given that those numbered in
    /// `targets` took `values`: one value for each of them, for all rows or for each row.
    pub fn conditional(&self, targets: &[usize], values: &[f64]) -> Result<Self, Error> {
        let (dims, count, family) = (self.dims(), self.components.count, self.components.family);
        if let Some(&target) = targets.iter().find(|&&target| target >= dims) {
            return Err(Error::TargetOutOfRange { target, dims });
        }
        let rest: Vec<usize> = (0..dims).filter(|axis| !targets.contains(axis)).collect();
        if targets.is_empty() || rest.is_empty() || targets.len() + rest.len() != dims {
            return Err(Error::GivenTargets { dims });
        }
        let values = self.argument("values", values, targets.len())?;
        check_size("conditional", &[values.len, count, rest.len(), rest.len()])?;
        // Each component is held as a `Given` with two lists that grew by doubling, and then gathered.
        let each = 24 + 4 * rest.len() * (rest.len() + 1);
        Memory::query("conditional").check::<f64>(values.len * count * each)?;
        let rows = self.fill(
            (values.len, 1),
            cost::INTEGRAL,
            || (),
            |(), index, out: &mut [Vec<Given>]| {
                let (row, y) = values.get(index);
                let z: Vec<f64> = targets
                    .iter()
                    .zip(y)
                    .map(|(&axis, &y)| self.space.maps[axis].to_latent(y))
                    .collect();
                let weights = self.components.row_weights(row).iter().enumerate();
                let parts = weights.map(|(k, &weight)| self.components.get(row, k, weight));
                out[0] = parts.map(|part| condition(family, &part, (targets, &z), &rest)).collect();
            },
        );

        let mut weights = Vec::with_capacity(rows.len() * count);
        for (row, parts) in rows.iter().enumerate() {
            let heaviest =
                parts.iter().map(|part| part.ln_weight).fold(f64::NEG_INFINITY, f64::max);
            if heaviest == f64::NEG_INFINITY {
                return Err(Error::ImpossibleCondition { row });
            }
            weights.extend(parts.iter().map(|part| (part.ln_weight - heaviest).exp()));
        }
        // Independent axes learn nothing but the weights, so what was shared stays shared.
        let stays_shared = self.components.has_independent_axes() && self.components.are_shared();
        let gather = |of: fn(&Given) -> &[f64]| match rows.first() {
            Some(parts) if stays_shared => {
                Values::Shared(parts.iter().flat_map(of).copied().collect())
            }
            _ => Values::PerRow(rows.iter().flatten().flat_map(of).copied().collect()),
        };
        let components = Components {
            family,
            rows: rows.len(),
            count,
            dims: rest.len(),
            weights,
            locs: gather(|part| &part.loc),
            scales: match self.components.scales {
                Scales::Cholesky(_) if rest.len() > 1 => {
                    Scales::Cholesky(gather(|part| &part.scales))
                }
                _ => Scales::Diagonal(gather(|part| &part.scales)),
            },
            dof: (family == Family::StudentT)
                .then(|| gather(|part| std::slice::from_ref(&part.dof))),
        };
        let space =
            TargetSpace::continuous(rest.iter().map(|&axis| self.space.maps[axis]).collect());
        Self::with_space(components, Arc::new(space), Vec::new())
    }
}

fn condition(
    family: Family,
    part: &Component,
    (known, z): (&[usize], &[f64]),
    rest: &[usize],
) -> Given {
    let factor = part.correlation_factor(known.iter().chain(rest).copied());
    let (mut whitened, mut ln_weight) = (Vec::new(), part.weight.ln());
    for ((&axis, z), row) in known.iter().zip(z).zip(&factor) {
        let (scale, pivot) = (part.scale(axis), row[whitened.len()]);
        whitened.push(((z - part.loc[axis]) / scale - dot(row, &whitened)) / pivot);
        ln_weight -= (scale * pivot).ln();
    }
    ln_weight +=
        family.ln_joint_peak(known.len(), part.dof) - family.ln_joint_fall(&whitened, part.dof);
    let (widening, dof) = family.conditional(part.dof, known.len(), dot(&whitened, &whitened));
    let mut given = Given { ln_weight, dof, ..Given::default() };
    for (i, (&axis, row)) in rest.iter().zip(&factor[known.len()..]).enumerate() {
        let (scale, own) = (part.scale(axis), &row[known.len()..]);
        given.loc.push(part.loc[axis] + scale * dot(row, &whitened));
        let columns = if part.is_diagonal() { i..i + 1 } else { 0..rest.len() };
        given
            .scales
            .extend(columns.map(|j| own.get(j).map_or(0.0, |entry| widening * scale * entry)));
    }
    given
}
