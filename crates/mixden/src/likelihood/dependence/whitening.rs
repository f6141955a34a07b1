//! From a group's targets y to the values t that its components model, and the gradient back.
//!
//! With a frame F, t = F⁻¹y. With shared covariance, t = (I + U)·F⁻¹·D⁻¹·(y − F·s), where the shift
//! s and the targets' scales D depend on x, and the couplings U are free parameters. So the work
//! that grows with the square of the targets is done once a row, not once a component.

use mixden_kernel::Simd;

use crate::likelihood::dependence::frame::{PackedFrame, strict_row};
use crate::likelihood::group::{FARTHEST, LaneArray, RowGroup, RowLanes};
use crate::likelihood::head::Head;
use crate::likelihood::mdn::OutputLayout;

/// The working space holds t, and then F⁻¹·D⁻¹·e, D⁻¹·e and D⁻¹, where e = y − F·s.
pub(crate) const WHITENING_BLOCKS: usize = 4;

/// Σⱼ `entries`ⱼ · `values`ⱼ, with the values from `start` on.
#[inline(always)]
fn combine<S: Simd>(
    zero: RowLanes<S>,
    entries: &[f32],
    values: &LaneArray<S>,
    start: usize,
) -> RowLanes<S> {
    let mut sum = zero;
    for (at, &entry) in entries.iter().enumerate() {
        sum = values.get(start + at).mul_add(entry, sum);
    }
    sum
}

/// Adds `entries`ⱼ · `value` to each of `values`, from `start` on.
#[inline(always)]
fn spread<S: Simd>(value: RowLanes<S>, entries: &[f32], values: &mut LaneArray<S>, start: usize) {
    for (at, &entry) in entries.iter().enumerate() {
        values.set(start + at, value.mul_add(entry, values.get(start + at)));
    }
}

impl Head {
    /// Makes t the group's targets, and returns what that adds to each row's loss.
    #[inline(always)]
    pub(in crate::likelihood) fn whiten<S: Simd>(
        &self,
        frame: PackedFrame,
        free: &[f32],
        group: &mut RowGroup<S>,
    ) -> RowLanes<S> {
        let (dims, zero, shared) = (self.dims, group.splat(0.0), self.shared_layout());
        let mut ln_volume = group.splat(frame.ln_determinant());
        let (solved, couplings) = (dims * usize::from(shared.is_some()), &free[self.couplings()]);
        for axis in 0..dims {
            let (mut value, pivot) = (group.target(axis), frame.ln_pivot(axis).exp());
            if let Some(OutputLayout { shifts, target_scales, .. }) = shared {
                let ln_scale = self.scales.hold(group.outputs.get(target_scales + axis));
                let (precision, shift) =
                    ((-ln_scale).exp_rough(), group.outputs.get(shifts + axis));
                let center = combine(shift * pivot, frame.left(axis), &group.outputs, shifts);
                value = ((value - center) * precision).max(-FARTHEST).min(FARTHEST);
                group.whitened.set(2 * dims + axis, value);
                group.whitened.set(3 * dims + axis, precision);
                ln_volume += ln_scale;
            }
            value =
                (value - combine(zero, frame.left(axis), &group.whitened, solved)) * pivot.recip();
            group.whitened.set(solved + axis, value);
            if let Some(OutputLayout { shifts, .. }) = shared {
                // The components will take the shift off again, which leaves −∂/∂t in its place.
                let own = value + group.outputs.get(shifts + axis);
                let coupled = combine(own, &couplings[strict_row(axis)], &group.whitened, solved);
                group.whitened.set(axis, coupled);
            }
        }
        group.is_whitened = true;
        ln_volume
    }

    /// Once the components have their gradients, finds those of s, D and U.
    #[inline(always)]
    pub(in crate::likelihood) fn whitening_gradients<S: Simd>(
        &self,
        frame: PackedFrame,
        free: &[f32],
        group: &mut RowGroup<S>,
        by_free: &mut [f32],
    ) {
        let Some(OutputLayout { shifts, target_scales, .. }) = self.shared_layout() else { return };
        let (dims, weight) = (self.dims, group.of(&group.targets.weights));
        let (couplings, by_couplings) = (&free[self.couplings()], &mut by_free[self.couplings()]);
        let RowGroup { outputs, whitened, .. } = group;
        for axis in 0..dims {
            let pull = outputs.get(shifts + axis);
            for (earlier, slope) in by_couplings[strict_row(axis)].iter_mut().enumerate() {
                *slope -= (pull * whitened.get(dims + earlier)).sum();
            }
            spread(pull, &couplings[strict_row(axis)], outputs, shifts);
        }
        for axis in (0..dims).rev() {
            let pull = outputs.get(shifts + axis) * (-frame.ln_pivot(axis)).exp();
            spread(-pull, frame.left(axis), outputs, shifts);
            outputs.set(shifts + axis, pull * whitened.get(3 * dims + axis));
            let (by_scale, scale) =
                (pull.mul_add(whitened.get(2 * dims + axis), weight), target_scales + axis);
            outputs.set(scale, self.scales.inward(outputs.get(scale), by_scale));
        }
        for axis in 0..dims {
            let pull = outputs.get(shifts + axis);
            spread(pull, frame.left(axis), outputs, shifts);
            outputs.set(shifts + axis, pull * frame.ln_pivot(axis).exp());
        }
    }
}
