//! How well a prior suits a batch of cases, and the gradient of that.
//!
//! Independent cases are judged by their marginal likelihood. Clustered ones are judged by the error
//! of each panel when predicted from the others, which nothing shared within a cluster can lower.

use mixden_data::Result;
use mixden_kernel::{Buffer, Finish, Isa, Left, Matrix, SIDE};
use rayon::prelude::*;

use crate::guide::cases::Cases;
use crate::guide::panels::{
    TILE, Upper, add_cross, band, panels_of, row_mut, tile, tile_mut, view, view_mut,
};
use crate::guide::prior::{CONSTANT_VARIANCE, KINDS, Placed, PlacedPanels, Prior, as_panels};
use crate::guide::ridge::Ridge;
use crate::precise::Lower;
use crate::progress::Task;

/// Places that only fill up a panel have this noise, and so say nothing.
const FILLER_NOISE: f32 = 1e6;
/// Noise of this share of a case's prior variance keeps the factor within f32's reach.
const JITTER: f32 = 1e-5;

/// Cases in whole panels.
pub(super) struct CaseBatch {
    /// On the kernels' axes, before these are warped.
    pub points: Matrix,
    /// 0 for a filler.
    pub weights: Vec<f32>,
    /// The case at each place.
    pub cases: Vec<Option<usize>>,
    targets: Vec<Buffer>,
    /// The products of the linear features.
    linear: Upper,
    is_clustered: bool,
}

/// The loss's gradient with respect to a prior's parts.
pub(super) struct PriorSlopes {
    /// To each kernel's coordinates of each case.
    pub placed: Placed,
    /// To the logs of the amplitudes.
    pub amplitudes: [f32; 2],
    /// To the log of the linear term's variance.
    pub linear: f32,
    /// To the log of each case's noise.
    pub noises: Vec<f32>,
}

/// The covariance of a batch's targets under a prior.
pub(super) struct Factored {
    /// Its Cholesky factor.
    pub factor: Upper,
    pub warped: Matrix,
    placed: Option<(Placed, PlacedPanels)>,
    pub noises: Vec<f32>,
}

/// A batch under a prior.
pub(super) struct Judged {
    /// In nats, for one target.
    pub loss: f64,
    /// What would best multiply all variances.
    pub scale: f32,
    /// The weighted mean squared error of left-out cases.
    pub error: f32,
    /// If clustered, those errors: targets × cases for each panel.
    pub errors: Vec<Buffer>,
    pub warped: Matrix,
    placed: Option<(Placed, PlacedPanels)>,
    noises: Vec<f32>,
    precision: Vec<Buffer>,
    /// Twice the gradient to the covariance is leftᵀ · right, plus the precision if not clustered.
    left: Vec<Buffer>,
    right: Vec<Buffer>,
}

impl CaseBatch {
    /// `places` must fill whole panels. If clustered, no cluster may lie in two.
    pub fn new(
        cases: &Cases,
        ridge: &Ridge,
        places: Vec<Option<usize>>,
        is_clustered: bool,
    ) -> Self {
        let rows = Vec::from_iter(places.iter().map(|case| cases.rows[case.unwrap_or(0)]));
        let mut targets = Matrix::zeros(rows.len(), cases.dims());
        for (at, case) in places.iter().enumerate() {
            case.inspect(|&case| row_mut(&mut targets, at).copy_from_slice(cases.targets_of(case)));
        }
        let panel = |rows: &[u32]| panels_of(&ridge.features(cases, rows, SIDE));
        let features: Vec<_> = rows.par_chunks(SIDE).flat_map_iter(panel).collect();
        let linear = Upper::products(&Vec::from_iter(features.iter().map(|it| &it[..])));
        Self {
            points: cases.columns.on_axes(cases.inputs, &rows, rows.len()),
            weights: places
                .iter()
                .map(|case| case.map_or(0.0, |case| cases.weights[case]))
                .collect(),
            cases: places,
            targets: panels_of(&targets),
            linear,
            is_clustered,
        }
    }

    pub fn size(&self) -> usize {
        self.cases.iter().flatten().count()
    }

    pub fn factored(&self, prior: &Prior, task: Task) -> Result<Factored> {
        let mut warped = self.points.clone();
        if let Some(kernels) = &prior.kernels {
            let rows = warped.data.par_chunks_mut(warped.shape.stride());
            rows.with_min_len(SIDE).for_each(|point| kernels.warp_point(point));
        }
        let placed = prior.kernels.as_ref().map(|kernels| kernels.place(warped.view()));
        let placed = placed
            .map(|placed| (as_panels(&placed), placed))
            .map(|(panels, placed)| (placed, panels));
        let mut covariance = Upper::new(self.targets.len(), |index, panel| {
            panel.fill(CONSTANT_VARIANCE);
            Isa::active().blend(panel, 1.0, &self.linear.0[index], prior.linear);
            if let (Some(kernels), Some((points, panels))) = (&prior.kernels, &placed) {
                kernels.add(points, &panels[index], panel);
            }
        });
        let noise = |(at, &weight): (usize, &f32)| {
            let swing = || prior.noise_swing(self.points.view().row(at));
            if weight > 0.0 {
                (prior.noise * swing().exp() / weight).max(prior.least_noise)
            } else {
                FILLER_NOISE
            }
        };
        let noises: Vec<_> =
            self.weights.par_iter().enumerate().with_min_len(SIDE).map(noise).collect();
        let variances = Vec::from_iter(covariance.diagonal());
        covariance.diagonal_mut().zip(&noises).for_each(|(value, noise)| *value += noise);
        let (factor, _) = covariance.factor(|at| JITTER * variances[at], task)?;
        Ok(Factored { factor, warped, placed, noises })
    }

    pub fn judge(&self, prior: &Prior, task: Task) -> Result<Judged> {
        let (isa, dims) = (Isa::active(), self.targets[0].len() / SIDE);
        let Factored { factor, warped, placed, noises } = self.factored(prior, task)?;
        let precision = factor.inverse();

        let solve = |panel: &Buffer| {
            let mut solved = Buffer::zeros(dims * SIDE);
            for (targets, tile) in self.targets.iter().zip(panel.chunks(TILE)) {
                isa.product(
                    Left::Plain(view(targets)),
                    view(tile),
                    view_mut(&mut solved),
                    Finish::Add,
                );
            }
            solved
        };
        let solved: Vec<Buffer> = precision.par_iter().map(solve).collect();
        let square =
            solved.iter().zip(&self.targets).map(|(a, b)| inner(a, b)).sum::<f64>() / dims as f64;
        let ln_root: f64 = factor.diagonal().map(|pivot| f64::from(pivot.ln())).sum();
        let mut error = 0.0;
        for (at, weight) in self.weights.iter().enumerate() {
            let own = precision[at / SIDE][at * SIDE + at % SIDE];
            let errors = solved[at / SIDE][at % SIDE..].iter().step_by(SIDE);
            error += weight * errors.map(|value| (value / own).powi(2)).sum::<f32>();
        }
        let mut left = solved.clone();
        left.iter_mut().for_each(|panel| isa.scale(panel, -1.0 / dims as f32));
        let mut judged = Judged {
            loss: 0.5 * square + ln_root,
            scale: (square / self.size() as f64) as f32,
            error: error / (dims as f32 * self.weights.iter().sum::<f32>()),
            errors: vec![],
            warped,
            placed,
            noises,
            precision,
            left,
            right: solved,
        };
        if self.is_clustered {
            self.judge_by_panels(&mut judged);
        }
        Ok(judged)
    }

    /// With precision M and α = My, panel g has the errors e = M_gg⁻¹ α_g. If v is M_gg⁻¹ times the
    /// loss's gradient to e, a change dC in the covariance adds −(M_·g v)ᵀ dC (α − M_·g e).
    fn judge_by_panels(&self, judged: &mut Judged) {
        let (isa, Judged { precision, right: solved, .. }) = (Isa::active(), &*judged);
        let within = |(index, weights): (usize, &[f32])| {
            let own = tile(&precision[index], index);
            let root = Lower::new(SIDE, |row, col| own[row * SIDE + col].into()).factor(0.0, 1e-9);
            let (mut errors, mut pulls, mut square) =
                (solved[index].clone(), solved[index].clone(), 0.0);
            for (errors, pulls) in errors.chunks_mut(SIDE).zip(pulls.chunks_mut(SIDE)) {
                let mut values = Vec::from_iter(errors.iter().map(|&value| f64::from(value)));
                root.solve(&mut values);
                for ((error, value), &weight) in errors.iter_mut().zip(&mut values).zip(weights) {
                    *error = *value as f32;
                    square += f64::from(weight) * *value * *value;
                    *value *= f64::from(weight);
                }
                root.solve(&mut values);
                pulls.iter_mut().zip(values).for_each(|(pull, value)| *pull = value as f32);
            }
            (errors, pulls, square)
        };
        let parts: Vec<_> = self.weights.par_chunks(SIDE).enumerate().map(within).collect();
        let (size, len) = (self.size() as f64, solved[0].len());
        let square = parts.iter().map(|part| part.2).sum::<f64>().max(1e-12);
        let factors = |(panel, solved): (&Buffer, &Buffer)| {
            let (mut left, mut right) =
                (Buffer::zeros(2 * parts.len() * len), Buffer::zeros(2 * parts.len() * len));
            for (index, (errors, pulls, _)) in parts.iter().enumerate() {
                let (pulled, rest) = left[2 * index * len..][..2 * len].split_at_mut(len);
                for (from, to) in [(pulls, &mut *pulled), (errors, &mut *rest)] {
                    isa.product(
                        Left::Plain(view(from)),
                        view(tile(panel, index)),
                        view_mut(to),
                        Finish::Store,
                    );
                }
                isa.scale(pulled, (-size / square) as f32);
                isa.blend(rest, -1.0, solved, 1.0);
                right[2 * index * len..][..len].copy_from_slice(rest);
                right[(2 * index + 1) * len..][..len].copy_from_slice(pulled);
            }
            (left, right)
        };
        (judged.left, judged.right) = precision.par_iter().zip(solved).map(factors).unzip();
        judged.loss = 0.5 * size * square.ln();
        judged.error = square as f32 / ((len / SIDE) as f32 * self.weights.iter().sum::<f32>());
        judged.errors = parts.into_iter().map(|part| part.0).collect();
    }

    /// The prior must have kernels.
    pub fn slopes(&self, prior: &Prior, judged: &Judged) -> PriorSlopes {
        let isa = Isa::active();
        let (kernels, (placed, panels)) =
            prior.kernels.as_ref().zip(judged.placed.as_ref()).expect("there are kernels");
        let (count, axes) = (self.weights.len(), placed[0].shape.cols);
        // With a column of ones, one product gives both sums that a coordinate's slope needs.
        let extended = placed.each_ref().map(|points| {
            let mut extended = Matrix::zeros(count, axes + 1);
            for (at, row) in extended.rows_mut().enumerate() {
                row[..axes].copy_from_slice(points.view().row(at));
                row[axes] = 1.0;
            }
            extended
        });
        let of_panel = |index: usize| {
            let height = (index + 1) * SIDE;
            let (mut weights, mut slopes) =
                (Buffer::zeros(height * SIDE), Buffer::zeros(height * SIDE));
            if !self.is_clustered {
                weights.copy_from_slice(&judged.precision[index][..height * SIDE]);
            }
            for (left, out) in judged.left.iter().zip(weights.chunks_mut(TILE)) {
                add_cross(left, &judged.right[index], out);
            }
            // Each tile above the diagonal also stands for its mirror image.
            isa.scale(tile_mut(&mut weights, index), 0.5);
            let kernel_parts = [0, 1].map(|kernel| {
                let points = placed[kernel].top(height);
                let total = isa.matern_slopes(
                    KINDS[kernel],
                    points,
                    &panels[index][kernel],
                    &weights,
                    &mut slopes,
                );
                let (mut sums, own) =
                    (Matrix::zeros(height, axes + 1), band(&extended[kernel], index));
                isa.product(Left::Plain(view(&slopes)), own, sums.view_mut(), Finish::Store);
                let last = sums
                    .shape
                    .corner(SIDE, axes + 1)
                    .view_mut(&mut sums.data[index * SIDE * sums.shape.stride()..]);
                isa.product(
                    Left::Transposed(view(&slopes)),
                    extended[kernel].top(height),
                    last,
                    Finish::Add,
                );
                (total, sums)
            });
            let diagonal = Vec::from_iter(tile(&weights, index).iter().step_by(SIDE + 1).copied());
            let linear =
                Vec::from_iter(self.linear.0[index].iter().zip(weights.iter()).map(|(a, b)| a * b));
            let mut sums = Buffer::zeros(SIDE);
            isa.add_rows(view(&linear), &mut sums);
            (kernel_parts, sums.iter().sum::<f32>(), diagonal)
        };
        let parts: Vec<_> =
            (0..count / SIDE).into_par_iter().with_max_len(1).map(of_panel).collect();
        let by_coordinate = |kernel: usize| {
            let (mut sums, mut slopes) =
                (Matrix::zeros(count, axes + 1), Matrix::zeros(count, axes));
            for part in parts.iter().map(|part| &part.0[kernel].1.data) {
                isa.blend(&mut sums.data[..part.len()], 1.0, part, kernels.amplitudes[kernel]);
            }
            for (at, slopes) in slopes.rows_mut().enumerate() {
                let (sums, point) = (sums.view().row(at), placed[kernel].view().row(at));
                (0..axes).for_each(|axis| slopes[axis] = sums[axis] - sums[axes] * point[axis]);
            }
            slopes
        };
        let diagonal = parts.iter().flat_map(|part| &part.2).zip(&judged.noises).zip(&self.weights);
        PriorSlopes {
            placed: [0, 1].map(by_coordinate),
            amplitudes: [0, 1].map(|at| {
                kernels.amplitudes[at] * parts.iter().map(|part| part.0[at].0).sum::<f32>()
            }),
            linear: prior.linear * parts.iter().map(|part| part.1).sum::<f32>(),
            noises: diagonal
                .map(|((slope, noise), &weight)| if weight > 0.0 { slope * noise } else { 0.0 })
                .collect(),
        }
    }
}

fn inner(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}
