//! The log-likelihood of each KMN kernel, and the gradient of their scales.

use mixden_dist::Family;
use mixden_kernel::Simd;

use crate::likelihood::group::{FARTHEST, LN_NORMAL_CONSTANT, RowGroup};
use crate::likelihood::head::{Head, Kmn};
use crate::likelihood::interval::LogTerm;

impl Kmn {
    #[inline(always)]
    pub(super) fn log_likelihoods<S: Simd>(&self, head: &Head, group: &mut RowGroup<S>) {
        let (dims, zero) = (head.dims as f32, group.splat(0.0));
        let count = self.centers.len() / head.dims;
        for axis in 0..head.dims {
            let target = group.target(axis);
            for index in 0..count {
                let offset = target - self.centers[index * head.dims + axis];
                let so_far = if axis == 0 { zero } else { group.spare.get(index) };
                group.spare.set(index, offset.mul_add(offset, so_far));
            }
        }
        for (index, &[raw, ..]) in group.constants.iter().enumerate() {
            let ln_scale = head.scales.hold(group.splat(raw));
            let precision = (-ln_scale).exp_rough();
            let (squared_precision, constant) =
                (precision * precision, (ln_scale + LN_NORMAL_CONSTANT) * -dims);
            let kernels = index * count..(index + 1) * count;
            for (center, kernel) in kernels.clone().enumerate() {
                let size = (group.spare.get(center) * squared_precision).min(FARTHEST * FARTHEST);
                group.components.set(kernel, size.mul_add(-0.5, constant));
                group.derivatives.set(kernel, size - dims);
            }
            if !group.targets.has_intervals {
                continue;
            }
            for (kernel, &center) in kernels.zip(&self.centers) {
                let density = LogTerm {
                    value: group.components.get(kernel),
                    by_location: zero,
                    by_ln_scale: group.derivatives.get(kernel),
                    by_dof: zero,
                };
                let found = density.or_interval(
                    group.interval(0),
                    Family::Normal,
                    0.0,
                    group.splat(center),
                    precision,
                );
                group.components.set(kernel, found.value);
                group.derivatives.set(kernel, found.by_ln_scale);
            }
        }
    }

    #[inline(always)]
    pub(super) fn gradients<S: Simd>(
        &self,
        head: &Head,
        group: &mut RowGroup<S>,
        free: &mut [f32],
    ) {
        if !self.train_scales {
            return;
        }
        let count = self.centers.len() / head.dims;
        for (index, &[raw, ..]) in group.constants.iter().enumerate() {
            let mut by_scale = group.splat(0.0);
            for kernel in index * count..(index + 1) * count {
                by_scale += group.components.get(kernel) * group.derivatives.get(kernel);
            }
            free[index] += head.scales.inward(group.splat(raw), by_scale).sum();
        }
    }
}
