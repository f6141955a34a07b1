//! The covariance between targets.

use crate::batch::{check_size, cost};
use crate::component::{Component, Part};
use crate::march::March;
use crate::mixture::Mixture;
use crate::quadrature::{Integrals, NODES, ORDERS};
use crate::row::Row;
use crate::{Distribution, Error, Family, Tail, TargetSpace};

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
        let spaces: Vec<_> =
            self.space.maps.iter().map(|&map| TargetSpace::continuous(vec![map])).collect();
        Ok(self.fill(
            (self.len(), dims * dims),
            cost::INTEGRAL,
            || (),
            |(), row, out| {
                let parts: Vec<_> = self.components.row(row).collect();
                for i in 0..dims {
                    out[i * dims + i] = variances[row * dims + i];
                    for j in 0..i {
                        // An affine target has a closed-form mean, so it is the one to take inside.
                        let axes = if spaces[i].maps[0].is_affine() { [j, i] } else { [i, j] };
                        let pair = Pair {
                            family: self.components.family,
                            parts: &parts,
                            axes,
                            spaces: axes.map(|axis| &spaces[axis]),
                        };
                        let covariance = pair.covariance(self.components.has_independent_axes());
                        (out[i * dims + j], out[j * dims + i]) = (covariance, covariance);
                    }
                }
            },
        ))
    }
}

/// Two targets of one row: the outer and the inner one of a nested integral.
struct Pair<'a> {
    family: Family,
    parts: &'a [Component<'a>],
    axes: [usize; 2],
    spaces: [&'a TargetSpace; 2],
}

impl Pair<'_> {
    fn covariance(&self, independent_axes: bool) -> f64 {
        let maps = self.spaces.map(|space| &space.maps[0]);
        let open_axes =
            maps.iter().filter(|map| map.lower.is_none() || map.upper.is_none()).count();
        if self.parts.iter().any(|part| part.dof <= open_axes as f64) {
            f64::NAN
        } else if maps.iter().all(|map| map.is_affine()) {
            let [i, j] = self.axes;
            let within = |part: &Component| {
                part.weight * self.family.moments(part.dof)[1] * part.scale_product(i, j)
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
        let means: Vec<_> = self
            .parts
            .iter()
            .map(|part| (part.weight, [0, 1].map(|side| mean_of(side, part))))
            .collect();
        let [a, b] =
            [0, 1].map(|side| means.iter().map(|(weight, mean)| weight * mean[side]).sum::<f64>());
        means.iter().map(|(weight, mean)| weight * (mean[0] - a) * (mean[1] - b)).sum()
    }

    fn mean(&self, side: usize, parts: impl IntoIterator<Item = Part>) -> f64 {
        let mut row = Row::new(self.spaces[side], self.family);
        row.mixture.set(parts);
        row.mean()
    }

    /// Integrates (Y₁ − mean) · (E[Y₂ | Y₁] − mean) over the outer target's density.
    fn nested_integral(&self) -> f64 {
        let marginal =
            |side: usize| self.parts.iter().map(move |part| Part::along(self.axes[side], part));
        let means = [0, 1].map(|side| self.mean(side, marginal(side)));
        let [map, inner_map] = self.spaces.map(|space| &space.maps[0]);
        let mut outer = Mixture::new(self.family);
        outer.set(marginal(0));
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
            let map = &self.spaces[side].maps[0];
            marginal(side)
                .map(|part| part.weight * map.difference(part.loc - part.scale, 2.0 * part.scale))
                .sum::<f64>()
        };
        let mut integrals = Integrals::new(1).relative_to(spread(0) * spread(1));
        for tail in [Tail::Lower, Tail::Upper] {
            let march = March::new(&outer, map, tail);
            let start = tail.sign() * outer.parts[0].loc;
            let end = march.horizon(start);
            let lasted = march.integrate((start, end), &mut integrals, |anchor, offsets| {
                let mut values = [[0.0; NODES]; ORDERS];
                values[0] = offsets.map(|offset| product(self.parts, anchor + offset));
                values
            });
            if lasted && self.family == Family::StudentT {
                // From here each component's share falls as a power of z.
                let inner_grows = inner_map.lower.is_none() || inner_map.upper.is_none();
                let growth = f64::from(u8::from(map.bound(tail).is_none()) + u8::from(inner_grows));
                let rest = self
                    .parts
                    .chunks(1)
                    .map(|part| product(part, tail.sign() * end) / (part[0].dof - growth));
                let rest = (end - start) * rest.sum::<f64>();
                integrals.add(|_| rest);
            }
        }
        integrals.totals[0]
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
