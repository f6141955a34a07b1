//! The negative log-likelihood of a mixture and its gradient, with one row in each lane.

use mixden_kernel::{Isa, Matrix, Simd, vectorized};

use crate::likelihood::group::{GroupScratch, IMPOSSIBLE, RowGroup, RowLanes, separately};
use crate::likelihood::head::{Head, HeadKind};
use crate::likelihood::mdn_loss::student_constants;
use crate::likelihood::mixed::scratch::MixedScratch;
use crate::likelihood::tile::TileTargets;

/// Working space for a head's loss.
pub(crate) struct HeadScratch {
    group: GroupScratch,
    mixed: Option<MixedScratch>,
    /// Made for the first truncated tile.
    window: Option<WindowScratch>,
}

/// The outputs, the losses and the free parameters' gradient, for truncated rows' windows.
struct WindowScratch {
    outputs: Matrix,
    losses: Vec<f32>,
    by_free: Vec<f32>,
}

impl HeadScratch {
    pub fn new(head: &Head) -> Self {
        let mixed = (!head.axes.is_empty()).then(|| MixedScratch::new(head));
        Self { group: GroupScratch::new(head), mixed, window: None }
    }
}

/// The loss of one tile.
pub(crate) struct LossRequest<'a> {
    pub rows: usize,
    pub targets: &'a TileTargets,
    pub free_parameters: &'a [f32],
    /// The multiple of the mixture weights' entropy that is added to the loss.
    pub entropy: f32,
    /// Gets each row's negative log-likelihood.
    pub losses: &'a mut [f32],
    /// If given, the free parameters' gradient is added to it, and the outputs are replaced by theirs.
    pub gradient: Option<&'a mut [f32]>,
}

impl Head {
    /// Returns the weighted sum of the rows' losses, with the entropy term. `outputs` has a column
    /// for each row.
    ///
    /// A truncated row's likelihood is its outcome's over its window's. So the head also runs on a
    /// copy of the outputs with the windows as its targets, and that loss is taken away.
    pub fn loss(
        &self,
        isa: Isa,
        outputs: &mut Matrix,
        scratch: &mut HeadScratch,
        mut request: LossRequest,
    ) -> f32 {
        let Some(windows) = request.targets.windows.as_deref() else {
            return self.untruncated_loss(isa, outputs, scratch, request);
        };
        let mut window = scratch.window.take().unwrap_or_else(|| WindowScratch {
            outputs: outputs.clone(),
            losses: request.losses.to_vec(),
            by_free: request.free_parameters.to_vec(),
        });
        window.outputs.data.copy_from_slice(&outputs.data);
        window.by_free.fill(0.0);
        let gradient = request.gradient.is_some().then_some(&mut window.by_free[..]);
        let own = LossRequest {
            targets: windows,
            entropy: 0.0,
            losses: &mut window.losses,
            gradient,
            ..request
        };
        let given = self.untruncated_loss(isa, &mut window.outputs, scratch, own);
        let own = LossRequest {
            losses: request.losses,
            gradient: request.gradient.as_deref_mut(),
            ..request
        };
        let total = self.untruncated_loss(isa, outputs, scratch, own);
        let subtract =
            |from: &mut [f32], part: &[f32]| from.iter_mut().zip(part).for_each(|(a, b)| *a -= b);
        subtract(request.losses, &window.losses);
        if let Some(gradient) = request.gradient {
            subtract(gradient, &window.by_free);
            isa.blend(&mut outputs.data, 1.0, &window.outputs.data, -1.0);
        }
        scratch.window = Some(window);
        total - given
    }

    fn untruncated_loss(
        &self,
        isa: Isa,
        outputs: &mut Matrix,
        scratch: &mut HeadScratch,
        request: LossRequest,
    ) -> f32 {
        let HeadScratch { group: scratch, mixed, .. } = scratch;
        for (constants, &raw) in scratch.constants.iter_mut().zip(request.free_parameters) {
            *constants = match &self.mixture {
                HeadKind::Mdn(_) => student_constants(raw, self.dims),
                HeadKind::Kmn(_) => [raw, 0.0, 0.0],
            };
        }
        if let Some(mixed) = mixed {
            mixed.read(self, request.free_parameters);
            return vectorized!(isa, simd => self.mixed_loss(simd, outputs, scratch, mixed, request));
        }
        vectorized!(isa, simd => self.tile_loss(simd, outputs, scratch, request))
    }

    /// Cells and masses lie along the targets' own axes, so these are not whitened.
    #[inline(always)]
    fn mixed_loss<S: Simd>(
        &self,
        simd: S,
        tile: &mut Matrix,
        scratch: &mut GroupScratch,
        mixed: &mut MixedScratch,
        mut request: LossRequest,
    ) -> f32 {
        let (zero, free) = (RowLanes::splat(simd, 0.0), request.free_parameters);
        let mut total = zero;
        for first in (0..request.rows).step_by(RowLanes::<S>::LEN) {
            let mut group = scratch.group(simd, tile, request.targets, first);
            match &self.mixture {
                HeadKind::Mdn(mdn) => mdn.mixed_log_likelihoods(self, mixed, free, &mut group),
                HeadKind::Kmn(kmn) => {
                    let scales_learn = kmn.train_scales && request.gradient.is_some();
                    kmn.mixed_log_likelihoods(self, mixed, &mut group, scales_learn);
                }
            }
            let (loss, objective) = separately!(group, self.mix(&mut group, zero, request.entropy));
            loss.store(&mut request.losses[first..]);
            total += objective;
            let Some(gradient) = &mut request.gradient else { continue };
            match &self.mixture {
                HeadKind::Mdn(mdn) => mdn.mixed_gradients(self, mixed, free, &mut group, gradient),
                HeadKind::Kmn(kmn) => kmn.gradients(self, &mut group, gradient),
            }
        }
        total.sum()
    }

    #[inline(always)]
    fn tile_loss<S: Simd>(
        &self,
        simd: S,
        tile: &mut Matrix,
        scratch: &mut GroupScratch,
        mut request: LossRequest,
    ) -> f32 {
        let mut total = RowLanes::splat(simd, 0.0);
        let (free, frame) = (request.free_parameters, self.frame(request.free_parameters));
        for first in (0..request.rows).step_by(RowLanes::<S>::LEN) {
            let mut group = scratch.group(simd, tile, request.targets, first);
            let mut ln_volume = group.splat(0.0);
            if let Some(frame) = frame {
                ln_volume = separately!(group, self.whiten(frame, free, &mut group));
            }
            match &self.mixture {
                HeadKind::Mdn(mdn) => mdn.log_likelihoods(self, &mut group),
                HeadKind::Kmn(kmn) => separately!(group, kmn.log_likelihoods(self, &mut group)),
            }
            if request.targets.has_events {
                self.admit_masses(&mut group);
            }
            let (loss, objective) = self.mix(&mut group, ln_volume, request.entropy);
            loss.store(&mut request.losses[first..]);
            total += objective;
            let Some(gradient) = &mut request.gradient else { continue };
            match &self.mixture {
                HeadKind::Mdn(mdn) => separately!(group, mdn.gradients(self, &mut group, gradient)),
                HeadKind::Kmn(kmn) => kmn.gradients(self, &mut group, gradient),
            }
            if let Some(frame) = frame {
                separately!(group, self.whitening_gradients(frame, free, &mut group, gradient));
            }
        }
        total.sum()
    }

    /// A point mass is a component whose likelihood is 1 or 0. A row on one rules out the others.
    #[inline(always)]
    fn admit_masses<S: Simd>(&self, group: &mut RowGroup<S>) {
        let has_continuous_part = group.of(&group.targets.width).abs().above(0.0);
        for index in 0..self.components() {
            let value = has_continuous_part.select(group.components.get(index), IMPOSSIBLE);
            group.components.set(index, value);
        }
        let members = &group.targets.masses[group.first..];
        for mass in 0..self.masses {
            for (value, members) in
                group.components.slot(self.components() + mass).iter_mut().zip(members)
            {
                *value = if members >> mass & 1 == 1 { 0.0 } else { IMPOSSIBLE };
            }
        }
    }

    /// Returns each row's loss, and its weighted share of the objective. The gradient of a logit is
    /// its prior less its responsibility, and that of a log-likelihood is minus the responsibility.
    #[inline(always)]
    fn mix<S: Simd>(
        &self,
        group: &mut RowGroup<S>,
        ln_volume: RowLanes<S>,
        entropy_coefficient: f32,
    ) -> (RowLanes<S>, RowLanes<S>) {
        let (count, weight) = (self.logits(), group.of(&group.targets.weights));
        let (mut top_logit, mut top_joint) = (group.splat(f32::MIN), group.splat(f32::MIN));
        let RowGroup { outputs: priors, components: joints, .. } = group;
        for index in 0..count {
            let logit = priors.get(index);
            let joint = logit + joints.get(index);
            (top_logit, top_joint) = (top_logit.max(logit), top_joint.max(joint));
            joints.set(index, joint);
        }
        let prior_sum = priors.exponentiate(count, top_logit);
        let joint_sum = joints.exponentiate(count, top_joint);
        let loss = top_logit - top_joint + (prior_sum / joint_sum).ln() + ln_volume;
        let mut objective = loss;

        if entropy_coefficient != 0.0 {
            // H = −Σ π ln π, and ∂H/∂a = −π (ln π + H), which is folded into the prior's term.
            let mut mean_ln = RowLanes::splat(group.simd, 0.0);
            for index in 0..count {
                mean_ln += priors.get(index) * priors.get(index).ln();
            }
            mean_ln = mean_ln / prior_sum;
            objective += (prior_sum.ln() - mean_ln) * entropy_coefficient;
            for index in 0..count {
                let excess = mean_ln - priors.get(index).ln();
                priors.set(index, priors.get(index) * excess.mul_add(entropy_coefficient, 1.0));
            }
        }

        let (prior_factor, joint_factor) = (weight / prior_sum, -weight / joint_sum);
        for index in 0..count {
            let pull = joints.get(index) * joint_factor;
            joints.set(index, pull);
            priors.set(index, priors.get(index).mul_add(prior_factor, pull));
        }
        (loss, weight.above(0.0).select(objective * weight, 0.0))
    }
}
