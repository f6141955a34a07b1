//! The distribution of some targets, given observed values of the others.

use std::sync::Arc;

use crate::mixture::conditioning::{Conditioning, MOST_PIECES};
use crate::mixture::parameters::{Components, Scales, Values};
use crate::query::batch::{Cost, check_size};
use crate::space::TargetSpace;
use crate::{distribution::Distribution, error::Error, memory::Memory};

impl Distribution {
    /// The distribution of the other targets, in their order, given that those numbered in
    /// `targets` took `values`: one value for each of them, for all rows or for each row.
    ///
    /// A given target on a grid cuts each component in which it is correlated into several.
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
        let is_diagonal = matches!(self.components.scales, Scales::Diagonal(_));
        let is_full = !is_diagonal && rest.len() > 1;
        let space = TargetSpace::of(rest.iter().map(|&axis| self.space.kinds[axis].clone()));
        let places = Vec::from_iter(self.space.mass_places());
        let kept = Vec::from_iter(rest.iter().flat_map(|&axis| places[axis].clone()));
        // A component is its log-weight, degrees of freedom, locations, scales and chances.
        let scales = 2 + rest.len();
        let chances = scales + rest.len() * if is_full { rest.len() } else { 1 };
        let width = chances + kept.len();
        let is_cut = !is_diagonal && targets.iter().any(|&at| self.space.kinds[at].grid.is_some());
        let most = count * if is_cut { MOST_PIECES } else { 1 };
        // The components are held one after another, and then gathered by parameter.
        Memory::query("conditional").check::<f64>(3 * values.len * most * width)?;
        // Stands for a component that has no weight.
        let mut unused = vec![0.0; width];
        (unused[0], unused[1]) = (f64::NEG_INFINITY, 1.0);
        let diagonal = unused[scales..chances].iter_mut();
        diagonal.step_by(if is_full { rest.len() + 1 } else { 1 }).for_each(|scale| *scale = 1.0);

        let mut rows =
            self.fill(values.len, 1, Cost::INTEGRAL, |_, index, out: &mut [Vec<f64>]| {
                let ((row, y), out) = (values.get(index), &mut out[0]);
                let given = targets.iter().copied().zip(y.iter().copied());
                let Some(mut given) = Conditioning::new(family, &self.space, given, &rest) else {
                    return;
                };
                for (k, &weight) in self.components.row_weights(row).iter().enumerate() {
                    let (own, before) = (self.chances(row, k), out.len());
                    given.each_piece(
                        &self.components.get(row, k, weight),
                        own,
                        MOST_PIECES,
                        &mut |piece| {
                            let start = out.len();
                            out.resize(start + chances, 0.0);
                            (out[start], out[start + 1]) = (piece.ln_weight, piece.dof);
                            let (locs, scales) = out[start + 2..].split_at_mut(rest.len());
                            piece.write(locs, scales);
                            out.extend(kept.iter().map(|&mass| own[mass]));
                        },
                    );
                    if out.len() == before {
                        out.extend(&unused);
                    }
                }
            });
        let pieces = rows.iter().map(|row| row.len() / width).fold(count, usize::max);
        let mut weights = Vec::with_capacity(values.len * pieces);
        for (row, parts) in rows.iter_mut().enumerate() {
            parts.extend(unused.iter().cycle().take(pieces * width - parts.len()));
            let ln_weights = parts.iter().copied().step_by(width);
            let heaviest = ln_weights.clone().fold(f64::NEG_INFINITY, f64::max);
            if heaviest == f64::NEG_INFINITY {
                return Err(Error::ImpossibleCondition { row });
            }
            weights.extend(ln_weights.map(|ln_weight| (ln_weight - heaviest).exp()));
        }
        let gather = |from: usize, to: usize| {
            let parts = rows.iter().flat_map(|parts| parts.chunks(width));
            Vec::from_iter(parts.flat_map(|part| &part[from..to]).copied())
        };
        // Independent axes learn nothing but the weights, so what was shared stays shared.
        let (locs, own_scales) = match (&self.components.locs, &self.components.scales) {
            (Values::Shared(locs), Scales::Diagonal(Values::Shared(scales)))
                if self.components.has_independent_axes() =>
            {
                let of_rest = |all: &[f64]| {
                    let parts = all.chunks(dims).flat_map(|part| rest.iter().map(|&at| part[at]));
                    Values::Shared(parts.collect())
                };
                (of_rest(locs), of_rest(scales))
            }
            _ => (Values::PerRow(gather(2, scales)), Values::PerRow(gather(scales, chances))),
        };
        let components = Components {
            family,
            rows: values.len,
            count: pieces,
            dims: rest.len(),
            weights,
            locs,
            scales: if is_full { Scales::Cholesky } else { Scales::Diagonal }(own_scales),
            dof: family.formulas().has_dof.then(|| Values::PerRow(gather(1, 2))),
        };
        let (components, mass_weights) = match gather(chances, width) {
            own if rest.len() == 1 => components.beside_masses(&own, kept.len(), 0..kept.len()),
            own => (components, own),
        };
        Self::with_space(components, Arc::new(space), mass_weights)
    }
}
