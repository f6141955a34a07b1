//! Learns the prior by Adam, on a fresh batch of cases at each step.

use std::ops::Range;

use mixden_data::Result;
use mixden_kernel::{AdamStep, Buffer, Isa, Left, MAX_LANES, Matrix, SIDE};
use rayon::prelude::*;

use crate::guide::cases::{Cases, SAMPLE_ROWS, spread_sample};
use crate::guide::columns::Warp;
use crate::guide::criterion::{CaseBatch, Judged};
use crate::guide::panels::{row_mut, times};
use crate::guide::prior::{Kernels, NOISE_SWING, Prior, noise_terms};
use crate::guide::ridge::Ridge;
use crate::progress::Task;
use crate::seed::Generator;

/// Adam's rate, which falls to 0 over the second half of the steps, and its decays.
const RATE: f32 = 0.25;
const BETAS: [f32; 2] = [0.8, 0.95];
/// For this share of the steps, batches of half the size are enough.
const EARLY: f32 = 0.4;
/// Later batches are neighbourhoods within a sample of this many times their size.
const NEAR_POOL: usize = 4;
/// The parameters' degrees of freedom are about twice their penalty (MacKay 1992), and each lowers
/// the log of the left-out errors by about 1 / cases. Leaving out whole folds offsets half of that.
const OPTIMISM: f32 = 1.0;
/// The most pieces in a warp.
const PIECES: usize = 12;
/// Knots lie at least this far apart.
const LEAST_GAP: f32 = 1e-6;
/// The height of a warp by rank, which gives even values a variance of 1.
const RANK_HEIGHT: f32 = 3.46;
/// More axes than this are only scaled, and not mixed.
const MOST_MIXED_AXES: usize = 32;
/// Clusters are dealt to at least this many panels, if there are so many.
const LEAST_FOLDS: usize = 4;
/// The least noise, as a share of the squared error of left-out cases.
const LEAST_NOISE_SHARE: f32 = 0.01;
/// A batch serves one more step for each so many columns, for its linear features are then slow to make.
const WIDE: usize = 256;
/// The nats by which kernels must beat the linear term alone: in all, and for each axis.
const WORTH: [f64; 2] = [4.0, 0.25];

/// Some parameters, their normal prior and their pace.
struct Block {
    places: Range<usize>,
    /// `None` for their own mean.
    mean: Option<f32>,
    deviation: f32,
    pace: f32,
}

impl Block {
    /// From the prior's mean, in deviations.
    fn distances(&self, values: &[f32]) -> impl Iterator<Item = f32> {
        let own = &values[self.places.clone()];
        let mean = self.mean.unwrap_or_else(|| own.iter().sum::<f32>() / own.len() as f32);
        own.iter().map(move |value| (value - mean) / self.deviation)
    }
}

/// One axis: its knots, and the logs of its pieces' heights by value and by rank.
struct Axis {
    knots: Vec<f32>,
    ln_rises: Vec<[f32; 2]>,
}

impl Axis {
    fn new(mut values: Vec<f32>) -> Self {
        values.sort_unstable_by(f32::total_cmp);
        let mut knots =
            Vec::from_iter((0..=PIECES).map(|at| values[at * (values.len() - 1) / PIECES]));
        knots.dedup_by(|next, kept| *next - *kept < LEAST_GAP);
        if let [only] = knots[..] {
            return Self { knots: vec![only, only + 1.0 + only.abs()], ln_rises: vec![[0.0; 2]] };
        }
        let rank = |knot: f32| {
            let ends =
                values.partition_point(|&it| it < knot) + values.partition_point(|&it| it <= knot);
            RANK_HEIGHT * ends as f32 / (2 * values.len()) as f32
        };
        let (first, last) = (knots[0], knots[knots.len() - 1]);
        let slope = (rank(last) - rank(first)) / (last - first);
        let rises = knots
            .windows(2)
            .map(|pair| [slope * (pair[1] - pair[0]), rank(pair[1]) - rank(pair[0])]);
        Self { ln_rises: rises.map(|pair| pair.map(f32::ln)).collect(), knots }
    }
}

/// The meaning of a flat list of parameters.
pub(super) struct Hyperparameters {
    axes: Vec<Axis>,
    blocks: Vec<Block>,
    pub start: Vec<f32>,
}

/// The blocks. Variances and scales are logs; each kernel has a block of scales and one of mixes.
const NOISE: usize = 0;
const LINEAR: usize = 1;
const AMPLITUDES: usize = 2;
const SCALES: usize = 3;
const MIXES: usize = 5;
/// How far each warp has moved from values to ranks.
const RANKS: usize = 7;
/// What each piece of each warp adds to the log of its height.
const BENDS: usize = 8;
const NOISE_SLOPES: usize = 9;

impl Hyperparameters {
    pub fn new(cases: &Cases, ridge: &Ridge, rng: &mut Generator) -> Self {
        let rows = cases.rows_of(&spread_sample(cases.count(), SAMPLE_ROWS, rng));
        let (points, count) =
            (cases.columns.on_axes(cases.inputs, &rows, rows.len()), cases.columns.axes());
        let axes = (0..count)
            .map(|axis| Axis::new((0..rows.len()).map(|at| points.view().row(at)[axis]).collect()));
        let mixes = if count <= MOST_MIXED_AXES { count * count } else { 0 };
        let (left, scale) = (ridge.noise.clamp(1e-5, 1.0).ln(), -0.5 * (count as f32).ln());
        // However many axes there are, the mixes, bends and noise slopes of all have about as much freedom.
        let root = (count as f32).sqrt();
        let (mix, bend, swing) = (0.4 / root, 1.4 / root.max(2.0), 1.6 / root.max(2.0));
        // Length, first value, whether that is the prior's mean, the prior's deviation, and pace.
        let blocks = [
            (1, left - 1.5, true, 3.0, 1.0),
            (1, 0.0, true, 3.0, 1.0),
            (2, left - 1.0, true, 3.0, 1.0),
            (count, scale, false, 1.0, 1.0),
            (count, scale - 0.5, false, 1.0, 1.0),
            (mixes, 0.0, true, mix, mix),
            (mixes, 0.0, true, mix, mix),
            (count, 0.5, true, 0.5, 0.5),
            (count * PIECES, 0.0, true, bend, bend),
            (count * 2, 0.0, true, swing, swing),
        ];
        let mut start = vec![];
        let blocks = blocks.map(
            |(len, first, is_anchored, deviation, pace): (usize, f32, bool, f32, f32)| {
                start.extend(std::iter::repeat_n(first, len));
                Block {
                    places: start.len() - len..start.len(),
                    mean: is_anchored.then_some(first),
                    deviation,
                    pace,
                }
            },
        );
        Self { axes: axes.collect(), blocks: blocks.into(), start }
    }

    fn block<'a>(&self, values: &'a [f32], block: usize) -> &'a [f32] {
        &values[self.blocks[block].places.clone()]
    }

    pub fn prior(&self, values: &[f32]) -> Prior {
        let (block, count) = (|block| self.block(values, block), self.axes.len());
        let warps = self.axes.iter().enumerate().map(|(at, axis)| {
            let (rank, mut heights) = (block(RANKS)[at], vec![0.0]);
            for ([by_value, by_rank], bend) in
                axis.ln_rises.iter().zip(&block(BENDS)[at * PIECES..])
            {
                let rise = (by_value + rank * (by_rank - by_value) + bend).exp();
                heights.push(heights[heights.len() - 1] + rise);
            }
            Warp { knots: axis.knots.clone(), heights }
        });
        let maps = [0, 1].map(|kernel| {
            let mut map = Matrix::zeros(count, count);
            for (from, scale) in block(SCALES + kernel).iter().map(|it| it.exp()).enumerate() {
                let row = row_mut(&mut map, from);
                let mixes = block(MIXES + kernel).iter().skip(from * count);
                row.iter_mut().zip(mixes).for_each(|(out, mix)| *out = scale * mix);
                row[from] += scale;
            }
            map
        });
        let amplitudes = [0, 1].map(|kernel| block(AMPLITUDES)[kernel].exp());
        Prior {
            kernels: Some(Kernels { warps: warps.collect(), maps, amplitudes }),
            linear: block(LINEAR)[0].exp(),
            noise_slopes: block(NOISE_SLOPES).as_chunks().0.to_vec(),
            ..Prior::linear_only(block(NOISE)[0].exp())
        }
    }

    /// The gradient of the batch's loss.
    pub fn gradient(
        &self,
        values: &[f32],
        prior: &Prior,
        batch: &CaseBatch,
        judged: &Judged,
    ) -> Vec<f32> {
        let (slopes, count) = (batch.slopes(prior, judged), self.axes.len());
        let kernels = prior.kernels.as_ref().expect("a learnt prior has kernels");
        let (mut gradient, at) =
            (vec![0.0; values.len()], |block: usize| self.blocks[block].places.start);
        gradient[at(NOISE)] = slopes.noises.iter().sum();
        gradient[at(LINEAR)] = slopes.linear;
        gradient[at(AMPLITUDES)..][..2].copy_from_slice(&slopes.amplitudes);

        let mut by_warped = Matrix::zeros(batch.weights.len(), count);
        for (kernel, (map, by_placed)) in kernels.maps.iter().zip(&slopes.placed).enumerate() {
            let by_map = times(Left::Transposed(judged.warped.view()), by_placed);
            for (from, scale) in
                self.block(values, SCALES + kernel).iter().map(|it| it.exp()).enumerate()
            {
                let by_row = by_map.view().row(from);
                gradient[at(SCALES + kernel) + from] =
                    by_row.iter().zip(map.view().row(from)).map(|(a, b)| a * b).sum();
                let mixes = gradient[self.blocks[MIXES + kernel].places.clone()].iter_mut();
                mixes.skip(from * count).zip(by_row).for_each(|(out, slope)| *out = scale * slope);
            }
            let mut back = Matrix::zeros(count, count);
            Isa::active().transpose(map.view(), back.view_mut());
            Isa::active().blend(
                &mut by_warped.data,
                1.0,
                &times(Left::Plain(by_placed.view()), &back).data,
                1.0,
            );
        }

        let by_swing = |(place, by_noise): (usize, &f32)| {
            let swing = prior.noise_swing(batch.points.view().row(place));
            by_noise * (1.0 - (swing / NOISE_SWING).powi(2))
        };
        let by_swings: Vec<_> =
            slopes.noises.par_iter().enumerate().with_min_len(SIDE).map(by_swing).collect();
        let of_axis = |(axis, Axis { knots, .. }): (usize, &Axis)| {
            let (mut by_heights, mut by_terms) = ([0.0; PIECES + 1], [0.0; 2]);
            for (place, by_swing) in by_swings.iter().enumerate() {
                let [value, slope] =
                    [&batch.points, &by_warped].map(|it| it.view().row(place)[axis]);
                let (piece, share) = Warp::locate(knots, value);
                by_heights[piece] += (1.0 - share) * slope;
                by_heights[piece + 1] += share * slope;
                let terms = by_terms.iter_mut().zip(noise_terms(knots, value));
                terms.for_each(|(sum, term)| *sum += by_swing * term);
            }
            (by_heights, by_terms)
        };
        let (by_heights, by_terms): (Vec<_>, Vec<_>) =
            self.axes.par_iter().enumerate().map(of_axis).unzip();
        gradient[at(NOISE_SLOPES)..].copy_from_slice(by_terms.as_flattened());
        for (axis, Warp { heights, .. }) in kernels.warps.iter().enumerate() {
            let mut above = 0.0;
            for (piece, [by_value, by_rank]) in self.axes[axis].ln_rises.iter().enumerate().rev() {
                above += by_heights[axis][piece + 1];
                let slope = above * (heights[piece + 1] - heights[piece]);
                gradient[at(BENDS) + axis * PIECES + piece] = slope;
                gradient[at(RANKS) + axis] += slope * (by_rank - by_value);
            }
        }
        gradient
    }

    /// Adds the gradient of `share` times the parameters' own negative log prior, and returns that.
    /// The gradient of the mixes, warps and noise slopes, which could single out clusters, is `firmness` times more.
    fn pull(&self, values: &[f32], share: f32, firmness: f32, gradient: &mut [f32]) -> f32 {
        let mut penalty = 0.0;
        for (index, block) in self.blocks.iter().enumerate() {
            let pull = if index >= MIXES { share * firmness } else { share };
            for (distance, slope) in
                block.distances(values).zip(&mut gradient[block.places.clone()])
            {
                *slope += pull * distance / block.deviation;
                penalty += 0.5 * share * distance * distance;
            }
        }
        penalty
    }
}

/// About `size` cases. If clustered, each panel draws on its own run of whole clusters.
pub(super) fn draw(cases: &Cases, ridge: &Ridge, size: usize, rng: &mut Generator) -> CaseBatch {
    let (total, mut places) = (cases.count(), vec![]);
    let is_clustered = cases.is_clustered();
    let folds = if is_clustered { size.min(total).div_ceil(SIDE).max(LEAST_FOLDS) } else { 1 };
    let mut start = 0;
    for left in (1..=folds).rev() {
        let even = start + (total - start).div_ceil(left);
        let next = cases.starts.partition_point(|&first| first as usize <= even);
        let end = match cases.starts[next - 1] as usize {
            end if end > start || start == total => end,
            _ => cases.starts[next] as usize,
        };
        let drawn = spread_sample(end - start, if is_clustered { SIDE } else { size }, rng);
        places.extend(drawn.into_iter().map(|at| Some(start + at)));
        places.resize(places.len().next_multiple_of(SIDE), None);
        start = end;
    }
    CaseBatch::new(cases, ridge, places, is_clustered)
}

/// The `size` cases nearest to a random one, among several times as many. They show the detail that
/// the whole table can resolve, and that a thin sample hides.
fn draw_near(
    cases: &Cases,
    ridge: &Ridge,
    prior: &Prior,
    size: usize,
    rng: &mut Generator,
) -> CaseBatch {
    let kernels = prior.kernels.as_ref().expect("a learnt prior has kernels");
    let pool = spread_sample(cases.count(), NEAR_POOL * size, rng);
    let place = |some: &[usize]| {
        let points = cases.columns.on_axes(cases.inputs, &cases.rows_of(some), some.len());
        kernels.place(kernels.warp(points).view())
    };
    let anchor = &place(&[pool[spread_sample(pool.len(), 1, rng)[0]]]);
    let distances = pool.par_chunks(SIDE).flat_map_iter(|some| {
        let placed = place(some);
        some.iter().enumerate().map(move |(at, &case)| {
            let kernels = placed.iter().zip(anchor);
            let pairs =
                kernels.flat_map(|(own, it)| own.view().row(at).iter().zip(it.view().row(0)));
            (pairs.map(|(a, b)| (a - b).powi(2)).sum::<f32>().to_bits(), case)
        })
    });
    let mut near: Vec<_> = distances.collect();
    near.par_sort_unstable();
    let mut places = Vec::from_iter(near.iter().take(size).map(|it| Some(it.1)));
    places.resize(places.len().next_multiple_of(SIDE), None);
    CaseBatch::new(cases, ridge, places, false)
}

/// The prior after `steps` steps on batches that grow to `size`. It has kernels if they earn a place.
pub(super) fn learn(
    cases: &Cases,
    ridge: &Ridge,
    steps: usize,
    size: usize,
    rng: &mut Generator,
    task: Task,
) -> Result<Prior> {
    let layout = Hyperparameters::new(cases, ridge, rng);
    let mut values = layout.start.clone();
    let padded = || Buffer::zeros(values.len().next_multiple_of(MAX_LANES));
    let (mut means, mut squares, mut slopes, mut moves) = (padded(), padded(), padded(), padded());
    let mut batch = draw(cases, ridge, SIDE, rng);
    // Kept until the next is made, or the allocator would hand its pages back at every step.
    let mut last = None;
    for step in 0..steps {
        let done = step as f32 / steps as f32;
        let (prior, is_early) = (layout.prior(&values), done < EARLY);
        if batch.size() < cases.count() && step % (1 + cases.columns.width() / WIDE) == 0 {
            batch = if is_early {
                draw(cases, ridge, (size.min(cases.count()) / 2).max(4 * SIDE), rng)
            } else if cases.is_clustered() {
                draw(cases, ridge, size, rng)
            } else {
                draw_near(cases, ridge, &prior, size, rng)
            };
        }
        let (earlier, judged) = (last.take(), &*last.insert(batch.judge(&prior, task)?));
        let (mut gradient, ()) =
            rayon::join(|| layout.gradient(&values, &prior, &batch, judged), || drop(earlier));
        let [_, in_all] = design_effects(cases, &batch, judged);
        layout.pull(&values, batch.size() as f32 / cases.count() as f32, in_all, &mut gradient);
        for Block { places, pace, .. } in &layout.blocks {
            places.clone().for_each(|at| slopes[at] = gradient[at] * pace);
        }
        moves.fill(0.0);
        let rate = RATE * (2.0 * (1.0 - done)).min(1.0);
        Isa::active().adam(
            AdamStep::new(rate, BETAS, step + 1),
            &mut moves,
            &slopes,
            &mut means,
            &mut squares,
        );
        for Block { places, pace, .. } in &layout.blocks {
            places.clone().for_each(|at| values[at] += moves[at] * pace);
        }
        task.advance(1.0 / steps as f64);
    }

    let (mut prior, plain) = (layout.prior(&values), Prior::linear_only(ridge.noise));
    let batch = draw(cases, ridge, size, rng);
    let (mut judged, of_plain) = (batch.judge(&prior, task)?, batch.judge(&plain, task)?);
    // A cluster's cases share their errors, so they are less evidence than as many independent ones.
    // Kernels that have learnt the clusters by heart hide that, but the linear term's errors show it.
    let [own, linear] =
        [&judged, &of_plain].map(|it| cases.count() as f32 / design_effects(cases, &batch, it)[1]);
    let gain = (of_plain.loss - judged.loss) * f64::from(own.min(linear)) / batch.size() as f64;
    let penalty = layout.pull(&values, 1.0, 1.0, &mut slopes);
    prior.optimism = (OPTIMISM * penalty / own).min(1.0);
    // Settling a parameter costs evidence twice: by its prior, and by the narrowing of its posterior.
    let cost = 2.0 * f64::from(penalty) + WORTH[0] + WORTH[1] * layout.axes.len() as f64;
    if gain < cost {
        (prior, judged) = (plain, of_plain);
    }
    if !judged.errors.is_empty() {
        // Errors of prediction settle only the ratios of the variances.
        let scale = judged.scale.clamp(1e-3, 1e3);
        prior.kernels.iter_mut().flat_map(|it| &mut it.amplitudes).for_each(|it| *it *= scale);
        prior.linear *= scale;
        // A case says less among all of its cluster than among those in the batch.
        let [in_batch, in_all] = design_effects(cases, &batch, &judged);
        prior.noise *= scale * in_all / in_batch;
    }
    let mean_weight = cases.of_rows.len() as f32 / cases.count() as f32;
    prior.least_noise = prior.least_noise.max(LEAST_NOISE_SHARE * judged.error / mean_weight);
    Ok(prior)
}

/// How many cases say as much as an independent one (Kish 1965), in the batch and in the table.
fn design_effects(cases: &Cases, batch: &CaseBatch, judged: &Judged) -> [f32; 2] {
    if judged.errors.is_empty() {
        return [1.0; 2];
    }
    let cluster = |case: &Option<usize>| {
        case.map(|case| cases.starts.partition_point(|&it| it as usize <= case))
    };
    let (mut products, mut squares, mut pairs) = (0.0, 0.0, 0);
    for (places, errors) in batch.cases.chunks(SIDE).zip(&judged.errors) {
        let mut first = 0;
        for run in places.chunk_by(|a, b| cluster(a) == cluster(b)).filter(|run| run[0].is_some()) {
            for errors in errors.chunks(SIDE).map(|errors| &errors[first..][..run.len()]) {
                let square: f32 = errors.iter().map(|error| error * error).sum();
                products += errors.iter().sum::<f32>().powi(2) - square;
                squares += square;
            }
            (first, pairs) = (first + run.len(), pairs + run.len() * (run.len() - 1));
        }
    }
    let in_batch = pairs as f32 / batch.size() as f32;
    let in_all = cases.clusters().map(|it| (it.len() * (it.len() - 1)) as f32).sum::<f32>()
        / cases.count() as f32;
    let correlation = (products / (squares * in_batch).max(1e-20)).clamp(0.0, 1.0);
    [in_batch, in_all].map(|others| 1.0 + others * correlation)
}
