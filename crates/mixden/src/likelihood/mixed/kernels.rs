//! A KMN's kernels on mixed targets. Those of one scale share their covariance, and its elimination.

use mixden_kernel::Simd;

use crate::likelihood::group::{RowGroup, separately};
use crate::likelihood::head::{Head, Kmn};
use crate::likelihood::mixed::scratch::{MixedScratch, Working};

impl Kmn {
    /// Gives each kernel its log-likelihood and, if `scales_learn`, the derivative in its log-scale.
    #[inline(always)]
    pub(in crate::likelihood) fn mixed_log_likelihoods<S: Simd>(
        &self,
        head: &Head,
        scratch: &mut MixedScratch,
        group: &mut RowGroup<S>,
        scales_learn: bool,
    ) {
        separately!(group, {
            let (mut work, zero) = (scratch.start(group), group.splat(0.0));
            let (constants, count) = (work.constants, self.centers.len() / head.dims);
            for (index, &[raw, ..]) in group.constants.iter().enumerate() {
                let scale = head.scales.scale(raw) as f32;
                for (at, entry) in constants.frame.iter().enumerate() {
                    work.factor.set(at, group.splat(scale * entry));
                }
                work.factorise(zero);
                for center in 0..count {
                    work.take_center(head, group, center);
                    group.components.set(index * count + center, work.evaluate(group, 0)[0]);
                    if !scales_learn {
                        continue;
                    }
                    work.reverse(group.splat(1.0));
                    let mut by_scale = zero;
                    for (at, place) in constants.places.iter().enumerate() {
                        for col in place.first..=at {
                            by_scale +=
                                work.by_factor(at, col, zero) * work.factor.get(place.row + col);
                        }
                    }
                    group.derivatives.set(index * count + center, by_scale);
                }
            }
        })
    }
}

impl<S: Simd> Working<'_, S> {
    #[inline(always)]
    fn take_center(&mut self, head: &Head, group: &RowGroup<S>, center: usize) {
        let values = &self.constants.centers[center * head.dims..];
        let ln_chances = &self.constants.ln_chances[center * (head.masses + head.dims)..];
        for (at, place) in self.constants.places.iter().enumerate() {
            self.residuals.set(at, group.target(place.axis) - values[at]);
            self.ln_offs.set(at, group.splat(ln_chances[head.masses + at]));
            for mass in place.masses.clone() {
                self.ln_chances.set(mass, group.splat(ln_chances[mass]));
            }
        }
    }
}
