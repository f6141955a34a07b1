//! Climbs a joint density of normal or Student-t components, which lie side by side in SIMD lanes.
//!
//! One quadratic lies under the log-density, so its peak is never lower, but may be very near.
//! Newton's fits it best, but may have no peak. A step takes a blend, as bold as has lately paid.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use mixden_kernel::{Isa, vectorized};

use crate::family::Family;
use crate::mixture::joint_row::JointRow;
use crate::numeric::lanes::{LANES, exp, ln_1p};
use crate::numeric::linear::{dot, solve, triangle_place};
use crate::space::TargetSpace;
use crate::watch::checkpoint;

const MAX_STEPS: usize = 5000;
/// A climb that comes within this many of its components' scales of a peak has found that peak.
const SAME_PEAK: f64 = 0.2;
/// A bold step is at most this many scales, so that it can't cross a valley.
const LONGEST_STEP: f64 = 0.5;
/// The least share of the safe quadratic in the blend.
const LEAST_CAUTION: f64 = 1e-6;
/// Components whose terms are this many nats below the largest are lost in rounding.
const NEGLIGIBLE_NATS: f64 = 60.0;

type Lanes = [f64; LANES];

/// Where a climb ended.
#[derive(PartialEq)]
pub(super) enum ClimbEnd {
    NewPeak,
    KnownPeak,
    /// It ran off to a bound, or out of the range of numbers.
    Lost,
}

/// Eight components. Their matrices are the lower triangles, row by row, or just the diagonals.
struct ComponentLanes {
    ln_peak: Lanes,
    dof: Lanes,
    loc: Vec<Lanes>,
    /// The inverse of the Cholesky factor, and that of the scale matrix.
    whitening: Vec<Lanes>,
    precision: Vec<Lanes>,
}

/// The log-density in the targets' units around a latent point.
struct Survey {
    ln_height: f64,
    gradient: Vec<f64>,
    /// The curvature of the quadratic that lies under it, and by how much its own is less.
    safe: Vec<f64>,
    slack: Vec<f64>,
}

pub(super) struct Climber<'a> {
    space: &'a TargetSpace,
    has_dof: bool,
    is_diagonal: bool,
    blocks: Vec<ComponentLanes>,
}

impl<'a> Climber<'a> {
    pub fn new(row: &JointRow<'a>) -> Self {
        let (dims, is_diagonal) = (row.space.dims(), row.parts[0].0.is_diagonal());
        let has_dof = row.family == Family::StudentT;
        let mut climber = Self { space: row.space, has_dof, is_diagonal, blocks: Vec::new() };
        for parts in row.parts.chunks(LANES) {
            checkpoint();
            // Unused lanes repeat a component, with no weight.
            let part = |lane: usize| &parts[lane.min(parts.len() - 1)].0;
            let entries = (0..dims).flat_map(|i| climber.columns(i).map(move |j| (i, j)));
            let factor = entries.map(|(i, j)| std::array::from_fn(|lane| part(lane).factor(i, j)));
            let factor = Vec::from_iter(factor);
            let (whitening, precision) =
                vectorized!(Isa::active(), simd => inverses(simd, factor, dims));
            climber.blocks.push(ComponentLanes {
                ln_peak: std::array::from_fn(|at| {
                    parts.get(at).map_or(f64::NEG_INFINITY, |it| it.1)
                }),
                dof: std::array::from_fn(|lane| part(lane).dof),
                loc: (0..dims).map(|i| std::array::from_fn(|lane| part(lane).loc[i])).collect(),
                whitening,
                precision,
            });
        }
        climber
    }

    /// The columns that are stored for row i.
    #[inline(always)]
    fn columns(&self, i: usize) -> Range<usize> {
        if self.is_diagonal { i..i + 1 } else { 0..i + 1 }
    }

    /// Moves `z` uphill, until it is on a peak or near one of those `known`.
    pub fn climb(&self, known: &[Vec<f64>], z: &mut Vec<f64>) -> ClimbEnd {
        let survey = |z: &[f64]| vectorized!(Isa::active(), simd => self.survey(simd, z));
        let (mut here, mut caution) = (survey(z), 1.0_f64);
        let mut offsets = z.clone();
        for _ in 0..MAX_STEPS {
            checkpoint();
            let squared_length = |step: &[f64]| -> f64 {
                here.safe.chunks(step.len()).zip(step).map(|(row, it)| it * dot(row, step)).sum()
            };
            let is_near = |peak: &Vec<f64>| {
                (0..z.len()).for_each(|i| offsets[i] = peak[i] - z[i]);
                squared_length(&offsets) < SAME_PEAK * SAME_PEAK
            };
            if known.iter().any(is_near) {
                return ClimbEnd::KnownPeak;
            }
            let step = loop {
                let blend = here.safe.iter().zip(&here.slack).map(|(safe, slack)| match caution {
                    1.0 => *safe,
                    _ => safe - (1.0 - caution) * slack,
                });
                let mut blend = Vec::from_iter(blend);
                let step = solve(&mut blend, here.gradient.clone());
                let has_peak = blend.iter().step_by(z.len() + 1).all(|&pivot| pivot > 0.0);
                if caution == 1.0 || has_peak && squared_length(&step) < LONGEST_STEP.powi(2) {
                    break step;
                }
                caution = (4.0 * caution).min(1.0);
            };
            if !step.iter().all(|step| step.is_finite()) {
                return ClimbEnd::Lost;
            }
            let next = Vec::from_iter(z.iter().zip(&step).map(|(z, step)| z + step));
            if dot(&step, &here.gradient) < 1e-26 || next == *z {
                *z = next;
                break;
            }
            let there = survey(&next);
            let rounding = 1e-13 * (1.0 + here.ln_height.abs());
            if caution == 1.0 || there.ln_height >= here.ln_height - rounding {
                (*z, here, caution) = (next, there, (0.25 * caution).max(LEAST_CAUTION));
            } else {
                caution = 1.0;
            }
            if self.space.maps().zip(&*z).any(|(map, &z)| map.slope(z) == 0.0) {
                return ClimbEnd::Lost;
            }
        }
        ClimbEnd::NewPeak
    }

    #[inline(always)]
    fn survey<S: Simd>(&self, simd: S, z: &[f64]) -> Survey {
        let (dims, zero) = (z.len(), f64x8::splat(simd, 0.0));
        // For each block: its terms, their stiffness, and the whitened way to each centre.
        let mut terms = vec![zero; self.blocks.len() * (dims + 2)];
        let (mut offsets, mut largest) = (vec![zero; dims], zero + f64::MIN);
        for (block, terms) in self.blocks.iter().zip(terms.chunks_exact_mut(dims + 2)) {
            let (mut entries, mut squares) = (block.whitening.iter(), zero);
            for i in 0..dims {
                offsets[i] = f64x8::load_array(simd, block.loc[i]) - z[i];
                let mut sum = zero;
                for (offset, &entry) in offsets[self.columns(i)].iter().zip(&mut entries) {
                    sum = offset.mul_add(f64x8::load_array(simd, entry), sum);
                }
                (terms[2 + i], squares) = (sum, sum.mul_add(sum, squares));
            }
            let (dof, squares) = (f64x8::load_array(simd, block.dof), squares.min(1e300));
            let (fall, stiffness) = match self.has_dof {
                true => {
                    let power = dof + dims as f64;
                    (ln_1p(squares / dof) * power, power / (dof + squares))
                }
                false => (squares, zero + 1.0),
            };
            terms[0] = fall.mul_add(-0.5, f64x8::load_array(simd, block.ln_peak));
            (terms[1], largest) = (stiffness, largest.max(terms[0]));
        }

        let (largest, mut total) = (largest.reduce_max(), zero);
        let (mut pulls, mut gradient) = (vec![zero; dims], vec![zero; dims]);
        let mut safe = vec![zero; self.blocks[0].precision.len()];
        let mut slack = vec![zero; triangle_place(dims, 0)];
        for (block, terms) in self.blocks.iter().zip(terms.chunks_exact(dims + 2)) {
            let is_felt = terms[0].simd_gt(largest - NEGLIGIBLE_NATS);
            if is_felt.all_false() {
                continue;
            }
            let share = exp(terms[0] - largest);
            let (weight, mut entries) = (share * terms[1], block.whitening.iter());
            total += share;
            pulls.fill(zero);
            for i in 0..dims {
                let whitened = is_felt.select(terms[2 + i], zero);
                for (pull, &entry) in pulls[self.columns(i)].iter_mut().zip(&mut entries) {
                    *pull = whitened.mul_add(f64x8::load_array(simd, entry), *pull);
                }
            }
            for (sum, &entry) in safe.iter_mut().zip(&block.precision) {
                *sum = weight.mul_add(f64x8::load_array(simd, entry), *sum);
            }
            let power = f64x8::load_array(simd, block.dof) + dims as f64;
            let spread = weight * terms[1] * power.recip().mul_add(2.0, 1.0);
            for i in 0..dims {
                gradient[i] = weight.mul_add(pulls[i], gradient[i]);
                let scaled = spread * pulls[i];
                for (sum, pull) in slack[triangle_place(i, 0)..].iter_mut().zip(&pulls[..=i]) {
                    *sum = scaled.mul_add(*pull, *sum);
                }
            }
        }

        let total = total.reduce_sum();
        let mut survey = Survey {
            ln_height: largest + total.ln(),
            gradient: vec![0.0; dims],
            safe: vec![0.0; dims * dims],
            slack: vec![0.0; dims * dims],
        };
        let mut entries = safe.iter();
        for i in 0..dims {
            survey.gradient[i] = gradient[i].reduce_sum() / total;
            for (j, entry) in self.columns(i).zip(&mut entries) {
                let mean = entry.reduce_sum() / total;
                (survey.safe[i * dims + j], survey.safe[j * dims + i]) = (mean, mean);
            }
            for j in 0..=i {
                let own = slack[triangle_place(i, j)].reduce_sum() / total
                    - survey.gradient[i] * survey.gradient[j];
                (survey.slack[i * dims + j], survey.slack[j * dims + i]) = (own, own);
            }
        }
        for (i, map) in self.space.maps().enumerate().filter(|(_, map)| !map.is_affine()) {
            survey.ln_height -= map.ln_slope(z[i]);
            survey.gradient[i] += map.pull(z[i]);
            survey.slack[i * dims + i] += map.pull_slope(z[i]);
        }
        survey
    }
}

/// The inverses of Cholesky factors, and of the matrices that they are factors of.
#[inline(always)]
fn inverses<S: Simd>(simd: S, mut factor: Vec<Lanes>, dims: usize) -> (Vec<Lanes>, Vec<Lanes>) {
    if factor.len() == dims {
        factor.as_flattened_mut().iter_mut().for_each(|scale| *scale = scale.recip());
        let precision = factor.iter().map(|lanes| lanes.map(|it| it * it)).collect();
        return (factor, precision);
    }
    let zero = f64x8::splat(simd, 0.0);
    let (mut inverse, mut precision) = (vec![zero; factor.len()], vec![zero; factor.len()]);
    for i in 0..dims {
        let (earlier, row) = inverse.split_at_mut(triangle_place(i, 0));
        row[i] = f64x8::load_array(simd, factor[triangle_place(i, i)]).recip();
        for k in 0..i {
            let entry = -f64x8::load_array(simd, factor[triangle_place(i, k)]) * row[i];
            for (sum, above) in row[..=k].iter_mut().zip(&earlier[triangle_place(k, 0)..]) {
                *sum = entry.mul_add(*above, *sum);
            }
        }
        for k in 0..=i {
            for (sum, own) in precision[triangle_place(k, 0)..].iter_mut().zip(&row[..=k]) {
                *sum = row[k].mul_add(*own, *sum);
            }
        }
    }
    let stored = |all: Vec<f64x8<S>>| all.into_iter().map(|lanes| lanes.to_array()).collect();
    (stored(inverse), stored(precision))
}
