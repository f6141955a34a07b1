//! The covariance between targets.

use crate::family::Family;
use crate::integral::latent_panels::integrate_line;
use crate::mixture::component::{Component, Part};
use crate::mixture::target_row::TargetRow;
use crate::query::batch::{Cost, check_size};
use crate::space::kind::TargetKind;
use crate::{distribution::Distribution, error::Error, tail::Tail};

impl Distribution {
    /// The covariance matrix of each row: rows × targets × targets. Its diagonal is
    /// [`Self::var`]; an entry off the diagonal is NaN where tails are too heavy for it.
    pub fn cov(&self) -> Result<Vec<f64>, Error> {
        let dims = self.dims();
        if dims == 1 {
            return self.var();
        }
        check_size("cov", &[self.len(), dims, dims])?;
        let variances = self.var()?;
        let spaces = &self.space.kinds;
        let (family, are_independent) =
            (self.components.family, self.components.has_independent_axes());
        Ok(self.fill(self.len(), dims * dims, Cost::INTEGRAL, |_, row, out| {
            let parts: &[_] = &Vec::from_iter(self.components.row(row));
            for i in 0..dims {
                out[i * dims + i] = variances[row * dims + i];
                for j in 0..i {
                    // An affine target has a closed-form mean, so it is the one to take inside.
                    let axes = if spaces[i].map.is_affine() { [j, i] } else { [i, j] };
                    let pair = TargetPair { family, parts, axes, spaces: axes.map(|i| &spaces[i]) };
                    out[i * dims + j] = pair.covariance(are_independent);
                    out[j * dims + i] = out[i * dims + j];
                }
            }
        }))
    }
}

/// Two targets of one row: the outer and the inner one of a nested integral.
struct TargetPair<'a> {
    family: Family,
    parts: &'a [Component<'a>],
    axes: [usize; 2],
    spaces: [&'a TargetKind; 2],
}

impl TargetPair<'_> {
    fn covariance(&self, independent_axes: bool) -> f64 {
        let maps = self.spaces.map(|space| &space.map);
        let open_axes = maps.iter().filter(|map| !map.is_capped()).count();
        if self.parts.iter().any(|part| part.dof <= open_axes as f64) {
            f64::NAN
        } else if maps.iter().all(|map| map.is_affine()) {
            let [i, j] = self.axes;
            let within = |part: &Component| {
                part.weight
                    * (self.family.formulas().moments)(part.dof)[1]
                    * part.scale_product(i, j)
            };
            let between = self.between(|side, part| part.loc[self.axes[side]]);
            maps[0].scale * maps[1].scale * (between + self.parts.iter().map(within).sum::<f64>())
        } else if independent_axes {
            self.between(|side, part| {
                self.mean(side, [Part { weight: 1.0, ..Part::along(self.axes[side], part) }])
            })
        } else {
            self.nested_integral()
        }
    }

    /// The covariance of the components' means.
    fn between(&self, mean_of: impl Fn(usize, &Component) -> f64) -> f64 {
        let means = |part: &Component| (part.weight, [0, 1].map(|side| mean_of(side, part)));
        let means = Vec::from_iter(self.parts.iter().map(means));
        let [a, b] =
            [0, 1].map(|side| means.iter().map(|(weight, mean)| weight * mean[side]).sum::<f64>());
        means.iter().map(|(weight, mean)| weight * (mean[0] - a) * (mean[1] - b)).sum()
    }

    fn mean(&self, side: usize, parts: impl IntoIterator<Item = Part>) -> f64 {
        TargetRow::of(self.spaces[side], self.family, parts).mean()
    }

    /// Integrates (Y₁ − mean) · (E[Y₂ | Y₁] − mean) over the outer target's density.
    fn nested_integral(&self) -> f64 {
        let marginal =
            |side: usize| self.parts.iter().map(move |part| Part::along(self.axes[side], part));
        let means = [0, 1].map(|side| self.mean(side, marginal(side)));
        let [map, inner_map] = self.spaces.map(|space| &space.map);
        let outer = TargetRow::of(self.spaces[0], self.family, marginal(0)).mixture;
        let product = |parts: &[Component], z: f64| {
            let mut given: Vec<Part> = parts.iter().map(|part| self.conditional(part, z)).collect();
            let density: f64 = given.iter().map(|part| part.weight).sum();
            if density < f64::MIN_POSITIVE {
                return 0.0;
            }
            given.iter_mut().for_each(|part| part.weight /= density);
            density * (map.from_latent(z) - means[0]) * (self.mean(1, given) - means[1])
        };
        // The product can vanish by symmetry, so errors are measured against the marginals' spread.
        let spread = |side: usize| {
            let map = &self.spaces[side].map;
            let width = |part: Part| map.difference(part.loc - part.scale, 2.0 * part.scale);
            marginal(side).map(|part| part.weight * width(part)).sum::<f64>()
        };
        // Far out, each component's share falls as a power of z; a light tail's is zero.
        let rest = |tail: Tail, z: f64, distance: f64| {
            let growth = f64::from(map.bound(tail).is_none()) + f64::from(!inner_map.is_capped());
            let shares = self.parts.chunks(1).map(|part| product(part, z) / (part[0].dof - growth));
            distance * shares.sum::<f64>()
        };
        integrate_line(&outer, map, spread(0) * spread(1), |z| product(self.parts, z), rest)
    }

    /// A component's inner axis given `z` on the outer one, weighted by its density there.
    fn conditional(&self, component: &Component, z: f64) -> Part {
        let [outer, inner] = self.axes.map(|axis| Part::along(axis, component));
        let t = outer.standardise(z);
        let explained = component.scale_product(self.axes[0], self.axes[1]) / outer.scale;
        let unexplained = (1.0 - (explained / inner.scale).powi(2)).max(f64::EPSILON).sqrt();
        let (widening, dof) = self.family.conditional(component.dof, 1, t * t);
        Part {
            weight: outer.ln_density(self.family, z).exp(),
            loc: inner.loc + explained * t,
            scale: inner.scale * unexplained * widening,
            dof,
        }
    }
}
