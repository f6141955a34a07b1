//! An MDN's components on mixed targets: from its outputs to each one's location and factor, and back.
//!
//! With the frame F, the couplings U and the shape M = F·(I + U)⁻¹, the factor is D·M·diag(σ). With
//! shared covariance the location is F·s + D·M·m, for the shift s; otherwise D = I, and it is F·(s + m).

use mixden_kernel::Simd;

use crate::likelihood::dependence::frame::strict_row;
use crate::likelihood::group::{RowGroup, RowLanes, separately};
use crate::likelihood::head::Head;
use crate::likelihood::mdn::{LEAST_DOF, Mdn, OutputLayout};
use crate::likelihood::mixed::scratch::{MixedScratch, Working};

/// An MDN at work on a group.
struct Networked<'a, S> {
    head: &'a Head,
    mdn: &'a Mdn,
    layout: OutputLayout,
    /// Those of shared covariance.
    couplings: Option<&'a [f32]>,
    work: Working<'a, S>,
}

impl Mdn {
    #[inline(always)]
    pub(in crate::likelihood) fn mixed_log_likelihoods<S: Simd>(
        &self,
        head: &Head,
        scratch: &mut MixedScratch,
        free: &[f32],
        group: &mut RowGroup<S>,
    ) {
        let mut own = Networked::new(head, self, scratch, free, group);
        for component in 0..self.components {
            let [value, _] = own.evaluate(group, component);
            group.components.set(component, value);
        }
    }

    /// Each component is evaluated again, which costs less than keeping a matrix for each.
    #[inline(always)]
    pub(in crate::likelihood) fn mixed_gradients<S: Simd>(
        &self,
        head: &Head,
        scratch: &mut MixedScratch,
        free: &[f32],
        group: &mut RowGroup<S>,
        by_free: &mut [f32],
    ) {
        let mut own = Networked::new(head, self, scratch, free, group);
        for component in 0..self.components {
            let ([_, by_dof], pull) =
                (own.evaluate(group, component), group.components.get(component));
            if let Some(([dof, ..], slope)) =
                group.constants.get(component).zip(by_free.get_mut(component))
            {
                *slope += (by_dof * pull).sum() * (dof - LEAST_DOF);
            }
            own.work.reverse(pull);
            own.own_gradients(group, component, pull);
        }
        own.shared_gradients(group, &mut by_free[head.couplings()]);
    }
}

impl<'a, S: Simd> Networked<'a, S> {
    #[inline(always)]
    fn new(
        head: &'a Head,
        mdn: &'a Mdn,
        scratch: &'a mut MixedScratch,
        free: &'a [f32],
        group: &RowGroup<S>,
    ) -> Self {
        let (layout, zero) = (mdn.layout(head.dims, head.masses), group.splat(0.0));
        let couplings = head.shared_layout().map(|_| &free[head.couplings()]);
        let mut own = Self { head, mdn, layout, couplings, work: scratch.start(group) };
        for (at, place) in own.work.constants.places.iter().enumerate() {
            let outer = match couplings {
                Some(_) => own.scale(group, layout.target_scales + place.axis),
                None => group.splat(1.0),
            };
            own.work.outer.set(at, outer);
            own.work.by_outer.set(at, zero);
            own.work.by_centers.set(at, zero);
        }
        if layout.couplings_each == 0 {
            own.uncouple(group, 0);
        }
        own
    }

    #[inline(always)]
    fn scale(&self, group: &RowGroup<S>, output: usize) -> RowLanes<S> {
        self.head.scales.hold(group.outputs.get(output)).exp_rough()
    }

    /// Where the coupling of one place to an earlier one lies among a component's, or the shared ones.
    #[inline(always)]
    fn coupling_place(&self, at: usize, earlier: usize) -> usize {
        let places = &self.work.constants.places;
        strict_row(places[at].axis).start + places[earlier].axis
    }

    #[inline(always)]
    fn coupling(
        &self,
        group: &RowGroup<S>,
        component: usize,
        at: usize,
        earlier: usize,
    ) -> RowLanes<S> {
        let (place, layout) = (self.coupling_place(at, earlier), self.layout);
        match self.couplings {
            Some(shared) => group.splat(shared[place]),
            None => group.outputs.get(layout.couplings + component * layout.couplings_each + place),
        }
    }

    /// Solves M·(I + U) = F, row by row.
    #[inline(always)]
    fn uncouple(&mut self, group: &RowGroup<S>, component: usize) {
        separately!(group, {
            let constants = self.work.constants;
            for (at, place) in constants.places.iter().enumerate() {
                for col in (place.first..=at).rev() {
                    let mut entry = group.splat(constants.frame[place.row + col]);
                    for later in col + 1..=at {
                        entry = entry
                            - self.work.shape.get(place.row + later)
                                * self.coupling(group, component, later, col);
                    }
                    self.work.shape.set(place.row + col, entry);
                    self.work.by_shape.set(place.row + col, group.splat(0.0));
                }
            }
        })
    }

    /// From the shape's derivatives to the couplings', which it leaves in `by_matrix`.
    #[inline(always)]
    fn recouple(&mut self, group: &RowGroup<S>, component: usize) {
        separately!(group, {
            let constants = self.work.constants;
            for entry in 0..constants.frame.len() {
                self.work.by_matrix.set(entry, group.splat(0.0));
            }
            for (at, place) in constants.places.iter().enumerate() {
                for later in place.first + 1..=at {
                    let (entry, mut by_entry) = (
                        self.work.shape.get(place.row + later),
                        self.work.by_shape.get(place.row + later),
                    );
                    for col in place.first..later {
                        let (by_col, to) = (
                            self.work.by_shape.get(place.row + col),
                            constants.places[later].row + col,
                        );
                        self.work.by_matrix.set(to, self.work.by_matrix.get(to) - by_col * entry);
                        by_entry = by_entry - by_col * self.coupling(group, component, later, col);
                    }
                    self.work.by_shape.set(place.row + later, by_entry);
                }
            }
        })
    }

    /// The entry of the matrix that a component's own location goes through, before D.
    #[inline(always)]
    fn carrier(&self, group: &RowGroup<S>, entry: usize) -> RowLanes<S> {
        match self.couplings {
            Some(_) => self.work.shape.get(entry),
            None => group.splat(self.work.constants.frame[entry]),
        }
    }

    #[inline(always)]
    fn location(&self, component: usize, at: usize) -> usize {
        self.layout.locations + component * self.head.dims + self.work.constants.places[at].axis
    }

    /// The output that is a component's logit of a mass.
    #[inline(always)]
    fn logit(&self, component: usize, mass: usize) -> usize {
        self.mdn.components + component * self.head.masses + mass
    }

    #[inline(always)]
    fn evaluate(&mut self, group: &RowGroup<S>, component: usize) -> [RowLanes<S>; 2] {
        separately!(group, {
            let (constants, layout, zero) = (self.work.constants, self.layout, group.splat(0.0));
            if layout.couplings_each > 0 {
                self.uncouple(group, component);
            }
            for (at, place) in constants.places.iter().enumerate() {
                self.work.inner.set(at, self.scale(group, layout.scale(component, place.axis)));
                let (outer, mut center, mut offset) = (self.work.outer.get(at), zero, zero);
                for col in place.first..=at {
                    let entry = place.row + col;
                    self.work
                        .factor
                        .set(entry, self.work.shape.get(entry) * outer * self.work.inner.get(col));
                    offset = self
                        .carrier(group, entry)
                        .mul_add(group.outputs.get(self.location(component, col)), offset);
                    if self.mdn.shared_shift {
                        let shift = group.outputs.get(layout.shifts + constants.places[col].axis);
                        center = shift.mul_add(constants.frame[entry], center);
                    }
                }
                self.work.offsets.set(at, offset * outer);
                self.work
                    .residuals
                    .set(at, group.target(place.axis) - offset.mul_add(outer, center));
                if !place.masses.is_empty() {
                    self.read_chances(group, component, at);
                }
            }
            self.work.factorise(zero);
            self.work.evaluate(group, component)
        })
    }

    /// A softmax over one target's masses, and lying on none, whose logit is 0.
    #[inline(always)]
    fn read_chances(&mut self, group: &RowGroup<S>, component: usize, at: usize) {
        separately!(group, {
            let (masses, mut top) = (&self.work.constants.places[at].masses, group.splat(0.0));
            for mass in masses.clone() {
                top = top.max(group.outputs.get(self.logit(component, mass)));
            }
            let mut sum = (-top).exp();
            for mass in masses.clone() {
                sum += (group.outputs.get(self.logit(component, mass)) - top).exp();
            }
            let ln_off = -(top + sum.ln());
            self.work.ln_offs.set(at, ln_off);
            for mass in masses.clone() {
                self.work
                    .ln_chances
                    .set(mass, group.outputs.get(self.logit(component, mass)) + ln_off);
            }
        })
    }

    /// Replaces a component's outputs by their gradient, and adds to the derivatives of what is shared.
    #[inline(always)]
    fn own_gradients(&mut self, group: &mut RowGroup<S>, component: usize, pull: RowLanes<S>) {
        separately!(group, {
            let (constants, layout, zero) = (self.work.constants, self.layout, group.splat(0.0));
            for (col, place) in constants.places.iter().enumerate() {
                let (own, mut by_own, mut by_inner) =
                    (group.outputs.get(self.location(component, col)), zero, zero);
                for at in col..place.end {
                    let (entry, outer) = (constants.places[at].row + col, self.work.outer.get(at));
                    let (by_factor, by_offset) = (
                        self.work.by_factor(at, col, zero),
                        -self.work.by_residuals.get(at) * outer,
                    );
                    let by_ln_entry = by_factor * self.work.factor.get(entry);
                    let mut by_shape = (by_factor * outer)
                        .mul_add(self.work.inner.get(col), self.work.by_shape.get(entry));
                    if self.couplings.is_some() {
                        by_shape = by_offset.mul_add(own, by_shape);
                        self.work.by_outer.set(at, self.work.by_outer.get(at) + by_ln_entry);
                    }
                    self.work.by_shape.set(entry, by_shape);
                    by_own = by_offset.mul_add(self.carrier(group, entry), by_own);
                    by_inner += by_ln_entry;
                }
                group.outputs.set(self.location(component, col), by_own);
                self.work.by_inner.set(place.axis, by_inner);
                let by_center = -self.work.by_residuals.get(col);
                self.work.by_centers.set(col, self.work.by_centers.get(col) + by_center);
                self.work.by_outer.set(
                    col,
                    by_center.mul_add(self.work.offsets.get(col), self.work.by_outer.get(col)),
                );
                for mass in place.masses.clone() {
                    let by_logit =
                        self.work.by_logits.get(mass) - self.work.ln_chances.get(mass).exp();
                    group.outputs.set(self.logit(component, mass), by_logit * pull);
                }
            }
            // An isotropic component's one scale takes the sum.
            for axis in layout.scales_each..self.head.dims {
                self.work.by_inner.set(0, self.work.by_inner.get(0) + self.work.by_inner.get(axis));
            }
            for axis in 0..layout.scales_each {
                let scale = layout.scale(component, axis);
                group.outputs.set(
                    scale,
                    self.head.scales.inward(group.outputs.get(scale), self.work.by_inner.get(axis)),
                );
            }
            if layout.couplings_each == 0 {
                return;
            }
            self.recouple(group, component);
            let start = layout.couplings + component * layout.couplings_each;
            for output in start..start + layout.couplings_each {
                group.outputs.set(output, zero);
            }
            for (at, place) in constants.places.iter().enumerate() {
                for col in place.first..at {
                    group.outputs.set(
                        start + self.coupling_place(at, col),
                        self.work.by_matrix.get(place.row + col),
                    );
                }
            }
        })
    }

    /// The gradient of the shift, and of shared covariance's scales and couplings.
    #[inline(always)]
    fn shared_gradients(&mut self, group: &mut RowGroup<S>, by_couplings: &mut [f32]) {
        separately!(group, {
            let (constants, layout) = (self.work.constants, self.layout);
            for (col, place) in
                constants.places.iter().enumerate().filter(|_| self.mdn.shared_shift)
            {
                let mut by_shift = group.splat(0.0);
                for at in col..place.end {
                    by_shift = self
                        .work
                        .by_centers
                        .get(at)
                        .mul_add(constants.frame[constants.places[at].row + col], by_shift);
                }
                group.outputs.set(layout.shifts + place.axis, by_shift);
            }
            if self.couplings.is_none() {
                return;
            }
            self.recouple(group, 0);
            for (at, place) in constants.places.iter().enumerate() {
                let scale = layout.target_scales + place.axis;
                group.outputs.set(
                    scale,
                    self.head.scales.inward(group.outputs.get(scale), self.work.by_outer.get(at)),
                );
                for col in place.first..at {
                    by_couplings[self.coupling_place(at, col)] +=
                        self.work.by_matrix.get(place.row + col).sum();
                }
            }
        })
    }
}
