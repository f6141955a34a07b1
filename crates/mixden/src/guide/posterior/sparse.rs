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
/// Features are kept for the second pass if they take no more floats than this.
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

    fn scaled(&self, cases: Range<usize>) -> Scaled {
        let (isa, prior, centers) = (Isa::active(), self.prior, self.centers);
        let (rows, mut features) =
            (&self.cases.rows[cases.clone()], Buffer::zeros(self.tiles * TILE));
        let mut noises = [0.0; SIDE];
        noises
            .iter_mut()
            .zip(&self.cases.weights[cases])
            .for_each(|(noise, weight)| *noise = prior.noise / weight);
        if let (Some(kernels), Some((placed, factor))) = (&prior.kernels, &self.kernel) {
            let points = self.cases.columns.on_axes(self.cases.inputs, rows, SIDE);
            noises
                .iter_mut()
                .enumerate()
                .for_each(|(at, noise)| *noise *= prior.noise_swing(points.view().row(at)).exp());
            let panels = as_panels(&kernels.place(kernels.warp(points).view()));
            kernels.add(placed, &panels[0], &mut features[..centers * SIDE]);
            factor.forward(&mut features, 0);
            let (own, mut caught) = (view(&features[..centers * SIDE]), [0.0; SIDE]);
            isa.add_row_products(own, own, &mut caught);
            noises.iter_mut().zip(caught).for_each(|(noise, caught)| {
                *noise += MISSED_SHARE * (kernels.variance() - caught).max(0.0)
            });
        }
        let (linear, constant) =
            features[centers * SIDE..].split_at_mut(self.ridge.means.len() * SIDE);
        isa.transpose(self.ridge.features(self.cases, rows, SIDE).view(), view_mut(linear));
        isa.scale(linear, prior.linear.sqrt());
        constant[..SIDE].fill(CONSTANT_VARIANCE.sqrt());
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
        let runs = Vec::from_iter(groups.iter().cloned().flat_map(panel_runs));
        let (mut kept, room) = (vec![], MOST_KEPT / (self.tiles * TILE));
        let keep = |scaled| kept.extend((kept.len() < room).then_some(scaled));
        let sums = self.sums(&runs, keep, task.part(0.6))?;
        let (factor, coefficients) = sums.clone().posterior(&sums, task)?;

        let (mut left_out, mut kept) = (vec![0.0; self.cases.count() * dims], kept.into_iter());
        let mut rest = &mut left_out[..];
        let jobs = Vec::from_iter(groups.iter().map(|group| {
            let out = rest.split_off_mut(..group.len() * dims).expect("the groups cover the cases");
            (group.clone(), Vec::from_iter(kept.by_ref().take(group.len().div_ceil(SIDE))), out)
        }));
        let (large, small): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.0.len() > SIDE * self.tiles.div_ceil(3));
        let finish = |group: &Range<usize>| {
            task.advance(0.4 * group.len() as f64 / self.cases.count() as f64)
        };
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
        // A large cluster is quicker to take out of the sums, and its leverages would be too near 1.
        for (group, _, out) in large {
            let runs = Vec::from_iter(panel_runs(group.clone()));
            let own = self.sums(&runs, drop, task.part(0.0))?;
            self.write_values(runs, &own.mean_of_others(&sums, task)?, out, task)?;
            finish(&group);
        }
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
        let dims = self.cases.dims();
        runs.into_par_iter().zip(out.par_chunks_mut(SIDE * dims)).try_for_each(|(run, out)| {
            fitted(&self.scaled(run), coefficients, dims, out);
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

    /// The coefficients of the kernels and the linear columns themselves.
    pub(super) fn unwhitened(&self, mut coefficients: Vec<Buffer>, left_out: Vec<f32>) -> Solution {
        let dims = self.cases.dims();
        let (slopes, intercepts) = linear_term(self.ridge, self.prior, dims, |dim| {
            let own = coefficients[dim / SIDE][self.centers * SIDE + dim % SIDE..].iter();
            own.step_by(SIDE).map(|&value| f64::from(value)).collect()
        });
        let mut weights = Matrix::zeros(self.centers, dims);
        for (index, panel) in coefficients.iter_mut().enumerate() {
            panel[self.centers * SIDE..].fill(0.0);
            self.kernel.iter().for_each(|(_, factor)| factor.backward(panel));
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
