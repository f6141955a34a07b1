//! The covariance of two targets under normal components, if a bound bends the first or both.

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::family::Family;
use crate::integral::bent_normals::{NodeList, bend_lanes, even_steps, reach, tilt};
use crate::mixture::component::{Component, Part};
use crate::space::map::TargetMap;

/// Past this scale in a map's g, even steps are too many.
const WIDEST: f64 = 12.0;

/// E[(Y₁ − mean)(Y₂ − mean)], by even steps along the first target of each component, and the mean
/// of the second at each. `None` if a component is too wide.
pub(crate) fn bent_covariance(
    parts: &[Component],
    axes: [usize; 2],
    maps: [&TargetMap; 2],
    means: [f64; 2],
) -> Option<f64> {
    // Turned so, every map with one bound is a softplus.
    let signs = maps.map(|map| if map.lower.is_none() && map.upper.is_some() { -1.0 } else { 1.0 });
    let (inner_map, unit) = (maps[1], signs[1] * maps[1].unit());
    let centre = (means[1] - inner_map.lower.or(inner_map.upper).unwrap_or(0.0)) / unit;
    let (mut total, mut nodes) = (0.0, NodeList::default());
    for part in parts {
        let [outer, inner] = axes.map(|axis| Part::along(axis, part));
        let rho = part.scale_product(axes[0], axes[1]) / (outer.scale * inner.scale);
        let [own, other] = [(0, outer), (1, inner)]
            .map(|(at, part)| [signs[at] * maps[at].link(part.loc), maps[at].scale * part.scale]);
        let bent = if inner_map.is_affine() { [0.0, own[1]] } else { other };
        if own[1].max(bent[1]) > WIDEST {
            return None;
        }
        // The logistic function is exponential on both sides.
        let tilt = |at: usize, [loc, scale]: [f64; 2]| {
            tilt([if maps[at].is_capped() { -loc.abs() } else { loc }, scale], 1)
        };
        let reach = reach(2) + tilt(0, own) + tilt(1, bent);
        let count = (2.0 * reach * even_steps(own[1].max(rho.abs() * bent[1]), 2)).ceil();
        let (step, left) =
            (2.0 * reach / count, other[1] * (1.0 - rho * rho).max(f64::EPSILON).sqrt());
        total += vectorized!(Isa::active(), simd => {
            let mut straight = 0.0;
            nodes.0.clear();
            for node in 0..count as usize {
                let t = (node as f64 + 0.5) * step - reach;
                let gap = maps[0].from_latent(outer.loc + t * outer.scale) - means[0];
                let weight = part.weight * step * Family::Normal.ln_pdf(t, 0.0).exp() * gap;
                let loc = other[0] + signs[1] * rho * other[1] * t;
                match inner_map.is_affine() {
                    true => straight += weight * (loc - centre),
                    false => nodes.add(simd, weight, [loc, left], f64::INFINITY, 1),
                }
            }
            let mut sum = f64x8::splat(simd, 0.0);
            for &[g, weight] in &nodes.0 {
                let gap = bend_lanes(inner_map.is_capped(), f64x8::load_array(simd, g)) - centre;
                sum = gap.mul_add(f64x8::load_array(simd, weight), sum);
            }
            straight + sum.reduce_sum()
        });
    }
    Some(unit * total)
}
