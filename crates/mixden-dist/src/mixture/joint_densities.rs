//! One row's joint density at many points, which lie side by side in SIMD lanes.

use std::collections::HashMap;

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::family::{Family, normal::normal_lanes};
use crate::mixture::{joint_row::JointRow, latent::UNDERFLOW_RISK};
use crate::numeric::lanes::{LANES, exp, ln_1p};
use crate::numeric::linear::triangle_place;
use crate::space::kind::{Censoring, LatentOutcome, off_masses};
use crate::watch::checkpoint;

/// The vectors that are whitened together, so that their chains of products overlap.
const ABREAST: usize = 4;
const TILE_POINTS: usize = ABREAST * LANES;
/// The points that each component is taken through in turn; they stay in the cache.
pub(crate) const RUN_POINTS: usize = 32 * TILE_POINTS;
/// Fewer points than this are quicker one by one.
pub(crate) const MANY_POINTS: usize = 4;
/// A sum's unit is set this many nats above a term that outgrows it, so that few terms do.
const HEADROOM: f64 = 30.0;

type PointTile<S> = [f64x8<S>; ABREAST];

/// Which targets of a point have exact values, which lie in a grid's cell, and the places among
/// the chances of the point masses that any lie on or beside.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct PointPattern {
    exact: Vec<usize>,
    cells: Vec<(usize, Option<usize>)>,
    masses: Vec<usize>,
}

/// One component, along the exact targets of a pattern and then any cell.
#[derive(Default)]
struct LanePart {
    ln_peak: f64,
    dof: f64,
    locs: Vec<f64>,
    is_diagonal: bool,
    /// For each axis, the inverse of the factor's diagonal entry, and then those left of it, negated.
    factor: Vec<f64>,
    /// The chances that the cell's target lies on no point mass, and on the one in the cell.
    cell: Option<[f64; 2]>,
}

impl JointRow<'_> {
    /// [`Self::ln_density`] at each of some row-major points.
    pub fn ln_densities(&mut self, ys: &[f64]) -> Vec<f64> {
        let (space, dims) = (self.space, self.space.dims());
        if space.is_mixed() {
            return self.ln_mixed_densities(ys);
        }
        let mut found = Vec::with_capacity(ys.len() / dims);
        for ys in ys.chunks(RUN_POINTS * dims) {
            let (mut latent, mut ln_jacobians) = (vec![0.0; ys.len()], Vec::new());
            for (y, z) in ys.chunks(dims).zip(latent.chunks_mut(dims)) {
                ln_jacobians.push(space.read_point(y, z));
            }
            let ln_latent = self.ln_latent_densities(&latent);
            found.extend(ln_latent.iter().zip(ln_jacobians).map(|(own, more)| own + more));
        }
        found
    }

    /// The latent log-density at each of some row-major latent points.
    pub fn ln_latent_densities(&mut self, zs: &[f64]) -> Vec<f64> {
        let dims = self.space.dims();
        let pattern = PointPattern { exact: (0..dims).collect(), ..PointPattern::default() };
        let runs = zs.chunks(RUN_POINTS * dims);
        let mut found = Vec::from_iter(runs.flat_map(|zs| self.ln_sums(&pattern, zs)));
        for (own, z) in found.iter_mut().zip(zs.chunks(dims)).filter(|it| !it.0.is_finite()) {
            *own = self.ln_latent_density(z);
        }
        found
    }

    fn ln_mixed_densities(&mut self, ys: &[f64]) -> Vec<f64> {
        let dims = self.space.dims();
        let mut found = vec![f64::NAN; ys.len() / dims];
        for (ys, found) in ys.chunks(RUN_POINTS * dims).zip(found.chunks_mut(RUN_POINTS)) {
            let mut groups = HashMap::<PointPattern, (Vec<(usize, f64)>, Vec<f64>)>::new();
            for (at, y) in ys.chunks(dims).enumerate() {
                if let Some((pattern, latent, ln_jacobian)) = self.lane_point(y) {
                    let (members, zs) = groups.entry(pattern).or_default();
                    members.push((at, ln_jacobian));
                    zs.extend(latent);
                }
            }
            for (pattern, (members, zs)) in groups.iter().filter(|it| it.1.0.len() >= MANY_POINTS) {
                for (&(at, ln_jacobian), ln_sum) in members.iter().zip(self.ln_sums(pattern, zs)) {
                    found[at] = ln_sum + ln_jacobian;
                }
            }
        }
        // Of the rest, most draws of counts, or of amounts with zeros, are repeats.
        let mut known = HashMap::<Vec<u64>, f64>::new();
        for (own, y) in found.iter_mut().zip(ys.chunks(dims)).filter(|it| !it.0.is_finite()) {
            checkpoint();
            let key = y.iter().map(|value| value.to_bits()).collect();
            *own = *known.entry(key).or_insert_with(|| self.ln_density(y));
        }
        found
    }

    /// A point's pattern, its exact latent values and then its cell's ends, and its log-Jacobian.
    /// `None` for two cells, which need slicing; and for no exact value, since points that have a
    /// probability must tie with their repeats to the last digit.
    fn lane_point(&self, y: &[f64]) -> Option<(PointPattern, Vec<f64>, f64)> {
        let (mut pattern, mut ln_jacobian) = (PointPattern::default(), 0.0);
        let (mut latent, mut ends) = (Vec::new(), Vec::new());
        for (axis, places) in self.space.mass_places().enumerate() {
            match self.space.kinds[axis].observe(y[axis], Censoring::None) {
                LatentOutcome::Impossible => return None,
                LatentOutcome::Point { z, ln_jacobian: own } => {
                    pattern.exact.push(axis);
                    latent.push(z);
                    ln_jacobian += own;
                }
                LatentOutcome::Event { lower, upper, masses } => {
                    let mass = masses.checked_ilog2().map(|bit| places.start + bit as usize);
                    if lower < upper {
                        pattern.cells.push((axis, mass));
                        ends = vec![lower, upper];
                    } else {
                        pattern.masses.extend(mass);
                    }
                }
            }
        }
        let suits =
            !latent.is_empty() && pattern.cells.len() <= usize::from(self.family == Family::Normal);
        suits.then(|| (pattern, [latent, ends].concat(), ln_jacobian))
    }

    fn prepare(&self, index: usize, pattern: &PointPattern, out: &mut LanePart) {
        let ((part, ln_peak), exact) = (&self.parts[index], &pattern.exact);
        let axes = || exact.iter().copied().chain(pattern.cells.iter().map(|cell| cell.0));
        (out.ln_peak, out.dof, out.is_diagonal) = (*ln_peak, part.dof, part.is_diagonal());
        out.locs.clear();
        out.locs.extend(axes().map(|axis| part.loc[axis]));
        out.factor.clear();
        if out.is_diagonal || exact.len() == part.loc.len() {
            for i in axes() {
                out.factor.push(part.factor(i, i).recip());
                out.factor
                    .extend((0..if out.is_diagonal { 0 } else { i }).map(|j| -part.factor(i, j)));
            }
        } else {
            for (axis, row) in axes().zip(part.correlation_factor(axes())) {
                let (scale, diagonal) = (part.scale(axis), row.len() - 1);
                out.factor.push((scale * row[diagonal]).recip());
                out.factor.extend(row[..diagonal].iter().map(|entry| -scale * entry));
            }
        }
        if self.space.is_mixed() {
            let (chances, places) = (self.chances[index], Vec::from_iter(self.space.mass_places()));
            let off = |axis: usize| off_masses(&chances[places[axis].clone()]);
            let inverse =
                |i: usize| out.factor[if out.is_diagonal { i } else { triangle_place(i, 0) }];
            let heights = exact.iter().enumerate().map(|(i, &axis)| off(axis) * inverse(i));
            let factors = heights.chain(pattern.masses.iter().map(|&mass| chances[mass]));
            out.ln_peak = factors.chain([part.weight]).map(f64::ln).sum::<f64>()
                + (self.family.formulas().ln_joint_peak)(exact.len() as f64, part.dof);
            let of_cell = |&(axis, mass): &(usize, Option<usize>)| {
                [off(axis), mass.map_or(0.0, |at| chances[at])]
            };
            out.cell = pattern.cells.first().map(of_cell);
        }
    }

    /// The latent log-likelihood of some points of one pattern. It isn't finite where the lanes,
    /// which take no logs, may have overflowed or lost it.
    fn ln_sums(&self, pattern: &PointPattern, zs: &[f64]) -> Vec<f64> {
        let width = pattern.exact.len() + 2 * pattern.cells.len();
        let (count, mut part) = (zs.len() / width, LanePart::default());
        let tiles = count.div_ceil(TILE_POINTS);
        vectorized!(Isa::active(), simd => {
            let zero = f64x8::splat(simd, 0.0);
            let mut points = vec![[zero; ABREAST]; tiles * width];
            for (at, z) in zs.chunks(width).enumerate() {
                for (axis, &z) in points[at / TILE_POINTS * width..].iter_mut().zip(z) {
                    axis[at / LANES % ABREAST][at % LANES] = z;
                }
            }
            let mut sums = vec![[[zero + f64::MIN, zero]; ABREAST]; tiles];
            let mut whitened = vec![[zero; ABREAST]; pattern.exact.len()];
            for index in 0..self.parts.len() {
                if index % 16 == 0 {
                    checkpoint();
                }
                self.prepare(index, pattern, &mut part);
                for (tile, sums) in points.chunks_exact(width).zip(&mut sums) {
                    let terms = part.ln_terms(self.family, tile, &mut whitened);
                    let shares = part.cell_shares(tile, &whitened);
                    for (([ln_unit, sum], term), share) in sums.iter_mut().zip(terms).zip(shares) {
                        if term.simd_gt(*ln_unit).any_true() {
                            let larger = term.simd_gt(*ln_unit).select(term + HEADROOM, *ln_unit);
                            (*sum, *ln_unit) = (*sum * exp(*ln_unit - larger), larger);
                        }
                        *sum = exp(term - *ln_unit).mul_add(share, *sum);
                    }
                }
            }
            let of_point = |at: usize| {
                let [ln_unit, sum] = sums[at / TILE_POINTS][at / LANES % ABREAST].map(|it| it[at % LANES]);
                if sum > UNDERFLOW_RISK { ln_unit + sum.ln() } else { f64::NAN }
            };
            (0..count).map(of_point).collect()
        })
    }
}

impl LanePart {
    /// Values along axis i, standardised given those along the axes before it.
    #[inline(always)]
    fn standardise<S: Simd>(
        &self,
        i: usize,
        mut values: PointTile<S>,
        whitened: &[PointTile<S>],
    ) -> PointTile<S> {
        let row = if self.is_diagonal {
            &self.factor[i..=i]
        } else {
            &self.factor[triangle_place(i, 0)..][..=i]
        };
        let (loc, inverse) = (self.locs[i], row[0]);
        for value in &mut values {
            *value -= loc;
        }
        for (earlier, &entry) in whitened.iter().zip(&row[1..]) {
            for (value, earlier) in values.iter_mut().zip(earlier) {
                *value = earlier.mul_add(entry, *value);
            }
        }
        for value in &mut values {
            *value *= inverse;
        }
        values
    }

    /// ln(weight × density) along the exact targets, which are left `whitened`.
    #[inline(always)]
    fn ln_terms<S: Simd>(
        &self,
        family: Family,
        tile: &[PointTile<S>],
        whitened: &mut [PointTile<S>],
    ) -> PointTile<S> {
        let mut sums = [f64x8::splat(tile[0][0].simd, 0.0); ABREAST];
        for i in 0..whitened.len() {
            let own = self.standardise(i, tile[i], whitened);
            for (sum, own) in sums.iter_mut().zip(own) {
                *sum = if family == Family::Laplace {
                    *sum + own.abs()
                } else {
                    own.mul_add(own, *sum)
                };
            }
            whitened[i] = own;
        }
        let power = match family {
            Family::Laplace => 1.0,
            Family::StudentT => 0.5 * (self.dof + whitened.len() as f64),
            _ => 0.5,
        };
        for sum in &mut sums {
            let fall = if family == Family::StudentT { ln_1p(*sum / self.dof) } else { *sum };
            *sum = fall.mul_add(-power, self.ln_peak);
        }
        sums
    }

    /// The probability of the cell given the exact targets, or 1 if there is none.
    #[inline(always)]
    fn cell_shares<S: Simd>(
        &self,
        tile: &[PointTile<S>],
        whitened: &[PointTile<S>],
    ) -> PointTile<S> {
        let (mut shares, last) = ([f64x8::splat(tile[0][0].simd, 1.0); ABREAST], whitened.len());
        let Some([off, on]) = self.cell else { return shares };
        let lowers = self.standardise(last, tile[last], whitened);
        let uppers = self.standardise(last, tile[last + 1], whitened);
        for (share, (lower, upper)) in shares.iter_mut().zip(lowers.into_iter().zip(uppers)) {
            let (from, to) = (normal_lanes(lower.abs()).tail, normal_lanes(upper.abs()).tail);
            let within = (lower * upper).simd_lt(0.0).select(-from - to + 1.0, (from - to).abs());
            *share = within.mul_add(off, on);
        }
        shares
    }
}
