//! The moments of Student-t components under a bounded map, by the trapezoid rule.
//!
//! The integrand is analytic in a strip whose width is known, so the step that gives full
//! accuracy is known beforehand. The nodes are spaced as a sinh, and where the map has turned
//! straight their sums are read from a table.

use std::f64::consts::{PI, TAU};
use std::sync::OnceLock;

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::family::Family;
use crate::integral::bent_normals::{BoundView, WIDEST_STEP, bend_lanes, digits, is_too_narrow};
use crate::mixture::parameters::{Components, Values};
use crate::mixture::{component::Part, target_row::TargetRow};
use crate::numeric::lanes::LANES;
use crate::numeric::quadrature::ORDERS;
use crate::numeric::raw_moments::RawMoments;
use crate::numeric::special::{logistic, softplus};
use crate::space::map::SATURATION;

/// The steps are `WIDEST_STEP / √2ⁿ`, for n below `STEPS`.
const STEPS: usize = 11;
/// Terms below this share of a component's size are dropped.
const NEGLIGIBLE: f64 = 1e-15;
/// More degrees of freedom than this change nothing.
const NORMAL_DOF: f64 = 1e20;

/// Nodes on both sides of a standard component's centre.
struct TrapezoidRule {
    /// The index of the node at 0.
    middle: usize,
    /// Both end in a vector's worth of padding.
    nodes: Vec<f64>,
    weights: Vec<f64>,
    /// Σ weight·nodeᵖ for p from 0, over all nodes at least so many places above the middle.
    rests: Vec<[f64; ORDERS + 1]>,
}

impl TrapezoidRule {
    fn new(dof: f64, step: f64, orders: usize) -> Self {
        /// From this argument on, sinh and cosh are pure exponentials.
        const GEOMETRIC_FROM: f64 = 18.0;
        let (root, mut half) = (dof.sqrt(), Vec::new());
        let mut rest = loop {
            let u = half.len() as f64 * step / root;
            let node = root * u.sinh();
            let weight = step * u.cosh() * Family::StudentT.ln_pdf(node, dof).exp();
            if u > GEOMETRIC_FROM || u > 0.0 && weight * node.powi(orders as i32) < 1e-60 {
                let ratio = |p: usize| ((p as f64 - dof) * step / root).min(0.0);
                let series =
                    |p: usize| if u > GEOMETRIC_FROM { ratio(p).exp_m1().abs() } else { 1.0 };
                break std::array::from_fn(|p| weight * node.powi(p as i32) / series(p));
            }
            half.push((node, weight));
        };
        let mut rests = vec![rest];
        for &(node, weight) in half.iter().rev() {
            rest = std::array::from_fn(|p| rest[p] + weight * node.powi(p as i32));
            rests.push(rest);
        }
        rests.reverse();
        let mirrored = half[1..].iter().rev().map(|&(node, weight)| (-node, weight));
        let (nodes, weights) =
            mirrored.chain(half.iter().copied()).chain([(0.0, 0.0); LANES]).unzip();
        Self { middle: half.len() - 1, nodes, weights, rests }
    }

    /// How many places above the middle to sum: as far as `distance`, and then `true`, or until
    /// the rest of power `order` is at most `negligible`. `None` if the nodes end first.
    fn reach(&self, distance: f64, order: usize, negligible: f64) -> Option<(usize, bool)> {
        let faded = self.rests.partition_point(|rest| rest[order] > negligible);
        let nodes = &self.nodes[self.middle..=2 * self.middle];
        let straight = match nodes.get(faded) {
            Some(&node) if node < distance => faded,
            _ => nodes.partition_point(|&node| node < distance),
        };
        if straight <= self.middle && straight < faded {
            Some((straight.max(1), true))
        } else {
            (faded < self.rests.len()).then_some((faded.max(1), false))
        }
    }
}

/// The rules for a batch, each built when first needed.
pub(crate) struct TrapezoidRules {
    orders: usize,
    /// Each distinct ν, in increasing order, with a rule for each step.
    rules: Vec<(f64, [OnceLock<TrapezoidRule>; STEPS])>,
}

impl TrapezoidRules {
    /// There are none for other families, or where ν differs between rows.
    pub fn new(components: &Components, orders: usize) -> Self {
        let mut dofs = match (components.family, &components.dof) {
            (Family::StudentT, Some(Values::Shared(dofs))) => dofs.clone(),
            _ => Vec::new(),
        };
        dofs.retain(|&dof| dof > orders as f64);
        dofs.sort_by(f64::total_cmp);
        dofs.dedup();
        Self { orders, rules: dofs.into_iter().map(|dof| (dof, Default::default())).collect() }
    }

    /// f(loc), and the moments of f(loc + scale·Z) about it, where f is the logistic function if
    /// `is_capped` and else the softplus. Errors are small against f at `loc` or at `typical`.
    /// `None` where the rule would be slow or inexact.
    fn moments(
        &self,
        is_capped: bool,
        [loc, scale, dof]: [f64; 3],
        typical: f64,
    ) -> Option<(f64, [f64; ORDERS])> {
        let at = self.rules.binary_search_by(|rules| rules.0.total_cmp(&dof)).ok()?;
        let dof = dof.min(NORMAL_DOF);
        let ratio = WIDEST_STEP / longest_step(loc, scale, dof, digits(self.orders));
        let level = (0..STEPS).find(|level| ratio * ratio <= f64::from(1 << level))?;
        let slot = self.rules[at].1.get(level).filter(|_| !is_too_narrow(loc, scale))?;
        let rule = slot.get_or_init(|| {
            TrapezoidRule::new(dof, WIDEST_STEP * (-0.5 * level as f64).exp2(), self.orders)
        });
        let nearest = loc.max(typical);
        let size = if nearest < 0.0 { (self.orders as f64 * nearest).exp() } else { 1.0 };
        let (down, is_flat) =
            rule.reach((SATURATION + loc.max(0.0)) / scale, self.orders, NEGLIGIBLE)?;
        let (up, is_straight) =
            rule.reach((SATURATION - loc) / scale, self.orders, NEGLIGIBLE * size)?;

        let centre = if is_capped { logistic(loc) } else { softplus(loc) };
        let (first, end) = (rule.middle + 1 - down, rule.middle + up);
        let mut raw = vectorized!(Isa::active(), simd => {
            let zero = f64x8::splat(simd, 0.0);
            let (mut sums, lanes) = ([zero; ORDERS], f64x8::from_fn(simd, |lane| lane as f64));
            for start in (first..end).step_by(LANES) {
                let g = f64x8::from_slice(simd, &rule.nodes[start..start + LANES]).mul_add(scale, loc);
                let value = bend_lanes(is_capped, g);
                let weight = f64x8::from_slice(simd, &rule.weights[start..start + LANES]);
                let mut term = lanes.simd_lt((end - start) as f64).select(weight, zero);
                for sum in &mut sums {
                    term *= value - centre;
                    *sum += term;
                }
            }
            [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
        });
        if is_flat {
            add_line(&mut raw[..self.orders], &rule.rests[down], -centre, 0.0);
        }
        if is_straight {
            let (intercept, slope) = if is_capped { (1.0, 0.0) } else { (loc, scale) };
            add_line(&mut raw[..self.orders], &rule.rests[up], intercept - centre, slope);
        }
        Some((centre, raw))
    }
}

impl TargetRow<'_> {
    /// [`Self::integrated_moments`], with each part of a continuous target on its own where `rules` allow.
    pub fn moments_by_parts(&self, rules: &TrapezoidRules, orders: usize) -> RawMoments {
        let (map, parts) = (self.map(), &self.mixture.parts);
        if self.space.grid.is_some() || parts.is_empty() {
            return self.integrated_moments(orders);
        }
        let (BoundView { bound, sign, typical: [typical, _] }, is_capped) =
            (BoundView::of(self), map.is_capped());
        let unit = sign * map.unit();
        let mut members = Vec::with_capacity(parts.len() + self.mass_weights.len());
        let mut others = Vec::new();
        for part in parts {
            let shape = [sign * map.link(part.loc), map.scale * part.scale, part.dof];
            let Some((centre, raw)) = rules.moments(is_capped, shape, typical) else {
                others.push(*part);
                continue;
            };
            let raw = std::array::from_fn(|p| raw[p] * unit.powi(p as i32 + 1));
            members.push((part.weight, RawMoments { centre: unit * centre, raw }));
        }
        if members.is_empty() {
            return self.integrated_moments(orders);
        } else if !others.is_empty() {
            let total: f64 = others.iter().map(|part| part.weight).sum();
            let rest = others.iter().map(|part| Part { weight: part.weight / total, ..*part });
            let own =
                TargetRow::of(self.space, self.mixture.family, rest).integrated_moments(orders);
            members.push((total, own.shifted(-bound)));
        }
        members
            .extend(self.masses().map(|(mass, weight)| (weight, RawMoments::point(mass - bound))));
        RawMoments::mixed(members.iter().copied()).shifted(bound)
    }
}

/// Adds Σ weight·(intercept + slope·node)ᵖ for p from 1, given the sums of the nodes' powers.
fn add_line(raw: &mut [f64], rest: &[f64; ORDERS + 1], intercept: f64, slope: f64) {
    let mut sums = *rest;
    for (done, raw) in raw.iter_mut().enumerate() {
        for power in 0..ORDERS - done {
            sums[power] = intercept * sums[power] + slope * sums[power + 1];
        }
        *raw += sums[0];
    }
}

/// The nodes are √ν·sinh(x/√ν) at evenly spaced x. The strip in x ends at the image of the map's
/// singularity at g = iπ, or sooner where the density grows too much away from the real axis.
fn longest_step(loc: f64, scale: f64, dof: f64, digits: f64) -> f64 {
    let unit = scale * dof.sqrt();
    let (across, up) = (loc / unit, PI / unit);
    let sine = 2.0 * up
        / ((across * across + (up + 1.0).powi(2)).sqrt()
            + (across * across + (up - 1.0).powi(2)).sqrt());
    let sine = sine.min((2.0 * digits / (2.0 * digits + dof)).sqrt());
    TAU * dof.sqrt() * sine.asin() / (digits - 0.5 * dof * (-sine * sine).ln_1p())
}
