//! The covariance between targets of which some have point masses or grids.

use crate::distribution::Distribution;
use crate::family::Family;
use crate::mixture::component::{Component, Part};
use crate::mixture::target_row::TargetRow;
use crate::numeric::linear::dot;
use crate::query::joint::target_pair::{TargetPair, weighted_covariance};
use crate::space::kind::{TargetKind, off_masses};

/// Mehler's series stops where the correlation's power falls to this, or at so many terms.
const LEAST_POWER: f64 = 1e-7;
const MOST_TERMS: usize = 600;
/// A component is followed this many scales each way.
const REACH: f64 = 8.0;
/// Past this many cells, rounding adds nothing to a covariance.
const MOST_CELLS: f64 = 1000.0;
/// The trapezoid rule's nodes for a smooth map.
const NODES: usize = 240;

/// One target within one component.
struct TargetWithin {
    /// The chance that it lies on no point mass, and its mean if so.
    off: f64,
    bare_mean: f64,
    mean: f64,
    /// From [`hermite`]; empty unless a rounded pair needs it.
    series: Vec<f64>,
}

impl Distribution {
    /// Writes the entries off the diagonal: the covariance of the components' means, and that
    /// within each component where neither target lies on a mass.
    pub(crate) fn mixed_covariance(&self, row: usize, out: &mut [f64]) {
        let (dims, family, kinds) = (self.dims(), self.components.family, &self.space.kinds);
        let (parts, chances): (Vec<_>, Vec<_>) = self.row_with_chances(row).unzip();
        let is_rounded = |i: usize, j: usize| kinds[i].grid.is_some() || kinds[j].grid.is_some();
        let within = |part: &Component, chances: &[f64], axis: usize| {
            let (kind, own) = (&kinds[axis], Part { weight: 1.0, ..Part::along(axis, part) });
            let (off, bare_mean) = (off_masses(chances), TargetRow::of(kind, family, [own]).mean());
            let others = (0..dims).filter(|&other| other != axis && is_rounded(axis, other));
            let strongest = others.map(|j| correlation(part, axis, j).abs()).fold(0.0, f64::max);
            let terms = (LEAST_POWER.ln() / strongest.min(1.0 - 1e-9).ln()).ceil() as usize;
            let mean = off * bare_mean + dot(chances, &kind.point_masses);
            TargetWithin { off, bare_mean, mean, series: hermite(kind, own, terms.min(MOST_TERMS)) }
        };
        let targets = self.space.mass_places().enumerate().map(|(axis, masses)| {
            let each = parts.iter().zip(&chances);
            Vec::from_iter(each.map(|(part, all)| within(part, &all[masses.clone()], axis)))
        });
        let targets = Vec::from_iter(targets);

        for (i, j) in (0..dims).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let each = || parts.iter().zip(targets[i].iter().zip(&targets[j]));
            let share =
                |part: &Component, a: &TargetWithin, b: &TargetWithin| part.weight * a.off * b.off;
            let total: f64 = each().map(|(part, (a, b))| share(part, a, b)).sum();
            let inner = if self.components.has_independent_axes() || total == 0.0 {
                0.0
            } else if is_rounded(i, j) {
                let terms = each().map(|(part, (a, b))| {
                    let (rho, series) = (correlation(part, i, j), a.series.iter().zip(&b.series));
                    share(part, a, b) * series.rev().fold(0.0, |sum, (a, b)| rho * (sum + a * b))
                });
                terms.sum()
            } else {
                let bare = each().map(|(part, (a, b))| {
                    let weight = share(part, a, b) / total;
                    (Component { weight, ..*part }, (weight, [a.bare_mean, b.bare_mean]))
                });
                let (bare, means): (Vec<_>, Vec<_>) = bare.filter(|it| it.0.weight > 0.0).unzip();
                let whole = TargetPair::new(family, &bare, kinds, [i, j]).covariance(false);
                total * (whole - weighted_covariance(&means))
            };
            let means =
                Vec::from_iter(each().map(|(part, (a, b))| (part.weight, [a.mean, b.mean])));
            out[i * dims + j] = weighted_covariance(&means) + inner;
            out[j * dims + i] = out[i * dims + j];
        }
    }
}

fn correlation(part: &Component, i: usize, j: usize) -> f64 {
    part.scale_product(i, j) / (part.scale(i) * part.scale(j))
}

/// The coefficients aₙ, from n = 1, of a target in the orthonormal Hermite polynomials hₙ of a normal
/// part. By Mehler's formula, a covariance is Σ ρⁿ aₙ bₙ. By parts, aₙ = E[y′ hₙ₋₁] / √n, and on a
/// grid y′ is a step at each edge.
fn hermite(kind: &TargetKind, part: Part, terms: usize) -> Vec<f64> {
    if terms == 0 {
        return Vec::new();
    }
    let ends = [-REACH, REACH].map(|t| kind.map.from_latent(part.loc + t * part.scale));
    let cells = kind.grid.map(|grid| (grid, ends.map(|y| grid.nearest_cell(y))));
    let rises: Vec<(f64, f64)> = match cells.filter(|(_, [first, last])| last - first < MOST_CELLS)
    {
        Some((grid, [first, last])) => {
            let edges =
                (0..(last - first) as u32).map(|at| kind.latent_edge(grid, first + f64::from(at)));
            edges.filter(|z| z.is_finite()).map(|z| (part.standardise(z), grid.step)).collect()
        }
        None if kind.map.is_affine() => return vec![kind.map.scale * part.scale],
        None => {
            let step = 2.0 * REACH / NODES as f64;
            let nodes = (0..=NODES).map(|node| node as f64 * step - REACH);
            nodes
                .map(|t| (t, kind.map.slope(part.loc + t * part.scale) * part.scale * step))
                .collect()
        }
    };
    let weighted = |&(t, rise): &(f64, f64)| rise * Family::Normal.ln_pdf(t, 0.0).exp();
    let (mut last, mut now) = (vec![0.0; rises.len()], Vec::from_iter(rises.iter().map(weighted)));
    let coefficient = |n: usize| {
        let (before, inverse) = (((n - 1) as f64).sqrt(), (n as f64).sqrt().recip());
        for ((last, now), (t, _)) in last.iter_mut().zip(&now).zip(&rises) {
            *last = (t * now - before * *last) * inverse;
        }
        std::mem::swap(&mut last, &mut now);
        last.iter().sum::<f64>() * inverse
    };
    (1..=terms).map(coefficient).collect()
}
