//! The log-likelihood of each MDN component, and its derivatives.
//!
//! With residuals e = y − μ, the whitened residual is zᵢ = (eᵢ + Σⱼ Uᵢⱼ eⱼ)/σᵢ. Each family gives
//! the log-density as a function of z, and its pull −∂/∂zᵢ; the chain rule is common to all.

use std::f32::consts::LN_2;
use std::f64::consts::PI;

use mixden_dist::{
    Family,
    special::{digamma, ln_gamma},
};
use mixden_kernel::Simd;

use crate::likelihood::group::{FARTHEST, LN_NORMAL_CONSTANT, RowGroup, RowLanes, separately};
use crate::likelihood::head::Head;
use crate::likelihood::interval::LogTerm;
use crate::likelihood::mdn::{LEAST_DOF, Mdn, dof};

/// ν, the log of the t density's constant, and that logarithm's derivative in ν.
pub(super) fn student_constants(raw: f32, dims: usize) -> [f32; 3] {
    let (dof, half_dims) = (dof(raw), dims as f64 / 2.0);
    let half_dof = f64::from(dof) / 2.0;
    let constant = ln_gamma(half_dof + half_dims)
        - ln_gamma(half_dof)
        - half_dims * (2.0 * half_dof * PI).ln();
    let slope = (digamma(half_dof + half_dims) - digamma(half_dof) - half_dims / half_dof) / 2.0;
    [dof, constant as f32, slope as f32]
}

impl Mdn {
    #[inline(always)]
    pub(super) fn log_likelihoods<S: Simd>(&self, head: &Head, group: &mut RowGroup<S>) {
        match (head.dims, self.family, group.targets.has_intervals) {
            // With the constants, the commonest case gets a loop with no branch in it.
            (1, Family::Normal, false) => separately!(group, {
                Self { family: Family::Normal, ..*self }.of_one_target(head, group, false)
            }),
            (1, Family::Poisson | Family::NegativeBinomial, _) => {
                separately!(group, self.of_counts(head, group))
            }
            (1, _, has_intervals) => {
                separately!(group, self.of_one_target(head, group, has_intervals))
            }
            _ => separately!(group, self.of_several_targets(head, group)),
        }
    }

    /// The log-density of z, its derivative in ν, and the factor that turns z into its pull.
    /// `size` is Σ|z| for the Laplace family, and Σz² for the others.
    #[inline(always)]
    fn radial<S: Simd>(
        &self,
        group: &RowGroup<S>,
        component: usize,
        dims: f32,
        size: RowLanes<S>,
    ) -> [RowLanes<S>; 3] {
        let (zero, one) = (group.splat(0.0), group.splat(1.0));
        match self.family {
            Family::Laplace => [-size - dims * LN_2, zero, one],
            Family::StudentT => {
                let [dof, constant, slope] = group.constants[component];
                let ratio = size * (1.0 / dof);
                let (ln_base, factor) =
                    ((ratio + 1.0).ln(), group.splat(dof + dims) / (size + dof));
                [
                    ln_base.mul_add(-0.5 * (dof + dims), constant),
                    (factor * ratio - ln_base).mul_add(0.5, slope),
                    factor,
                ]
            }
            _ => [size.mul_add(-0.5, -dims * LN_NORMAL_CONSTANT), zero, one],
        }
    }

    /// The direction of the pull on z, whose product with z is also z's part of the size.
    #[inline(always)]
    fn direction<S: Simd>(&self, z: RowLanes<S>) -> RowLanes<S> {
        if self.family == Family::Laplace { RowLanes::splat(z.simd(), 1.0).copysign(z) } else { z }
    }

    #[inline(always)]
    fn of_one_target<S: Simd>(&self, head: &Head, group: &mut RowGroup<S>, has_intervals: bool) {
        let layout = self.layout(1, head.masses);
        let shift =
            if self.shared_shift { group.outputs.get(layout.shifts) } else { group.splat(0.0) };
        let target = group.target(0);
        for component in 0..self.components {
            let location = group.outputs.get(layout.locations + component) + shift;
            let ln_scale = head.scales.hold(group.outputs.get(layout.scales + component));
            let precision = (-ln_scale).exp_rough();
            let z = ((target - location) * precision).max(-FARTHEST).min(FARTHEST);
            let [value, by_dof, factor] = self.radial(group, component, 1.0, z * self.direction(z));
            let pull = self.direction(z) * factor;
            let mut found = LogTerm {
                value: value - ln_scale,
                by_location: pull * precision,
                by_ln_scale: pull.mul_add(z, -1.0),
                by_dof,
            };
            if has_intervals {
                let dof = group.constants.get(component).map_or(0.0, |constants| constants[0]);
                found = found.or_interval(group.interval(0), self.family, dof, location, precision);
            }
            group.components.set(component, found.value);
            if self.family == Family::StudentT {
                group.derivatives.set(component, found.by_dof);
            }
            group.derivatives.set(layout.locations + component, found.by_location);
            group.derivatives.set(layout.scales + component, found.by_ln_scale);
        }
    }

    #[inline(always)]
    fn of_several_targets<S: Simd>(&self, head: &Head, group: &mut RowGroup<S>) {
        let (layout, dims, zero) =
            (self.layout(head.dims, head.masses), head.dims, group.splat(0.0));
        for component in 0..self.components {
            let locations = layout.locations + component * dims;
            let (mut size, mut ln_volume) = (zero, zero);
            for axis in 0..dims {
                let shift =
                    if self.shared_shift { group.outputs.get(layout.shifts + axis) } else { zero };
                let mut residual = group.target(axis) - group.outputs.get(locations + axis) - shift;
                group.spare.set(axis, residual);
                for (earlier, coupling) in layout.couplings(component, axis).enumerate() {
                    residual += group.outputs.get(coupling) * group.spare.get(earlier);
                }
                let ln_scale = head.scales.hold(group.outputs.get(layout.scale(component, axis)));
                let precision = (-ln_scale).exp_rough();
                let z = (residual * precision).max(-FARTHEST).min(FARTHEST);
                size += z * self.direction(z);
                ln_volume += ln_scale;
                group.spare.set(dims + axis, z);
                group.derivatives.set(locations + axis, precision);
                group.derivatives.set(layout.scale(component, axis), zero);
            }
            let [value, by_dof, factor] = self.radial(group, component, dims as f32, size);
            group.components.set(component, value - ln_volume);
            group.derivatives.set(component, by_dof);
            for axis in 0..dims {
                let (z, scale) = (group.spare.get(dims + axis), layout.scale(component, axis));
                let pull = self.direction(z) * factor;
                let by_residual = pull * group.derivatives.get(locations + axis);
                group.derivatives.set(locations + axis, by_residual);
                group.derivatives.set(scale, group.derivatives.get(scale) + pull.mul_add(z, -1.0));
                for (earlier, coupling) in layout.couplings(component, axis).enumerate() {
                    let so_far = group.derivatives.get(locations + earlier);
                    group.derivatives.set(
                        locations + earlier,
                        by_residual.mul_add(group.outputs.get(coupling), so_far),
                    );
                    group.derivatives.set(coupling, -by_residual * group.spare.get(earlier));
                }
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
        // With the constant, the loops over targets compile away.
        if head.dims == 1 {
            self.chain(head, 1, group)
        } else {
            self.chain(head, head.dims, group)
        }
        for (component, [dof, ..]) in group.constants.iter().enumerate() {
            let by_dof = group.components.get(component) * group.derivatives.get(component);
            free[component] += by_dof.sum() * (dof - LEAST_DOF);
        }
    }

    #[inline(always)]
    fn chain<S: Simd>(&self, head: &Head, dims: usize, group: &mut RowGroup<S>) {
        let layout = self.layout(dims, head.masses);
        for axis in 0..dims {
            let mut by_shift = group.splat(0.0);
            for component in 0..self.components {
                let pull = group.components.get(component);
                let location = layout.locations + component * dims + axis;
                let by_location = pull * group.derivatives.get(location);
                group.outputs.set(location, by_location);
                by_shift += by_location;
                if axis < layout.scales_each {
                    let scale = layout.scale(component, axis);
                    let by_scale = pull * group.derivatives.get(scale);
                    group
                        .outputs
                        .set(scale, head.scales.inward(group.outputs.get(scale), by_scale));
                }
                for coupling in layout.couplings(component, axis) {
                    group.outputs.set(coupling, pull * group.derivatives.get(coupling));
                }
            }
            if self.shared_shift {
                group.outputs.set(layout.shifts + axis, by_shift);
            }
        }
    }
}
