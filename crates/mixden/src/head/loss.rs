//! The negative log-likelihood of a mixture and its gradient, with one row in each lane.

use mixden_kernel::{Buffer, Isa, Lanes, MAX_LANES, Matrix, Simd, transpose_lanes, vectorized};

use super::{Head, Mixture, ScaleRange, TileTargets};

/// Stands for ln 0.
pub(super) const IMPOSSIBLE: f32 = -1e30;
/// Residuals are held within this many scales, so that one wild target can't overflow a gradient.
pub(super) const FARTHEST: f32 = 1e4;

/// Working space for one vector of rows.
pub(crate) struct HeadScratch {
    buffers: [Buffer; 5],
    /// Values that depend only on the free parameters.
    constants: Vec<[f32; 3]>,
}

impl HeadScratch {
    pub fn new(head: &Head) -> Self {
        let outputs = head.outputs().next_multiple_of(MAX_LANES);
        let spare = head.components() + 2 * head.dims;
        let sizes = [outputs, outputs, head.logits(), head.logits(), spare];
        Self {
            buffers: sizes.map(|size| Buffer::zeros(size * MAX_LANES)),
            constants: vec![[0.0; 3]; head.free_parameters()],
        }
    }
}

/// An array of vectors.
pub(super) struct Slots<'a, S> {
    simd: S,
    data: &'a mut [f32],
}

impl<S: Simd> Slots<'_, S> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Lanes<S> {
        Lanes::load(self.simd, &self.data[index * Lanes::<S>::LEN..])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Lanes<S>) {
        value.store(&mut self.data[index * Lanes::<S>::LEN..]);
    }

    #[inline(always)]
    pub fn first(&mut self, count: usize) -> std::slice::ChunksExactMut<'_, f32> {
        self.data[..count * Lanes::<S>::LEN].chunks_exact_mut(Lanes::<S>::LEN)
    }
}

/// One vector of rows on its way through a head.
pub(super) struct Group<'a, S> {
    pub simd: S,
    pub targets: &'a TileTargets,
    /// The first row's place in the tile.
    pub first: usize,
    pub constants: &'a [[f32; 3]],
    /// The outputs, and at the end the loss's gradient with respect to them.
    pub outputs: Slots<'a, S>,
    /// Derivatives of each component's log-likelihood.
    pub derivatives: Slots<'a, S>,
    /// Each component's log-likelihood, and then the loss's derivative with respect to it.
    pub components: Slots<'a, S>,
    priors: Slots<'a, S>,
    pub spare: Slots<'a, S>,
}

impl<S: Simd> Group<'_, S> {
    #[inline(always)]
    pub fn of(&self, values: &[f32]) -> Lanes<S> {
        Lanes::load(self.simd, &values[self.first..])
    }

    #[inline(always)]
    pub fn target(&self, axis: usize) -> Lanes<S> {
        self.of(&self.targets.values[axis * self.targets.capacity..])
    }

    #[inline(always)]
    pub fn splat(&self, value: f32) -> Lanes<S> {
        Lanes::splat(self.simd, value)
    }
}

impl ScaleRange {
    #[inline(always)]
    pub(super) fn hold<S: Simd>(self, raw: Lanes<S>) -> Lanes<S> {
        raw.max(self.ln_min).min(self.ln_max)
    }

    /// Outside the range, keeps only a gradient that leads back in.
    #[inline(always)]
    pub(super) fn inward<S: Simd>(self, raw: Lanes<S>, gradient: Lanes<S>) -> Lanes<S> {
        let gradient = raw.below(self.ln_min).select(gradient.min(0.0), gradient);
        raw.above(self.ln_max).select(gradient.max(0.0), gradient)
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
    /// Returns the weighted sum of the rows' losses, with the entropy term.
    pub fn loss(
        &self,
        isa: Isa,
        outputs: &mut Matrix,
        scratch: &mut HeadScratch,
        request: LossRequest,
    ) -> f32 {
        for (constants, &raw) in scratch.constants.iter_mut().zip(request.free_parameters) {
            *constants = match &self.mixture {
                Mixture::Mdn(_) => super::mdn_loss::student_constants(raw, self.dims),
                Mixture::Kmn(_) => [raw, 0.0, 0.0],
            };
        }
        vectorized!(isa, simd => self.tile_loss(simd, outputs, scratch, request))
    }

    #[inline(always)]
    fn tile_loss<S: Simd>(
        &self,
        simd: S,
        tile: &mut Matrix,
        scratch: &mut HeadScratch,
        mut request: LossRequest,
    ) -> f32 {
        let (lanes, stride, cols) = (Lanes::<S>::LEN, tile.shape.stride(), tile.shape.cols);
        let tile = &mut *tile.data;
        let [outputs, derivatives, components, priors, spare] =
            scratch.buffers.each_mut().map(|data| Slots { simd, data });
        let (targets, constants) = (request.targets, &*scratch.constants);
        let mut group = Group {
            simd,
            targets,
            first: 0,
            constants,
            outputs,
            derivatives,
            components,
            priors,
            spare,
        };
        let mut total = group.splat(0.0);
        for first in (0..request.rows).step_by(lanes) {
            group.first = first;
            for col in (0..cols).step_by(lanes) {
                transpose_lanes(
                    simd,
                    &tile[first * stride + col..],
                    stride,
                    &mut group.outputs.data[col * lanes..],
                    lanes,
                );
            }
            match &self.mixture {
                Mixture::Mdn(mdn) => mdn.log_likelihoods(self, &mut group),
                Mixture::Kmn(kmn) => kmn.log_likelihoods(self, &mut group),
            }
            if targets.has_events {
                self.admit_masses(&mut group);
            }
            let (loss, objective) = self.mix(&mut group, request.entropy);
            loss.store(&mut request.losses[first..]);
            total += objective;
            let Some(gradient) = &mut request.gradient else { continue };
            match &self.mixture {
                Mixture::Mdn(mdn) => mdn.gradients(self, &mut group, gradient),
                Mixture::Kmn(kmn) => kmn.gradients(self, &mut group, gradient),
            }
            for col in (0..cols).step_by(lanes) {
                transpose_lanes(
                    simd,
                    &group.outputs.data[col * lanes..],
                    lanes,
                    &mut tile[first * stride + col..],
                    stride,
                );
            }
        }
        total.sum()
    }

    /// A point mass is a component whose likelihood is 1 or 0. A row on one rules out the others.
    #[inline(always)]
    fn admit_masses<S: Simd>(&self, group: &mut Group<S>) {
        let (simd, components) = (group.simd, self.components());
        let has_continuous_part = group.of(&group.targets.width).abs().above(0.0);
        for slot in group.components.first(components) {
            has_continuous_part.select(Lanes::load(simd, slot), IMPOSSIBLE).store(slot);
        }
        let members = &group.targets.masses[group.first..];
        for (mass, slot) in group.components.first(self.logits()).skip(components).enumerate() {
            for (value, members) in slot.iter_mut().zip(members) {
                *value = if members >> mass & 1 == 1 { 0.0 } else { IMPOSSIBLE };
            }
        }
    }

    /// Returns each row's loss, and its weighted share of the objective. The gradient of a logit is
    /// its prior less its responsibility, and that of a log-likelihood is minus the responsibility.
    #[inline(always)]
    fn mix<S: Simd>(&self, group: &mut Group<S>, entropy_coefficient: f32) -> (Lanes<S>, Lanes<S>) {
        let (simd, count) = (group.simd, self.logits());
        let weight = group.of(&group.targets.weights);
        let (mut top_logit, mut top_joint) = (group.splat(f32::MIN), group.splat(f32::MIN));
        let (mut prior_sum, mut joint_sum) = (group.splat(0.0), group.splat(0.0));
        let Group { outputs, components, priors, .. } = group;
        for (logit, joint) in outputs.first(count).zip(components.first(count)) {
            let logit = Lanes::load(simd, logit);
            let sum = logit + Lanes::load(simd, joint);
            (top_logit, top_joint) = (top_logit.max(logit), top_joint.max(sum));
            sum.store(joint);
        }
        for ((logit, joint), prior) in
            outputs.first(count).zip(components.first(count)).zip(priors.first(count))
        {
            let prior_term = (Lanes::load(simd, logit) - top_logit).exp();
            let joint_term = (Lanes::load(simd, joint) - top_joint).exp();
            prior_sum += prior_term;
            joint_sum += joint_term;
            prior_term.store(prior);
            joint_term.store(joint);
        }
        let loss = top_logit - top_joint + (prior_sum / joint_sum).ln();
        let mut objective = loss;

        if entropy_coefficient != 0.0 {
            // H = −Σ π ln π, and ∂H/∂a = −π (ln π + H), which is folded into the prior's term.
            let normaliser = top_logit + prior_sum.ln();
            let mut entropy = Lanes::splat(simd, 0.0);
            for (logit, prior) in outputs.first(count).zip(priors.first(count)) {
                entropy += Lanes::load(simd, prior) * (normaliser - Lanes::load(simd, logit));
            }
            entropy = entropy / prior_sum;
            objective += entropy * entropy_coefficient;
            for (logit, prior) in outputs.first(count).zip(priors.first(count)) {
                let excess = normaliser - Lanes::load(simd, logit) - entropy;
                (Lanes::load(simd, prior) * excess.mul_add(entropy_coefficient, 1.0)).store(prior);
            }
        }

        let (prior_factor, joint_factor) = (weight / prior_sum, -weight / joint_sum);
        for ((logit, joint), prior) in
            outputs.first(count).zip(components.first(count)).zip(priors.first(count))
        {
            let pull = Lanes::load(simd, joint) * joint_factor;
            pull.store(joint);
            Lanes::load(simd, prior).mul_add(prior_factor, pull).store(logit);
        }
        (loss, weight.above(0.0).select(objective * weight, 0.0))
    }
}
