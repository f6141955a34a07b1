//! The covariance of two continuous targets in one row.

use crate::family::Family;
use crate::integral::{bent_pairs::bent_covariance, latent_panels::integrate_line};
use crate::mixture::component::{Component, Part};
use crate::mixture::target_row::TargetRow;
use crate::space::kind::TargetKind;
use crate::tail::Tail;

/// The covariance of pairs whose weights sum to 1.
pub(super) fn weighted_covariance(pairs: &[(f64, [f64; 2])]) -> f64 {
    let [a, b] = [0, 1].map(|side| pairs.iter().map(|(weight, it)| weight * it[side]).sum::<f64>());
    pairs.iter().map(|(weight, it)| weight * (it[0] - a) * (it[1] - b)).sum()
}

/// Two targets of one row: the outer and the inner one of a nested integral.
pub(super) struct TargetPair<'a> {
    family: Family,
    parts: &'a [Component<'a>],
    axes: [usize; 2],
    kinds: [&'a TargetKind; 2],
}

impl<'a> TargetPair<'a> {
    pub fn new(
        family: Family,
        parts: &'a [Component<'a>],
        kinds: &'a [TargetKind],
        [i, j]: [usize; 2],
    ) -> Self {
        // An affine target has a closed-form mean, so it is the one to take inside.
        let axes = if kinds[i].map.is_affine() { [j, i] } else { [i, j] };
        Self { family, parts, axes, kinds: axes.map(|axis| &kinds[axis]) }
    }

    pub fn covariance(&self, independent_axes: bool) -> f64 {
        let maps = self.kinds.map(|kind| &kind.map);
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
        weighted_covariance(&Vec::from_iter(self.parts.iter().map(means)))
    }

    fn mean(&self, side: usize, parts: impl IntoIterator<Item = Part>) -> f64 {
        TargetRow::of(self.kinds[side], self.family, parts).mean()
    }

    /// Integrates (Y₁ − mean) · (E[Y₂ | Y₁] − mean) over the outer target's density.
    fn nested_integral(&self) -> f64 {
        let marginal =
            |side: usize| self.parts.iter().map(move |part| Part::along(self.axes[side], part));
        let means = [0, 1].map(|side| self.mean(side, marginal(side)));
        let [map, inner_map] = self.kinds.map(|kind| &kind.map);
        if self.family == Family::Normal
            && let Some(quick) = bent_covariance(self.parts, self.axes, [map, inner_map], means)
        {
            return quick;
        }
        let outer = TargetRow::of(self.kinds[0], self.family, marginal(0)).mixture;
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
            let map = &self.kinds[side].map;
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
