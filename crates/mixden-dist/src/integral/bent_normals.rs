//! The moments of normal components under a bounded map, with the tail that may be joined to them.
//!
//! Each component is integrated on nodes of its own, so a narrow one costs the others nothing. The
//! map's nearest singularities are π from the real axis, which settles the nodes beforehand.

use std::f64::consts::{PI, TAU};

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::mixture::target_row::TargetRow;
use crate::numeric::lanes::{LANES, exp, ln_1p};
use crate::numeric::quadrature::{ORDERS, legendre_rule};
use crate::numeric::raw_moments::RawMoments;
use crate::numeric::special::{LN_SQRT_2PI, logistic, softplus};

/// The Gauss–Hermite rule of a standard normal, from NumPy's `hermegauss(8)`.
const HERMITE_NODES: [f64; 4] =
    [0.539_079_811_351_375_2, 1.636_519_042_435_108, 2.802_485_861_287_542, 4.144_547_186_125_894];
const HERMITE_WEIGHTS: [f64; 4] = [
    0.373_012_257_679_077_5,
    0.117_239_907_661_759,
    0.009_635_220_120_788_263,
    0.000_112_614_538_375_367_9,
];
/// That rule serves while a scale, times one more than the order, is under this.
const NARROW: f64 = 0.45;
/// Past this scale, Gauss–Legendre panels that grow from the bend take fewer nodes than even steps.
const WIDE: f64 = 4.0;
/// The longest of even steps.
pub(super) const WIDEST_STEP: f64 = 0.72;
/// Below this scale, the density itself sets those steps rather than the map.
const EVENLY_RESOLVED: f64 = 0.4;
/// The widest panel in scales, and that at the bend in units of the map's g.
const PANEL_SCALES: f64 = 9.5;
const BEND_PANEL: f64 = 7.0;

/// −ln of the error that even steps aim at. Each power of the logistic function deepens its pole.
#[inline(always)]
pub(super) fn digits(orders: usize) -> f64 {
    28.0 + 3.0 * orders as f64
}

/// How many even steps a scale's length needs.
#[inline(always)]
pub(super) fn even_steps(scale: f64, orders: usize) -> f64 {
    let resolved = scale.max(EVENLY_RESOLVED);
    (digits(orders) * resolved / (PI * TAU) + 0.25 / resolved).max(WIDEST_STEP.recip())
}

/// How many scales from its centre a component adds to moments.
#[inline(always)]
pub(super) fn reach(orders: usize) -> f64 {
    7.5 + 0.25 * orders as f64
}

/// How many more that is upwards, since below the bend the map is exponential.
#[inline(always)]
pub(super) fn tilt([loc, scale]: [f64; 2], orders: usize) -> f64 {
    (orders as f64 * scale).min((-loc / scale).max(0.0))
}

/// A row as the map's g sees it, turned so that values are measured up from the nearest bound,
/// where they are resolved best.
pub(super) struct BoundView {
    pub bound: f64,
    /// Turns g, and the distances from the bound.
    pub sign: f64,
    /// The turned g at the centre of the heaviest component, and its scale.
    pub typical: [f64; 2],
}

impl BoundView {
    /// The row has components.
    pub fn of(row: &TargetRow) -> Self {
        let (map, parts) = (row.map(), &row.mixture.parts);
        let heaviest = parts.iter().fold(&parts[0], |a, b| if a.weight > b.weight { a } else { b });
        let typical = map.link(row.mixture.within_joins(heaviest.loc));
        let is_upper = map.lower.is_none() || map.is_capped() && typical > 0.0;
        let (bound, sign) = if is_upper { (map.support().1, -1.0) } else { (map.support().0, 1.0) };
        Self { bound, sign, typical: [sign * typical, map.scale * heaviest.scale] }
    }
}

/// Whether differences of the map's values would cancel across a component.
pub(super) fn is_too_narrow(loc: f64, scale: f64) -> bool {
    scale <= 1e-4 * (1.0 + loc.abs())
}

/// The logistic function if `is_capped`, and else the softplus.
#[inline(always)]
pub(super) fn bend_lanes<S: Simd>(is_capped: bool, g: f64x8<S>) -> f64x8<S> {
    let small = exp(-g.abs());
    match is_capped {
        true => g.simd_lt(0.0).select(small, f64x8::splat(g.simd, 1.0)) / (small + 1.0),
        false => g.max(0.0) + ln_1p(small),
    }
}

impl TargetRow<'_> {
    /// The first `orders` moments of normal components under a bound and on no grid, with any point
    /// masses and tail. `None` if they are too narrow, or there are none.
    pub fn bent_normal_moments(&self, orders: usize) -> Option<RawMoments> {
        let (map, mixture) = (self.map(), &self.mixture);
        let BoundView { bound, sign, typical } =
            mixture.parts.first().map(|_| BoundView::of(self))?;
        if is_too_narrow(typical[0], typical[1]) {
            return None;
        }
        let (is_capped, joined) = (map.is_capped(), mixture.joined.first());
        let centre = if is_capped { logistic(typical[0]) } else { softplus(typical[0]) };
        let join = joined.map_or(f64::INFINITY, |joined| sign * map.link(joined.join.z));

        let mut nodes = NodeList::default();
        let mut sums = [0.0; ORDERS];
        for parts in mixture.parts.chunks(32) {
            vectorized!(Isa::active(), simd => {
                nodes.0.clear();
                for part in parts {
                    let shape = [sign * map.link(part.loc), map.scale * part.scale];
                    nodes.add(simd, part.weight / mixture.total, shape, join, orders);
                }
                let mut lanes = [f64x8::splat(simd, 0.0); ORDERS];
                for &[g, weight] in &nodes.0 {
                    let gap = bend_lanes(is_capped, f64x8::load_array(simd, g)) - centre;
                    let mut term = f64x8::load_array(simd, weight);
                    for sum in &mut lanes {
                        term *= gap;
                        *sum += term;
                    }
                }
                for (sum, lanes) in sums.iter_mut().zip(lanes) {
                    *sum += lanes.reduce_sum();
                }
            });
        }
        let unit = map.unit();
        let mut raw: [f64; ORDERS] = std::array::from_fn(|p| sums[p] * unit.powi(p as i32 + 1));
        if let Some(joined) = joined {
            let gap = (unit * (softplus(join) - centre)).max(0.0);
            for (p, beyond) in joined.curve().moments(gap, orders)[..orders].iter().enumerate() {
                raw[p] += joined.share() * (beyond + gap.powi(p as i32 + 1));
            }
        }
        raw.iter_mut().step_by(2).for_each(|odd| *odd *= sign);
        let own = (mixture.total, RawMoments { centre: sign * unit * centre, raw });
        let masses = self.masses().map(|(mass, weight)| (weight, RawMoments::point(mass - bound)));
        Some(RawMoments::mixed(masses.chain([own])).shifted(bound))
    }
}

/// Values of g and their probabilities.
#[derive(Default)]
pub(super) struct NodeList(pub Vec<[[f64; LANES]; 2]>);

impl NodeList {
    /// Adds the nodes of a component, as far as `join`.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        weight: f64,
        [loc, scale]: [f64; 2],
        join: f64,
        orders: usize,
    ) {
        let (order, reach) = (orders as f64, reach(orders));
        let top = reach + tilt([loc, scale], orders);
        let cut = (join - loc) / scale;
        if cut >= top && scale * (1.0 + order) < NARROW {
            let signs = f64x8::from_fn(simd, |lane| if lane < 4 { -scale } else { scale });
            let g = f64x8::from_fn(simd, |lane| HERMITE_NODES[lane % 4]).mul_add(signs, loc);
            let weights = f64x8::from_fn(simd, |lane| HERMITE_WEIGHTS[lane % 4]) * weight;
            self.0.push([g.to_array(), weights.to_array()]);
        } else if cut >= top && scale < WIDE {
            let vectors = ((top + reach) * even_steps(scale, orders) / LANES as f64).ceil();
            let step = (top + reach) / (vectors * LANES as f64);
            let mut t = f64x8::from_fn(simd, |lane| lane as f64 + 0.5).mul_add(step, -reach);
            for _ in 0..vectors as usize {
                self.push(t, f64x8::splat(simd, weight * step), [loc, scale]);
                t += step * LANES as f64;
            }
        } else {
            let (mut at, end, [nodes, weights]) = (-reach, cut.min(top), legendre_rule());
            while at < end {
                // Panels shrink towards the bend, or towards a join that comes first.
                let past = loc + scale * at - join.min(0.0);
                let graded = BEND_PANEL.max(-0.85 * past).max(5.0 * past) / scale;
                let next = (at + graded.min(PANEL_SCALES)).max(at.next_up()).min(end);
                for (nodes, weights) in nodes.chunks_exact(LANES).zip(weights.chunks_exact(LANES)) {
                    let t = f64x8::from_slice(simd, nodes).mul_add(next - at, at);
                    self.push(
                        t,
                        f64x8::from_slice(simd, weights) * (weight * (next - at)),
                        [loc, scale],
                    );
                }
                at = next;
            }
        }
    }

    /// Adds standardised nodes, each of which stands for some length.
    #[inline(always)]
    fn push<S: Simd>(&mut self, t: f64x8<S>, lengths: f64x8<S>, [loc, scale]: [f64; 2]) {
        let density = exp((t * t).mul_add(-0.5, -LN_SQRT_2PI));
        self.0.push([t.mul_add(scale, loc).to_array(), (lengths * density).to_array()]);
    }
}
