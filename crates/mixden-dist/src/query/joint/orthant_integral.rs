//! One component's orthant probability, by Genz and Bretz's separation of variables.

use std::f64::consts::PI;
use std::sync::OnceLock;

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::family::Family;
use crate::family::normal::{closer_distance_lanes, normal_lanes, rough_distance_lanes};
use crate::mixture::{component::Component, latent::UNDERFLOW_RISK};
use crate::numeric::lanes::LANES;
use crate::numeric::linear::dot;
use crate::numeric::special::{ln_sum_exp, logistic};
use crate::watch::checkpoint;

const LATTICE_SHIFTS: usize = 12;
const LATTICE_FIRST_POINTS: usize = 32;
const LATTICE_MAX_POINTS: usize = 1 << 14;
/// Standard errors in the stated error: about 99% confidence with twelve shifts.
const CONFIDENCE_FACTOR: f64 = 3.1;

type PointLanes = [f64; LANES];

/// One target's part in a component's orthant.
#[derive(Clone, Copy)]
pub(super) struct AxisLimit {
    pub axis: usize,
    /// The standardised latent value that it must lie below.
    pub limit: f64,
    /// The chance that a point mass puts it in the tail anyway, given that none keeps it out.
    pub excused: f64,
}

impl AxisLimit {
    /// The log-probability of the tail, from that of lying below the limit.
    pub fn ln_share(self, ln_below: f64) -> f64 {
        match self.excused {
            0.0 => ln_below,
            excused => (excused + (1.0 - excused) * ln_below.exp()).ln(),
        }
    }
}

/// The probability as an integral over the unit cube, which has an axis for each target but the last.
pub(super) struct OrthantIntegrand {
    family: Family,
    dof: f64,
    limits: Vec<AxisLimit>,
    /// The rows of the Cholesky factor of the reordered correlation matrix.
    factor: Vec<Vec<f64>>,
}

impl OrthantIntegrand {
    pub fn new(family: Family, part: &Component, limits: Vec<AxisLimit>) -> Self {
        let factor = part.correlation_factor(limits.iter().map(|it| it.axis));
        Self { family, dof: part.dof, limits, factor }
    }

    /// Writes the integrand at some points, whose coordinates are given one axis after another.
    /// Returns the log of the unit that the values are in.
    fn values(&self, coordinates: &[PointLanes], out: &mut [PointLanes]) -> f64 {
        if self.family == Family::Normal {
            vectorized!(Isa::active(), simd => self.normal_values(simd, coordinates, out));
            if out.as_flattened().iter().any(|&value| value > UNDERFLOW_RISK) {
                return 0.0;
            }
        }
        let (out, coordinates, mut drawn) =
            (out.as_flattened_mut(), coordinates.as_flattened(), Vec::new());
        let count = out.len();
        for (at, out) in out.iter_mut().enumerate() {
            *out = self.ln_at(|axis| coordinates[axis * count + at].ln(), &mut drawn);
        }
        let ln_unit = out.iter().copied().fold(f64::MIN, f64::max);
        out.iter_mut().for_each(|value| *value = (*value - ln_unit).exp());
        ln_unit
    }

    /// [`Self::ln_at`] for a normal component, in lanes and with no logs. Each loop is short, so that
    /// the processor overlaps its turns.
    #[inline(always)]
    fn normal_values<S: Simd>(&self, simd: S, coordinates: &[PointLanes], out: &mut [PointLanes]) {
        let (count, zero) = (out.len(), f64x8::splat(simd, 0.0));
        let mut drawn = vec![zero; coordinates.len() + count];
        let (drawn, levels) = drawn.split_at_mut(coordinates.len());
        out.fill([1.0; LANES]);
        for (i, (limit, row)) in self.limits.iter().zip(&self.factor).enumerate() {
            let (earlier, later) = drawn.split_at_mut(i * count);
            levels.fill(zero + limit.limit);
            for (earlier, &entry) in earlier.chunks_exact(count).zip(row) {
                for (room, earlier) in levels.iter_mut().zip(earlier) {
                    *room = earlier.mul_add(-entry, *room);
                }
            }
            let (inverse, excused) = (row[i].recip(), limit.excused);
            for (at, (level, out)) in levels.iter_mut().zip(&mut *out).enumerate() {
                let small = normal_lanes(level.abs() * inverse).tail;
                let below = level.simd_lt(0.0).select(small, -small + 1.0);
                let share = below.mul_add(1.0 - excused, excused);
                *out = (share * f64x8::load_array(simd, *out)).to_array();
                if let Some(&coordinate) = coordinates.get(i * count + at) {
                    *level = share * f64x8::load_array(simd, coordinate);
                    if excused > 0.0 {
                        *level = level.max((*level - below) / excused + below);
                    }
                }
            }
            let Some(own) = later.get_mut(..count) else { return };
            for (distance, level) in own.iter_mut().zip(&*levels) {
                *distance = rough_distance_lanes(outer(*level));
            }
            // One step leaves an error far below a lattice's. A pair of targets is held to more.
            for _ in 0..if self.limits.len() == 2 { 2 } else { 1 } {
                for (distance, level) in own.iter_mut().zip(&*levels) {
                    *distance = closer_distance_lanes(*distance, outer(*level));
                }
            }
            for (draw, level) in own.iter_mut().zip(&*levels) {
                *draw = draw.copysign(*level - 0.5);
            }
        }
    }

    /// The log of the integrand, at the point whose coordinates have these logs.
    fn ln_at(&self, ln_coordinate: impl Fn(usize) -> f64, drawn: &mut Vec<f64>) -> f64 {
        /// Keeps the squares of very heavy-tailed draws finite.
        const FARTHEST: f64 = 1e100;
        let mut ln_product = 0.0;
        drawn.clear();
        for (i, (limit, row)) in self.limits.iter().zip(&self.factor).enumerate() {
            let (scale, dof) = self.family.conditional(self.dof, i, dot(drawn, drawn));
            let ln_below =
                self.family.ln_cdf((limit.limit - dot(row, drawn)) / (row[i] * scale), dof);
            let ln_share = limit.ln_share(ln_below);
            ln_product += ln_share;
            if i + 1 < self.limits.len() {
                let mut ln_level = ln_coordinate(i) + ln_share;
                // Past the limit only the excused share of the density counts.
                if ln_level > ln_below {
                    let below = ln_below.exp();
                    ln_level = (below + (ln_level.exp() - below) / limit.excused).min(1.0).ln();
                }
                let draw = self.family.quantile_from_ln(ln_level, dof);
                drawn.push((scale * draw).clamp(-FARTHEST, FARTHEST));
            }
        }
        ln_product
    }

    /// Two targets leave a single integral, which the tanh-sinh rule takes to full accuracy. Returns
    /// its log, and its relative error.
    pub fn tanh_sinh(&self) -> (f64, f64) {
        let mut values = Vec::new();
        let mut ln_sum_of = |level: usize| {
            let [nodes, weights] = tanh_sinh_nodes(level);
            values.resize(nodes.len(), [0.0; LANES]);
            self.values(nodes, &mut values)
                + dot(weights.as_flattened(), values.as_flattened()).ln()
        };
        let (mut ln_sum, mut level) = (ln_sum_of(0), 0);
        loop {
            level += 1;
            let ln_new = ln_sum_of(level);
            let change = (0.5 * (ln_new - ln_sum)).tanh().abs();
            ln_sum = ln_sum_exp([ln_sum, ln_new]);
            if change.is_nan() || change < 1e-10 || level + 1 == TANH_SINH_LEVELS {
                return (ln_sum + tanh_sinh_step(level).ln(), change.max(0.0));
            }
        }
    }
}

/// The smaller of a probability and its complement, kept from vanishing.
#[inline(always)]
fn outer<S: Simd>(level: f64x8<S>) -> f64x8<S> {
    level.min(-level + 1.0).max(1e-290)
}

const TANH_SINH_LEVELS: usize = 11;
const TANH_SINH_FIRST_STEPS: i32 = 11;

fn tanh_sinh_step(level: usize) -> f64 {
    3.25 / f64::from(TANH_SINH_FIRST_STEPS << level)
}

/// The nodes that a level adds to those before it, and their weights.
fn tanh_sinh_nodes(level: usize) -> &'static [Vec<PointLanes>; 2] {
    static LEVELS: [OnceLock<[Vec<PointLanes>; 2]>; TANH_SINH_LEVELS] =
        [const { OnceLock::new() }; _];
    LEVELS[level].get_or_init(|| {
        let steps = TANH_SINH_FIRST_STEPS << level;
        let new = Vec::from_iter((-steps..=steps).filter(|n| level == 0 || n % 2 != 0));
        let [mut nodes, mut weights] =
            [0.5, 0.0].map(|it| vec![[it; LANES]; new.len().div_ceil(LANES)]);
        for (at, &n) in new.iter().enumerate() {
            let t = f64::from(n) * tanh_sinh_step(level);
            let (node, rest) = (logistic(PI * t.sinh()), logistic(-PI * t.sinh()));
            nodes.as_flattened_mut()[at] = node.min(1.0_f64.next_down());
            weights.as_flattened_mut()[at] = PI * t.cosh() * node * rest;
        }
        [nodes, weights]
    })
}

/// Richtmyer's lattice under random shifts, whose disagreement gives the error. A Gauss rule would
/// need 24 times the points for each further target.
pub(super) struct OrthantLattice {
    integrand: OrthantIntegrand,
    /// For each axis, its step and its shifts.
    axes: Vec<(f64, [f64; LATTICE_SHIFTS])>,
    /// For each shift.
    pub points: usize,
    sums: [f64; LATTICE_SHIFTS],
    ln_unit: f64,
    pub ln_probability: f64,
    pub relative_error: f64,
}

impl OrthantLattice {
    pub fn new(integrand: OrthantIntegrand, rng: &mut Xoshiro256PlusPlus) -> Self {
        let is_prime = |n: &u32| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        let primes = (2..).filter(is_prime).take(integrand.limits.len() - 1);
        let axes = primes.map(|prime| (f64::from(prime).sqrt().fract(), rng.random())).collect();
        let mut lattice = Self {
            integrand,
            axes,
            points: 0,
            sums: [0.0; _],
            ln_unit: f64::MIN,
            ln_probability: f64::NAN,
            relative_error: f64::NAN,
        };
        lattice.double();
        lattice
    }

    pub fn can_double(&self) -> bool {
        self.points < LATTICE_MAX_POINTS
    }

    pub fn double(&mut self) {
        let end = (2 * self.points).max(LATTICE_FIRST_POINTS);
        let mut coordinates = vec![[0.0; LANES]; self.axes.len() * LATTICE_SHIFTS];
        let mut values = [[0.0; LANES]; LATTICE_SHIFTS];
        for first in (self.points..end).step_by(LANES) {
            if first % 256 == 0 {
                checkpoint();
            }
            vectorized!(Isa::active(), simd => {
                let numbers = f64x8::from_fn(simd, |lane| (first + lane) as f64);
                for ((step, shifts), out) in self.axes.iter().zip(coordinates.chunks_mut(LATTICE_SHIFTS)) {
                    for (&shift, out) in shifts.iter().zip(out) {
                        // Folding the cube makes the integrand periodic, which lattices need.
                        *out = numbers.mul_add(*step, shift).fract().mul_add(2.0, -1.0).abs().to_array();
                    }
                }
            });
            let ln_unit = self.integrand.values(&coordinates, &mut values);
            let larger = self.ln_unit.max(ln_unit);
            let (kept, added) = ((self.ln_unit - larger).exp(), (ln_unit - larger).exp());
            for (sum, values) in self.sums.iter_mut().zip(&values) {
                *sum = kept * *sum + added * values.iter().sum::<f64>();
            }
            self.ln_unit = larger;
        }
        let count = LATTICE_SHIFTS as f64;
        let mean = self.sums.iter().sum::<f64>() / count;
        let squares: f64 = self.sums.iter().map(|sum| (sum / mean - 1.0).powi(2)).sum();
        self.relative_error =
            CONFIDENCE_FACTOR * (squares / (count * (count - 1.0))).sqrt().max(0.0);
        (self.points, self.ln_probability) = (end, self.ln_unit + (mean / end as f64).ln());
    }
}
