//! The posterior mean on the centres, and each case's value with its cluster left out.
//!
//! This is a ridge regression on Nyström features, with some of the variance that those miss
//! counted as noise.

use std::ops::Range;

use mixden_data::Result;
use mixden_kernel::{Buffer, Isa, Matrix, SIDE};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::guide::cases::Cases;
use crate::guide::panels::{TILE, Upper, add_cross, row_mut, tile, view, view_mut};
use crate::guide::prior::{CONSTANT_VARIANCE, Placed, Prior, as_panels};
use crate::guide::ridge::Ridge;
use crate::limits;
use crate::precise::Lower;
use crate::progress::Task;

/// The shares of their diagonals that keep the centres' covariance and the sums of products
/// within f32's reach.
const CENTER_JITTER: f32 = 1e-5;
const SUM_JITTER: f32 = 2e-6;
/// The share of the variance that the centres miss which counts as noise. With all of it the fit is
/// a little worse, and with none the errors of left-out cases overstate those of new ones.
const MISSED_SHARE: f32 = 0.5;
/// Panels of cases whose features are made at a time.
const BLOCK_PANELS: usize = 16;
/// The floats of features, and of clusters' sums, that are kept for the second pass.
const MOST_KEPT: usize = 48 << 20;
/// No leverage is taken to be nearer to 1 than this.
const LEAST_SLACK: f64 = 1e-4;

/// Makes the features whose coefficients have a standard normal prior: the centres', the linear
/// term's and the constant, in whole tiles.
pub(in crate::guide) struct Basis<'a> {
    cases: &'a Cases<'a>,
    ridge: &'a Ridge,
    prior: &'a Prior,
    centers: usize,
    /// The centres, and the factor of their covariance.
    kernel: Option<(Placed, Upper)>,
    tiles: usize,
}

/// Up to a panel of cases, each divided by its noise's standard deviation.
pub(super) struct Scaled {
    features: Buffer,
    /// The reciprocals of those deviations.
    roots: [f32; SIDE],
}

/// Sums over cases: of the features' products, and of features times targets, in panels.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sums {
    products: Upper,
    moments: Vec<Buffer>,
}

impl Sums {
    /// Becomes `own` times these sums, plus `others`.
    pub(super) fn blend(&mut self, own: f32, others: &Self) {
        let others = others.products.0.iter().chain(&others.moments);
        for (sum, other) in self.products.0.iter_mut().chain(&mut self.moments).zip(others) {
            Isa::active().blend(sum, own, other, 1.0);
        }
    }

    /// The factor of the posterior's precision, and its mean. These are some or all of `whole`.
    pub(super) fn posterior(mut self, whole: &Self, task: Task) -> Result<(Upper, Vec<Buffer>)> {
        let diagonal = Vec::from_iter(whole.products.diagonal());
        self.products.diagonal_mut().for_each(|value| *value += 1.0);
        let (factor, _) = self.products.factor(|at| SUM_JITTER * diagonal[at], task)?;
        for panel in &mut self.moments {
            factor.forward(panel, 0);
            factor.backward(panel);
        }
        Ok((factor, self.moments))
    }

    /// The posterior mean of all the cases of `whole` but these.
    pub(super) fn mean_of_others(mut self, whole: &Self, task: Task) -> Result<Vec<Buffer>> {
        self.blend(-1.0, whole);
        Ok(self.posterior(whole, task)?.1)
    }
}

/// What a solve gives, for standardised targets.
pub(in crate::guide) struct Solution {
    /// Centres × targets.
    pub weights: Matrix,
    /// The linear columns × targets.
    pub slopes: Matrix,
    pub intercepts: Vec<f32>,
    /// Cases × targets.
    pub left_out: Vec<f32>,
}

impl<'a> Basis<'a> {
    pub fn new(
        cases: &'a Cases,
        ridge: &'a Ridge,
        prior: &'a Prior,
        centers: &Matrix,
        task: Task,
    ) -> Result<Self> {
        let count = centers.shape.rows;
        let kernel = prior.kernels.as_ref().map(|kernels| {
            let mut padded = Matrix::zeros(count.next_multiple_of(SIDE), centers.shape.cols);
            padded.data[..centers.data.len()].copy_from_slice(&centers.data);
            let placed = kernels.place(padded.view());
            let panels = as_panels(&placed);
            let covariance = Upper::new(panels.len(), |index, panel| {
                let real = panel.len().min(count * SIDE);
                kernels.add(&placed, &panels[index], &mut panel[..real]);
                panel
                    .chunks_mut(SIDE)
                    .for_each(|row| row[(count - index * SIDE).min(SIDE)..].fill(0.0));
            });
            let jitter = CENTER_JITTER * kernels.variance();
            covariance.factor(|_| jitter, task).map(|(factor, _)| (placed, factor))
        });
        let tiles = (count + ridge.means.len() + 1).div_ceil(SIDE);
        Ok(Self { cases, ridge, prior, centers: count, kernel: kernel.transpose()?, tiles })
    }

    /// The features of up to a panel of `rows`. `whiten` is handed the kernels' values, the factor of
    /// the centres' covariance and the rows' points.
    fn features(&self, rows: &[u32], whiten: impl FnOnce(&mut [f32], &Upper, &Matrix)) -> Buffer {
        let (isa, prior, centers) = (Isa::active(), self.prior, self.centers);
        let mut features = Buffer::zeros(self.tiles * TILE);
        if let (Some(kernels), Some((placed, factor))) = (&prior.kernels, &self.kernel) {
            let points = self.cases.columns.on_axes(self.cases.inputs, rows, SIDE);
            let panels = as_panels(&kernels.place(kernels.warp(points.clone()).view()));
            kernels.add(placed, &panels[0], &mut features[..centers * SIDE]);
            whiten(&mut features, factor, &points);
        }
        let (linear, constant) =
            features[centers * SIDE..].split_at_mut(self.ridge.means.len() * SIDE);
        isa.transpose(self.ridge.features(self.cases, rows, SIDE).view(), view_mut(linear));
        isa.scale(linear, prior.linear.sqrt());
        constant[..SIDE].fill(CONSTANT_VARIANCE.sqrt());
        features
    }

    fn scaled(&self, cases: Range<usize>) -> Scaled {
        let (prior, rows, mut noises) = (self.prior, &self.cases.rows[cases.clone()], [0.0; SIDE]);
        noises
            .iter_mut()
            .zip(&self.cases.weights[cases])
            .for_each(|(noise, weight)| *noise = prior.noise / weight);
        let variance = prior.kernels.as_ref().map_or(0.0, |kernels| kernels.variance());
        let mut features = self.features(rows, |features, factor, points| {
            factor.forward(features, 0);
            let (own, mut caught) = (view(&features[..self.centers * SIDE]), [0.0; SIDE]);
            Isa::active().add_row_products(own, own, &mut caught);
            for (at, (noise, caught)) in noises.iter_mut().zip(caught).enumerate() {
                *noise *= prior.noise_swing(points.view().row(at)).exp();
                *noise += MISSED_SHARE * (variance - caught).max(0.0);
            }
        });
        let mut roots = noises.map(|noise| noise.max(prior.least_noise).sqrt().recip());
        roots[rows.len()..].fill(0.0);
        for row in features.as_chunks_mut::<SIDE>().0 {
            row.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
        }
        Scaled { features, roots }
    }

    /// Sums over the runs of at most a panel of cases. `keep` is handed each run's features.
    pub(super) fn sums(
        &self,
        runs: &[Range<usize>],
        mut keep: impl FnMut(Scaled),
        task: Task,
    ) -> Result<Sums> {
        let (isa, dims) = (Isa::active(), self.cases.dims());
        let mut products = Upper::new(self.tiles, |_, _| ());
        let mut moments = vec![Buffer::zeros(self.tiles * TILE); dims.div_ceil(SIDE)];
        for block in runs.chunks(BLOCK_PANELS) {
            task.check_cancelled()?;
            // Tiles of cases × features, and then of cases × targets.
            let turned = |run: &Range<usize>| {
                let (scaled, mut tiles) =
                    (self.scaled(run.clone()), Buffer::zeros((self.tiles + moments.len()) * TILE));
                for (from, to) in scaled.features.chunks(TILE).zip(tiles.chunks_mut(TILE)) {
                    isa.transpose(view(from), view_mut(to));
                }
                for (at, case) in run.clone().enumerate() {
                    for (dim, target) in self.cases.targets_of(case).iter().enumerate() {
                        tiles[(self.tiles + dim / SIDE) * TILE + at * SIDE + dim % SIDE] =
                            target * scaled.roots[at];
                    }
                }
                (scaled, tiles)
            };
            let (scaled, tiles): (Vec<_>, Vec<_>) =
                block.par_iter().with_max_len(1).map(turned).unzip();
            scaled.into_iter().for_each(&mut keep);
            let panels = products.0.par_iter_mut().chain(&mut moments).enumerate();
            panels.with_max_len(1).for_each(|(index, panel)| {
                panel.par_chunks_mut(TILE).enumerate().for_each(|(other, out)| {
                    // Summing a block apart keeps rounding from growing with the rows.
                    let mut sum = Buffer::zeros(TILE);
                    tiles
                        .iter()
                        .for_each(|it| add_cross(tile(it, other), tile(it, index), &mut sum));
                    isa.blend(out, 1.0, &sum, 1.0);
                });
            });
            task.advance(block.len() as f64 / runs.len() as f64);
        }
        Ok(Sums { products, moments })
    }

    /// `stays` tells the cases that are to have their fitted values, and not be left out.
    pub fn solve(&self, stays: impl Fn(usize) -> bool + Sync, task: Task) -> Result<Solution> {
        let (dims, groups) = (self.cases.dims(), self.cases.groups());
        let mut left_out = vec![0.0; self.cases.count() * dims];
        let mut rest = &mut left_out[..];
        let jobs = groups.into_iter().map(|group| {
            let out = rest.split_off_mut(..group.len() * dims).expect("the groups cover the cases");
            (group, out)
        });
        // A large cluster is quicker to take out of the sums, and its leverages would be too near 1.
        let (large, small): (Vec<_>, Vec<_>) =
            jobs.partition(|job| job.0.len() > SIDE * self.tiles.div_ceil(3));
        let share = |cases: usize| cases as f64 / self.cases.count() as f64;
        let sums_of =
            |groups: &[(Range<usize>, &mut [f32])], keep: &mut dyn FnMut(Scaled), time: f64| {
                let runs = Vec::from_iter(groups.iter().flat_map(|job| panel_runs(job.0.clone())));
                self.sums(&runs, keep, task.part(time * share(runs.iter().map(Range::len).sum())))
            };

        // What the second pass needs is kept from the first, as far as there is room.
        let (panel, triangle) = (self.tiles * TILE, self.tiles * (self.tiles + 1) / 2 * TILE);
        let (apart, room) = (large.len().min(MOST_KEPT / triangle), MOST_KEPT / panel);
        let panels = small.iter().map(|job| job.0.len().div_ceil(SIDE)).sum::<usize>().min(room);
        // Each thread has a fold's sums and their factor, and a block of features both ways round.
        let threads = rayon::current_num_threads().min(large.len().max(1));
        limits::GUIDE_MEMORY.check::<f32>(
            (apart + 2 + 2 * threads) * triangle + (panels + 2 * BLOCK_PANELS * threads) * panel,
        )?;
        let own = large[..apart].par_chunks(1).map(|one| sums_of(one, &mut drop, 0.6));
        let own = own.collect::<Result<Vec<_>>>()?;
        let mut kept = vec![];
        let mut keep = |scaled| kept.extend((kept.len() < room).then_some(scaled));
        let mut sums = sums_of(&small, &mut keep, 0.6)?;
        sums.blend(1.0, &sums_of(&large[apart..], &mut drop, 0.6)?);
        own.iter().for_each(|own| sums.blend(1.0, own));
        let (factor, coefficients) = sums.clone().posterior(&sums, task)?;

        let mut kept = kept.into_iter();
        let small = Vec::from_iter(small.into_iter().map(|(group, out)| {
            (group.clone(), Vec::from_iter(kept.by_ref().take(group.len().div_ceil(SIDE))), out)
        }));
        let finish = |group: &Range<usize>| task.advance(0.4 * share(group.len()));
        small.into_par_iter().try_for_each(|(group, mut scaled, out)| -> Result<()> {
            task.check_cancelled()?;
            scaled.extend(panel_runs(group.clone()).skip(scaled.len()).map(|run| self.scaled(run)));
            for (scaled, out) in scaled.iter().zip(out.chunks_mut(SIDE * dims)) {
                fitted(scaled, &coefficients, dims, out);
            }
            scaled.iter_mut().for_each(|it| factor.forward(&mut it.features, 0));
            self.leave_out(group.clone(), &scaled, &stays, out);
            finish(&group);
            Ok(())
        })?;
        let own = own.into_iter().map(Some).chain(std::iter::repeat_with(|| None));
        Vec::from_iter(large.into_iter().zip(own)).into_par_iter().try_for_each(|(job, own)| {
            let own =
                own.map_or_else(|| sums_of(std::slice::from_ref(&job), &mut drop, 0.0), Ok)?;
            let (group, out) = job;
            finish(&group);
            self.write_values(
                panel_runs(group).collect(),
                &own.mean_of_others(&sums, task)?,
                out,
                task,
            )
        })?;
        Ok(self.unwhitened(coefficients, left_out))
    }

    /// Writes cases × targets, for whole panels of cases and then one run of any length.
    pub(super) fn write_values(
        &self,
        runs: Vec<Range<usize>>,
        coefficients: &[Buffer],
        out: &mut [f32],
        task: Task,
    ) -> Result<()> {
        let (dims, mut coefficients) = (self.cases.dims(), coefficients.to_vec());
        coefficients.iter_mut().for_each(|panel| self.unwhiten(panel));
        runs.into_par_iter().zip(out.par_chunks_mut(SIDE * dims)).try_for_each(|(run, out)| {
            let features = self.features(&self.cases.rows[run], |_, _, _| ());
            fitted(&Scaled { features, roots: [1.0; SIDE] }, &coefficients, dims, out);
            task.check_cancelled()
        })
    }

    /// Turns a group's fitted values into left-out ones. A cluster's residuals r become (I − H)⁻¹ r,
    /// where H holds the products of the features in `solved`.
    fn leave_out(
        &self,
        group: Range<usize>,
        solved: &[Scaled],
        stays: impl Fn(usize) -> bool,
        out: &mut [f32],
    ) {
        let (dims, leverages) = (
            self.cases.dims(),
            Upper::products(&Vec::from_iter(solved.iter().map(|it| &it.features[..]))),
        );
        for cluster in self.cases.clusters_in(group.clone()).filter(|it| !stays(it.start)) {
            let offset = cluster.start - group.start;
            let leverage = |row, col| -f64::from(leverages.at(offset + col, offset + row));
            let slack = Lower::new(cluster.len(), leverage).factor(1.0, LEAST_SLACK);
            for dim in 0..dims {
                let parts = || {
                    cluster.clone().zip(offset..).map(|(case, at)| {
                        (
                            at * dims + dim,
                            self.cases.targets_of(case)[dim],
                            solved[at / SIDE].roots[at % SIDE],
                        )
                    })
                };
                let mut errors = Vec::from_iter(
                    parts().map(|(at, target, root)| f64::from((target - out[at]) * root)),
                );
                slack.solve(&mut errors);
                parts()
                    .zip(errors)
                    .for_each(|((at, target, root), error)| out[at] = target - error as f32 / root);
            }
        }
    }

    /// Turns the coefficients of the centres' features into those of their kernels.
    fn unwhiten(&self, panel: &mut [f32]) {
        let others = panel[self.centers * SIDE..].to_vec();
        panel[self.centers * SIDE..].fill(0.0);
        self.kernel.iter().for_each(|(_, factor)| factor.backward(panel));
        panel[self.centers * SIDE..].copy_from_slice(&others);
    }

    /// The coefficients of the kernels and the linear columns themselves.
    pub(super) fn unwhitened(&self, mut coefficients: Vec<Buffer>, left_out: Vec<f32>) -> Solution {
        let dims = self.cases.dims();
        let (slopes, intercepts) = linear_term(self.ridge, self.prior, dims, |dim| {
            let own = coefficients[dim / SIDE][self.centers * SIDE + dim % SIDE..].iter();
            own.step_by(SIDE).map(|&value| f64::from(value)).collect()
        });
        let mut weights = Matrix::zeros(self.centers, dims);
        for (index, panel) in coefficients.iter_mut().enumerate() {
            self.unwhiten(panel);
            for (out, values) in weights.rows_mut().zip(panel.chunks(SIDE)) {
                out[index * SIDE..dims]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(out, value)| *out = *value);
            }
        }
        Solution { weights, slopes, intercepts, left_out }
    }
}

/// The slopes and intercepts, from each target's coefficients of the linear features and the constant.
pub(super) fn linear_term(
    Ridge { map, means, .. }: &Ridge,
    prior: &Prior,
    dims: usize,
    coefficients: impl Fn(usize) -> Vec<f64>,
) -> (Matrix, Vec<f32>) {
    let (mut slopes, mut intercepts) = (Matrix::zeros(map.shape.rows, dims), vec![]);
    for dim in 0..dims {
        let own = coefficients(dim);
        let along = |row: &[f32]| {
            prior.linear.sqrt()
                * row.iter().zip(&own).map(|(&a, b)| f64::from(a) * b).sum::<f64>() as f32
        };
        (0..map.shape.rows)
            .for_each(|column| row_mut(&mut slopes, column)[dim] = along(map.view().row(column)));
        intercepts.push(CONSTANT_VARIANCE.sqrt() * own[means.len()] as f32 - along(means));
    }
    (slopes, intercepts)
}

pub(super) fn panel_runs(cases: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    cases.clone().step_by(SIDE).map(move |first| first..cases.end.min(first + SIDE))
}

/// Writes cases × targets.
fn fitted(scaled: &Scaled, coefficients: &[Buffer], dims: usize, out: &mut [f32]) {
    for (index, panel) in coefficients.iter().enumerate() {
        let mut values = Buffer::zeros(TILE);
        add_cross(&scaled.features, panel, &mut values);
        for ((out, values), root) in out.chunks_mut(dims).zip(values.chunks(SIDE)).zip(scaled.roots)
        {
            out[index * SIDE..].iter_mut().zip(values).for_each(|(out, value)| *out = value / root);
        }
    }
}
