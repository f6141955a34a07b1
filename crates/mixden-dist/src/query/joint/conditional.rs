//! The distribution of some targets, given observed values of the others.

use std::sync::Arc;

use crate::family::Family;
use crate::mixture::component::Component;
use crate::mixture::parameters::{Components, Scales, Values};
use crate::numeric::linear::dot;
use crate::query::batch::{Cost, check_size};
use crate::space::TargetSpace;
use crate::{distribution::Distribution, error::Error, memory::Memory};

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
        let is_full = matches!(self.components.scales, Scales::Cholesky(_)) && rest.len() > 1;
        let scales = 2 + rest.len();
        let width = scales + rest.len() * if is_full { rest.len() } else { 1 };
        // The components are held one after another, and then gathered by parameter.
        Memory::query("conditional").check::<f64>(3 * values.len * count * width)?;
        let parts = self.fill(values.len, count * width, Cost::INTEGRAL, |_, index, out| {
            let (row, y) = values.get(index);
            let latent = |(&axis, &y): (&usize, _)| self.space.kinds[axis].map.to_latent(y);
            let z = Vec::from_iter(targets.iter().zip(y).map(latent));
            for (k, &weight) in self.components.row_weights(row).iter().enumerate() {
                let part = self.components.get(row, k, weight);
                condition(family, &part, (targets, &z), &rest, &mut out[k * width..][..width]);
            }
        });

        let mut weights = Vec::with_capacity(values.len * count);
        for (row, parts) in parts.chunks(count * width).enumerate() {
            let ln_weights = parts.iter().copied().step_by(width);
            let heaviest = ln_weights.clone().fold(f64::NEG_INFINITY, f64::max);
            if heaviest == f64::NEG_INFINITY {
                return Err(Error::ImpossibleCondition { row });
            }
            weights.extend(ln_weights.map(|ln_weight| (ln_weight - heaviest).exp()));
        }
        // Independent axes learn nothing but the weights, so what was shared stays shared.
        let stays_shared = self.components.has_independent_axes() && self.components.are_shared();
        let gather = |from: usize, to: usize| {
            let all = parts.chunks(width).flat_map(|part| &part[from..to]).copied();
            match stays_shared && !parts.is_empty() {
                true => Values::Shared(all.take(count * (to - from)).collect()),
                false => Values::PerRow(all.collect()),
            }
        };
        let components = Components {
            family,
            rows: values.len,
            count,
            dims: rest.len(),
            weights,
            locs: gather(2, scales),
            scales: if is_full { Scales::Cholesky } else { Scales::Diagonal }(gather(
                scales, width,
            )),
            dof: family.formulas().has_dof.then(|| gather(1, 2)),
        };
        let space =
            TargetSpace::continuous(rest.iter().map(|&axis| self.space.kinds[axis].map).collect());
        Self::with_space(components, Arc::new(space), Vec::new())
    }
}

/// Writes a component's log-weight, degrees of freedom, locations and scales, once `known` axes are.
fn condition(
    family: Family,
    part: &Component,
    (known, z): (&[usize], &[f64]),
    rest: &[usize],
    out: &mut [f64],
) {
    let factor = part.correlation_factor(known.iter().chain(rest).copied());
    let (mut whitened, mut ln_weight) = (Vec::new(), part.weight.ln());
    for ((&axis, z), row) in known.iter().zip(z).zip(&factor) {
        let (scale, pivot) = (part.scale(axis), row[whitened.len()]);
        whitened.push(((z - part.loc[axis]) / scale - dot(row, &whitened)) / pivot);
        ln_weight -= (scale * pivot).ln();
    }
    ln_weight += (family.formulas().ln_joint_peak)(known.len() as f64, part.dof)
        - family.ln_joint_fall(&whitened, part.dof);
    let (widening, dof) = family.conditional(part.dof, known.len(), dot(&whitened, &whitened));
    (out[0], out[1]) = (ln_weight, dof);
    let (locs, scales) = out[2..].split_at_mut(rest.len());
    for (i, (&axis, row)) in rest.iter().zip(&factor[known.len()..]).enumerate() {
        locs[i] = part.loc[axis] + part.scale(axis) * dot(row, &whitened);
        let (first, start) = if part.is_diagonal() { (i, i) } else { (0, i * rest.len()) };
        for (out, entry) in scales[start..].iter_mut().zip(&row[known.len() + first..]) {
            *out = widening * part.scale(axis) * entry;
        }
    }
}
