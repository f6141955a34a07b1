//! One component's log-likelihood as a product over the targets, each given the earlier ones.
//!
//! A target on a point mass tells the later ones nothing. One in a cell has the exact probability
//! of that cell, and tells them its value with the variance of rounding. So the result is a proper
//! distribution, exact but where a cell is correlated with a later target, and there its error is of
//! the fourth order in the cell's width.

use std::f32::consts::LN_2;

use mixden_dist::Family;
use mixden_kernel::Simd;

use crate::likelihood::group::{
    FARTHEST, IMPOSSIBLE, LN_NORMAL_CONSTANT, RowGroup, RowLanes, separately,
};
use crate::likelihood::interval::LogTerm;
use crate::likelihood::mixed::scratch::Working;

/// A variance grows by this share, which is more than f32 loses in taking the explained part off.
const JITTER: f32 = 1e-6;

impl<S: Simd> Working<'_, S> {
    /// From the `factor` to the `matrix`, and to each target's scale and gain.
    #[inline(always)]
    pub fn factorise(&mut self, zero: RowLanes<S>) {
        separately!(self, {
            let places = &self.constants.places;
            for (at, place) in places.iter().enumerate() {
                for (other, earlier) in places[..=at].iter().enumerate().skip(place.first) {
                    let (row, mut whole, mut explained) = (earlier.row, zero, zero);
                    for col in place.first..other {
                        whole = self
                            .factor
                            .get(place.row + col)
                            .mul_add(self.factor.get(row + col), whole);
                        explained =
                            self.scaled.get(col).mul_add(self.matrix.get(row + col), explained);
                    }
                    let own = self.factor.get(place.row + other) * self.factor.get(row + other);
                    if other < at {
                        let entry = (whole - explained) + own;
                        self.matrix.set(place.row + other, entry);
                        self.scaled.set(other, entry * self.gains.get(other));
                        continue;
                    }
                    let variance =
                        (whole - explained).max(0.0) + whole.mul_add(JITTER, own).max(1e-30);
                    self.precisions.set(at, (zero + 1.0) / variance.sqrt());
                    self.ln_scales.set(at, variance.ln() * 0.5);
                    self.gains.set(at, self.is_off.get(at) / (variance + self.blurs.get(at)));
                }
            }
        })
    }

    /// The log-likelihood of the `residuals`, and its derivative in ν. Leaves its direct derivatives
    /// in each target's residual and variance, and in the masses' logits.
    #[inline(always)]
    pub fn evaluate(&mut self, group: &RowGroup<S>, component: usize) -> [RowLanes<S>; 2] {
        separately!(self, {
            let (places, family, zero) =
                (&self.constants.places, self.constants.family, group.splat(0.0));
            let (mut size, mut exact) = (zero, zero);
            for (at, place) in places.iter().enumerate() {
                let mut residual = self.residuals.get(at);
                for col in place.first..at {
                    residual = residual - self.matrix.get(place.row + col) * self.scaled.get(col);
                }
                let z = (residual * self.precisions.get(at)).max(-FARTHEST).min(FARTHEST);
                self.residuals.set(at, residual);
                if at + 1 < place.end {
                    self.scaled.set(at, z / self.precisions.get(at) * self.gains.get(at));
                }
                size = (z * z).mul_add(self.is_off.get(at), size);
                exact += self.is_off.get(at);
            }
            let (mut total, mut by_dof, mut stiffness) = (zero, zero, group.splat(1.0));
            if family == Family::StudentT {
                let [dof, constant, slope] =
                    separately!(group, self.constants.student(component, exact));
                let ln_base = (size / dof + 1.0).ln();
                stiffness = (dof + exact) / (size + dof);
                total = ln_base.mul_add((dof + exact) * -0.5, constant);
                by_dof = (stiffness * size / dof - ln_base).mul_add(0.5, slope);
            }
            for (at, place) in places.iter().enumerate() {
                let (residual, precision) = (self.residuals.get(at), self.precisions.get(at));
                let z = (residual * precision).max(-FARTHEST).min(FARTHEST);
                let (value, pull) = match family {
                    Family::Laplace => (-z.abs() - LN_2, group.splat(1.0).copysign(z)),
                    Family::StudentT => (zero, z * stiffness),
                    _ => ((z * z).mul_add(-0.5, -LN_NORMAL_CONSTANT), z),
                };
                let mut term = LogTerm {
                    value: value - self.ln_scales.get(at),
                    by_location: pull * precision,
                    by_ln_scale: pull.mul_add(z, -1.0),
                    by_dof: zero,
                };
                if place.is_rounded {
                    let location = group.target(place.axis) - residual;
                    term = separately!(
                        group,
                        term.or_interval(
                            group.interval(place.axis),
                            family,
                            0.0,
                            location,
                            precision
                        )
                    );
                }
                let [value, share] = self.with_masses(at, term.value);
                total += value;
                self.by_residuals.set(at, -term.by_location * share);
                self.by_variances.set(at, term.by_ln_scale * precision * precision * share * 0.5);
            }
            [total, by_dof]
        })
    }

    /// A target's term once its masses are allowed for, and the share of it that isn't theirs.
    #[inline(always)]
    fn with_masses(&mut self, at: usize, value: RowLanes<S>) -> [RowLanes<S>; 2] {
        let (place, is_off) = (&self.constants.places[at], self.is_off.get(at));
        if place.masses.is_empty() {
            return [value, is_off];
        }
        let off = is_off.above(0.0).select(value + self.ln_offs.get(at), IMPOSSIBLE);
        let mut on = RowLanes::splat(value.simd(), IMPOSSIBLE);
        for mass in place.masses.clone() {
            on = self.members.get(mass).above(0.0).select(self.ln_chances.get(mass), on);
        }
        let (mut value, mut share) = (off.max(on), is_off);
        // On a grid, a mass shares its cell with the rest.
        if place.is_rounded {
            value += ((-(off - on).abs()).exp() + 1.0).ln();
            share = (off - value).exp();
        }
        for mass in place.masses.clone() {
            self.by_logits.set(mass, self.members.get(mass) * (-share + 1.0));
        }
        [value, share]
    }

    /// Carries the derivatives, times `pull`, back to the first residuals and the whole covariance.
    #[inline(always)]
    pub fn reverse(&mut self, pull: RowLanes<S>) {
        separately!(self, {
            let places = &self.constants.places;
            for (at, place) in places.iter().enumerate().rev() {
                let reach = RowLanes::splat(pull.simd(), FARTHEST) / self.precisions.get(at);
                let (residual, gain) =
                    (self.residuals.get(at).max(-reach).min(reach), self.gains.get(at));
                let mut by_residual = self.by_residuals.get(at) * pull;
                let mut by_variance = self.by_variances.get(at) * pull * 2.0;
                for (later, own) in places[..place.end].iter().enumerate().skip(at + 1) {
                    self.scaled.set(later, self.matrix.get(own.row + at) * gain);
                }
                for (later, own) in places[..place.end].iter().enumerate().skip(at + 1) {
                    let direct = self.by_residuals.get(later) * residual * gain;
                    let mut sum = direct;
                    for other in at + 1..place.end {
                        sum = self.by_entry(later, other).mul_add(self.scaled.get(other), sum);
                    }
                    self.by_matrix.set(own.row + at, -sum);
                    by_variance = self.scaled.get(later).mul_add(sum + direct, by_variance);
                    by_residual =
                        by_residual - self.scaled.get(later) * self.by_residuals.get(later);
                }
                self.by_residuals.set(at, by_residual);
                self.by_matrix.set(place.row + at, by_variance);
            }
        })
    }

    #[inline(always)]
    fn by_entry(&self, first: usize, second: usize) -> RowLanes<S> {
        self.by_matrix.get(self.constants.places[first.max(second)].row + first.min(second))
    }

    /// After [`Self::reverse`], the derivative in one entry of the factor.
    #[inline(always)]
    pub fn by_factor(&self, at: usize, col: usize, zero: RowLanes<S>) -> RowLanes<S> {
        let (places, mut sum) = (&self.constants.places, zero);
        for (other, place) in places.iter().enumerate().take(places[at].end).skip(col) {
            sum = self.by_entry(at, other).mul_add(self.factor.get(place.row + col), sum);
        }
        sum
    }
}
