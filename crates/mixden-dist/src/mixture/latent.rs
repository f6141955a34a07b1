//! One row's latent mixture along one axis, laid out for SIMD evaluation.

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::family::Family;
use crate::family::normal::{NORMAL_REACH, NORMAL_WHOLE, normal_lanes};
use crate::family::student_t::TailFits;
use crate::mixture::count_parts::CountParts;
use crate::mixture::joined_tail::JoinedTail;
use crate::mixture::{component::Part, kernel_cdfs::RowCdf, point::MixturePoint};
use crate::numeric::quadrature::{NODES, Nodes, ORDERS, mean_of_flat};
use crate::numeric::{lanes::LANES, special::ln_sum_exp};
use crate::tail::Tail;

/// Below this, a sum may have lost terms to underflow, and is redone in logs.
pub(crate) const UNDERFLOW_RISK: f64 = 1e-200;
/// A curve's error is absolute, so it is negligible only in pieces that hold this much.
pub(crate) const STEEP_SHARE: f64 = 1e-3;
/// A normal density whose logarithm changes by less than this across an interval is almost flat.
const FLAT: f64 = 0.25;

/// Eight parts side by side. Unused lanes have no weight.
#[derive(Clone, Copy)]
struct PartLanes {
    weight: [f64; LANES],
    loc: [f64; LANES],
    inverse_scale: [f64; LANES],
}

/// Weighted parts. The weights sum to less than 1 where point masses hold the rest.
#[derive(Default)]
pub(crate) struct LatentMixture {
    pub family: Family,
    pub parts: Vec<Part>,
    pub total: f64,
    /// A quicker form of the same cdf, which whoever sets the parts may supply.
    pub curve: RowCdf,
    /// The tails that stand in for the parts past their joins.
    pub joined: Vec<JoinedTail>,
    blocks: Vec<PartLanes>,
    fits: Vec<TailFits>,
}

/// Runs `$body` with `$family` a constant, so that each family gets a loop of its own.
macro_rules! specialised {
    ($mixture:expr, $simd:ident, $family:ident => $body:expr) => {
        match $mixture.family {
            Family::Normal | Family::Poisson | Family::NegativeBinomial => vectorized!(Isa::active(), $simd => { let $family = Family::Normal; $body }),
            Family::StudentT => vectorized!(Isa::active(), $simd => { let $family = Family::StudentT; $body }),
            Family::Laplace => vectorized!(Isa::active(), $simd => { let $family = Family::Laplace; $body }),
        }
    };
}

impl LatentMixture {
    pub fn new(family: Family) -> Self {
        Self { family, ..Self::default() }
    }

    /// Replaces the parts, keeping the memory.
    pub fn set(&mut self, parts: impl IntoIterator<Item = Part>) {
        self.parts.clear();
        self.parts.extend(parts);
        self.parts.retain(|part| part.weight > 0.0);
        self.total = self.parts.iter().map(|part| part.weight).sum();
        let blocks = self.parts.len().div_ceil(LANES);
        if self.family.formulas().has_dof && self.fits.len() < blocks {
            self.fits.resize_with(blocks, || TailFits::UNSET);
        }
        let empty = PartLanes { weight: [0.0; _], loc: [0.0; _], inverse_scale: [1.0; _] };
        self.blocks.clear();
        self.blocks.resize(blocks, empty);
        for (index, parts) in self.parts.chunks(LANES).enumerate() {
            let block = &mut self.blocks[index];
            for (lane, part) in parts.iter().enumerate() {
                block.weight[lane] = part.weight;
                block.loc[lane] = part.loc;
                block.inverse_scale[lane] = part.scale.recip();
                if let Some(fits) = self.fits.get_mut(index) {
                    fits.set(lane, part.dof);
                }
            }
        }
    }

    /// The parts, if they are of a count family.
    pub fn counts(&self) -> Option<CountParts<'_>> {
        self.family.is_count().then_some(CountParts(&self.parts))
    }

    /// The smallest and largest of some quantity over the parts.
    pub fn range(&self, of: impl Fn(&Part) -> f64) -> (f64, f64) {
        let widen = |(low, high): (f64, f64), x: f64| (low.min(x), high.max(x));
        self.parts.iter().map(of).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// The least over the parts of the larger of a part's scale and its distance from `z`.
    pub fn nearest_reach(&self, z: f64) -> f64 {
        vectorized!(Isa::active(), simd => {
            let mut least = f64x8::splat(simd, f64::INFINITY);
            for block in &self.blocks {
                let gap = (f64x8::load_array(simd, block.loc) - z).abs();
                let own = gap.max(f64x8::load_array(simd, block.inverse_scale).recip());
                least = f64x8::load_array(simd, block.weight).simd_gt(0.0).select(least.min(own), least);
            }
            least.reduce_min()
        })
    }

    /// The tail joined on one side.
    pub fn joined_at(&self, side: Tail) -> Option<&JoinedTail> {
        self.joined.iter().find(|joined| joined.side == side)
    }

    /// The tail in which `z` lies.
    fn passed(&self, z: f64) -> Option<&JoinedTail> {
        self.joined.iter().find(|joined| joined.is_passed(z))
    }

    /// The nearest value to `z` that is past no join.
    pub fn within_joins(&self, z: f64) -> f64 {
        self.passed(z).map_or(z, |joined| joined.join.z)
    }

    /// The mixture at `z`, which may be infinite.
    pub fn evaluate(&self, z: f64) -> MixturePoint {
        let joined = self.passed(z).filter(|_| z.is_finite());
        joined.map_or_else(|| self.evaluate_parts(z), |joined| joined.evaluate(z, self.total))
    }

    /// [`Self::evaluate`] as if no tail were joined.
    pub fn evaluate_parts(&self, z: f64) -> MixturePoint {
        if z.is_infinite() {
            let centred = if z > 0.0 { [self.total, 0.0] } else { [0.0, self.total] };
            return MixturePoint { centred, ..MixturePoint::default() };
        } else if let Some(counts) = self.counts() {
            return counts.evaluate(z);
        }
        specialised!(self, simd, family => self.evaluate_with(simd, family, z))
    }

    /// [`Self::evaluate_parts`] from the curve, wherever its piece holds `share` of the probability.
    pub fn evaluate_quickly(&self, z: f64, share: f64) -> MixturePoint {
        self.on_curve(z, share).unwrap_or_else(|| self.evaluate_parts(z))
    }

    /// The density and its slope, as [`Self::evaluate_quickly`] has them.
    pub fn density_and_slope(&self, z: f64, share: f64) -> [f64; 2] {
        let of = |at: MixturePoint| [at.density, at.slope];
        if self.family != Family::Normal || !self.curve.is_empty() || z.is_infinite() {
            return of(self.evaluate_quickly(z, share));
        }
        vectorized!(Isa::active(), simd => {
            let [mut density, mut slope] = [f64x8::splat(simd, 0.0); 2];
            for block in &self.blocks {
                let inverse_scale = f64x8::load_array(simd, block.inverse_scale);
                let t = (f64x8::load_array(simd, block.loc) - z) * inverse_scale;
                if t.abs().simd_lt(NORMAL_REACH).any_true() {
                    let height = normal_lanes(t.abs()).density * inverse_scale * f64x8::load_array(simd, block.weight);
                    (density, slope) = (density + height, (t * inverse_scale).mul_add(height, slope));
                }
            }
            [density.reduce_sum(), slope.reduce_sum()]
        })
    }

    /// [`Self::ln_density`] from the curve, wherever that is steep enough.
    pub fn ln_density_quickly(&self, z: f64) -> f64 {
        let at = self.on_curve(z, STEEP_SHARE).filter(|_| self.passed(z).is_none());
        at.map_or_else(|| self.ln_density(z), |at| at.density.ln())
    }

    /// The parts' curve at `z`, if there is one and its piece holds `share` of the probability.
    pub fn on_curve(&self, z: f64, share: f64) -> Option<MixturePoint> {
        let (at, held) = (!self.curve.is_empty()).then(|| self.curve.evaluate(z, 0.0))?;
        (held > share * self.total).then_some(at)
    }

    #[inline(always)]
    fn evaluate_with<S: Simd>(&self, simd: S, family: Family, z: f64) -> MixturePoint {
        let zero = f64x8::splat(simd, 0.0);
        let [mut below, mut above, mut spill, mut density, mut slope] = [zero; 5];
        for (index, block) in self.blocks.iter().enumerate() {
            let weight = f64x8::load_array(simd, block.weight);
            let inverse_scale = f64x8::load_array(simd, block.inverse_scale);
            let t = (f64x8::load_array(simd, block.loc) - z) * inverse_scale;
            let at = family.lanes(
                t.abs(),
                #[inline(always)]
                |i| f64x8::load_array(simd, self.fits[index].entries[i]),
            );
            let is_below = t.simd_lt(0.0);
            let signed = is_below.select(-weight, weight);
            below += is_below.select(weight, zero);
            above += is_below.select(zero, weight);
            spill = signed.mul_add(at.tail, spill);
            let height = at.density * inverse_scale;
            density = weight.mul_add(height, density);
            slope = (signed * at.decay * inverse_scale).mul_add(height, slope);
        }
        MixturePoint {
            centred: [below.reduce_sum(), above.reduce_sum()],
            spill: spill.reduce_sum(),
            density: density.reduce_sum(),
            slope: slope.reduce_sum(),
        }
    }

    /// The probability in one tail at each `anchor + offset`, for offsets in order. Keeping the
    /// two apart resolves parts that are narrow for their distance from zero. Normal parts that are
    /// more than `reach` scales behind are left out.
    pub fn tails(&self, tail: Tail, reach: f64, anchor: f64, offsets: &Nodes) -> Nodes {
        let is_past = |joined: &JoinedTail, node: usize| joined.is_passed(anchor + offsets[node]);
        let is_replaced = self.joined.iter().any(|it| is_past(it, 0) && is_past(it, NODES - 1));
        let mut tails =
            if is_replaced { [0.0; NODES] } else { self.parts_tails(tail, reach, anchor, offsets) };
        for joined in self.joined.iter().filter(|it| is_past(it, 0) || is_past(it, NODES - 1)) {
            let (curve, weight) = (joined.curve(), self.total * joined.share());
            for node in (0..NODES).filter(|&node| is_past(joined, node)) {
                let held = weight * curve.ln_sf(joined.distance(anchor, offsets[node])).exp();
                tails[node] = if joined.side == tail { held } else { self.total - held };
            }
        }
        tails
    }

    fn parts_tails(&self, tail: Tail, reach: f64, anchor: f64, offsets: &Nodes) -> Nodes {
        if !self.curve.is_empty() {
            return offsets.map(|offset| self.curve.evaluate(anchor, offset).0.tail(tail));
        } else if let Some(counts) = self.counts() {
            return counts.tails(tail, offsets.map(|offset| anchor + offset));
        }
        specialised!(self, simd, family => {
            let (mut sums, mut whole) = ([f64x8::splat(simd, 0.0); NODES / LANES], 0.0);
            for (index, part) in self.parts.iter().enumerate() {
                let (block, lane) = (index / LANES, index % LANES);
                let rate = tail.sign() * self.blocks[block].inverse_scale[lane];
                let start = anchor - part.loc;
                if family == Family::Normal {
                    let ends = [(start + offsets[0]) * rate, (start + offsets[NODES - 1]) * rate];
                    if ends[0] > reach && ends[1] > reach {
                        continue;
                    } else if ends[0] < -NORMAL_WHOLE && ends[1] < -NORMAL_WHOLE {
                        whole += part.weight;
                        continue;
                    }
                }
                for (sum, offsets) in sums.iter_mut().zip(offsets.chunks_exact(LANES)) {
                    let t = (f64x8::from_slice(simd, offsets) + start) * rate;
                    let small = family.lanes(t.abs(), #[inline(always)] |i| {
                        f64x8::splat(simd, self.fits[block].entries[i][lane])
                    }).tail;
                    *sum = t.simd_lt(0.0).select(-small + 1.0, small).mul_add(part.weight, *sum);
                }
            }
            std::array::from_fn(|node| sums[node / LANES][node % LANES] + whole)
        })
    }

    /// The share of E|Z − z| from the first `count` parts, normal and widened by `variance`.
    pub fn normal_distance(&self, z: f64, variance: f64, count: usize) -> f64 {
        vectorized!(Isa::active(), simd => {
            let (zero, lanes) = (f64x8::splat(simd, 0.0), f64x8::from_fn(simd, |lane| lane as f64));
            let mut sum = zero;
            for (block, start) in self.blocks.iter().zip((0..count).step_by(LANES)) {
                let is_counted = lanes.simd_lt((count - start) as f64);
                let weight = is_counted.select(f64x8::load_array(simd, block.weight), zero);
                let own = f64x8::load_array(simd, block.inverse_scale).recip();
                let scale = own.mul_add(own, variance).sqrt();
                let gap = (f64x8::load_array(simd, block.loc) - z).abs();
                let at = normal_lanes(gap / scale);
                let excess = scale.mul_sub(at.density, gap * at.tail);
                sum = excess.mul_add(2.0, gap).mul_add(weight, sum);
            }
            sum.reduce_sum()
        })
    }

    /// E[max(distance past a join, 0)ᵖ] over the parts, for p up to `orders`, under an affine map.
    /// `None` for Laplace parts, or if a moment is infinite or nearly so.
    pub fn excess(&self, joined: &JoinedTail, orders: usize) -> Option<[f64; ORDERS]> {
        let has_dof = self.family.formulas().has_dof;
        if self.family == Family::Laplace
            || has_dof && self.range(|part| part.dof).0 < orders as f64 + 0.01
        {
            return None;
        }
        Some(specialised!(self, simd, family => {
            let zero = f64x8::splat(simd, 0.0);
            let mut sums = [zero; ORDERS];
            for (index, block) in self.blocks.iter().enumerate() {
                let inverse_scale = f64x8::load_array(simd, block.inverse_scale);
                let a = (f64x8::load_array(simd, block.loc) - joined.join.z) * inverse_scale * -joined.side.sign();
                let at = family.lanes(a.abs(), #[inline(always)] |i| {
                    f64x8::load_array(simd, self.fits[index].entries[i])
                });
                // Integration by parts gives each power from the two before; 1/ν is 0 for a normal.
                let mut inverse_dof = zero;
                if family == Family::StudentT {
                    let dof = |lane: usize| self.parts.get(index * LANES + lane).map_or(f64::INFINITY, |part| part.dof);
                    inverse_dof = f64x8::from_fn(simd, dof).recip();
                }
                let (spread, scale) = ((a * inverse_dof).mul_add(a, 1.0), inverse_scale.recip() * joined.map.scale);
                let (mut older, mut old) = (at.density, a.simd_lt(0.0).select(-at.tail + 1.0, at.tail));
                let mut factor = f64x8::load_array(simd, block.weight);
                for (done, sum) in sums[..orders].iter_mut().enumerate() {
                    let p = done as f64 + 1.0;
                    let pull = inverse_dof.mul_add(2.0 * p - 1.0, -1.0) * a * old;
                    let own = (spread * older * (p - 1.0).max(1.0) + pull) / inverse_dof.mul_add(-p, 1.0);
                    (older, old, factor) = (old, own, factor * scale);
                    *sum = factor.mul_add(own, *sum);
                }
            }
            [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
        }))
    }

    pub fn ln_density(&self, z: f64) -> f64 {
        if let Some(joined) = self.passed(z) {
            return joined.ln_density(z, self.total);
        } else if let Some(counts) = self.counts() {
            return counts.ln_pmf(z);
        }
        let density =
            specialised!(self, simd, family => self.evaluate_with(simd, family, z).density);
        if density > UNDERFLOW_RISK && density.is_finite() {
            return density.ln();
        }
        ln_sum_exp(self.parts.iter().map(|part| part.ln_density(self.family, z)))
    }

    /// ln P(lower < Z < upper), so that nothing underflows or cancels.
    pub fn ln_interval(&self, lower: f64, upper: f64) -> f64 {
        if let Some(counts) = self.counts() {
            return counts.ln_interval(lower, upper);
        }
        let width = upper - lower;
        // The nodes are rounded, which a part that is narrow for its distance from zero would feel.
        let reach = width.max(1e-4 * lower.abs());
        let is_flat =
            |part: &Part| reach * (1.0 + part.standardise(lower).abs()) < FLAT * part.scale;
        let is_smooth = self.family == Family::Normal
            && [lower, upper].iter().all(|&z| self.passed(z).is_none());
        if is_smooth && self.parts.iter().all(is_flat) {
            let held = width * mean_of_flat(|u| self.evaluate_parts(lower + width * u).density);
            if held > UNDERFLOW_RISK && held.is_finite() {
                return held.ln();
            }
        }
        let joined = self.joined.iter().map(|it| self.total.ln() + it.ln_interval(lower, upper));
        let (lower, upper) = (self.within_joins(lower), self.within_joins(upper));
        let parts = if lower < upper { &self.parts[..] } else { &[] };
        ln_sum_exp(joined.chain(parts.iter().map(|part| {
            let (a, b) = (part.standardise(lower), part.standardise(upper));
            let width = (upper - lower) / part.scale;
            part.weight.ln() + self.family.ln_interval_of_width(a, b, width, part.dof)
        })))
    }
}
