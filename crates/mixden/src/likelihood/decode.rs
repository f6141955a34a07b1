//! From a row's outputs to the weights, locations and scales of its mixture.

use mixden_dist::special::ln_sum_exp;

use crate::likelihood::dependence::frame::strict_row;
use crate::likelihood::head::{Head, HeadKind, Kmn};
use crate::likelihood::mdn::Mdn;
use crate::likelihood::mixed::axes::{are_linked, decode_chances};
use crate::precise::Lower;

impl Head {
    /// With several targets, writes each component's chance of each point mass.
    pub fn chances(&self, outputs: &[f32], chances: &mut [f64]) {
        let logits = match &self.mixture {
            HeadKind::Mdn(mdn) => &outputs[mdn.components..],
            HeadKind::Kmn(kmn) => &kmn.mass_logits,
        };
        decode_chances(&self.axes, logits, chances);
    }

    /// Adds `share` times a row's softmax to the weights of its components and point masses. The
    /// components divide their part as their weights to the power `sharpness` do.
    pub fn add_weights(
        &self,
        outputs: &[f32],
        share: f64,
        sharpness: f64,
        scratch: &mut Vec<f64>,
        weights: &mut [f64],
        masses: &mut [f64],
    ) {
        let (own, others) = outputs[..self.logits()].split_at(weights.len());
        let top = f64::from(own.iter().copied().fold(f32::MIN, f32::max));
        let term = |power: f64| move |&logit: &f32| (power * (f64::from(logit) - top)).exp();
        scratch.clear();
        scratch.extend(own.iter().map(term(sharpness)));
        let (sum, mut part) = (scratch.iter().sum::<f64>(), share);
        if !others.is_empty() {
            let plain = if sharpness == 1.0 { sum } else { own.iter().map(term(1.0)).sum() };
            let logits = || others.iter().map(|&logit| f64::from(logit) - top);
            let total = ln_sum_exp(logits().chain([plain.ln()]));
            masses
                .iter_mut()
                .zip(logits())
                .for_each(|(mass, logit)| *mass += share * (logit - total).exp());
            part *= (plain.ln() - total).exp();
        }
        let factor = part / sum;
        weights.iter_mut().zip(scratch).for_each(|(weight, term)| *weight += factor * *term);
    }
}

/// A member's frame, ready to decode with.
pub(crate) struct MemberFrame {
    frame: Lower,
    /// The frame with the couplings of shared covariance in it, if there are any.
    pub factor: Lower,
}

impl MemberFrame {
    pub fn of(head: &Head, free: &[f32]) -> Option<Self> {
        let (mut frame, mut couplings) =
            (head.frame(free)?.unpack(), free[head.couplings()].to_vec());
        for row in (0..head.dims).filter(|_| !head.axes.is_empty()) {
            for col in (0..row).filter(|&col| !are_linked(&head.axes, row, col)) {
                frame.0[row][col] = 0.0;
                couplings.get_mut(strict_row(row).start + col).into_iter().for_each(|it| *it = 0.0);
            }
        }
        Some(Self { factor: frame.clone().uncoupled(&couplings), frame })
    }

    /// Takes components of full covariance from the frame to the latent targets.
    fn colour(&self, locations: &mut [f64], factors: &mut [f64]) {
        let dims = self.frame.0.len();
        locations.chunks_exact_mut(dims).for_each(|location| self.frame.colour(location));
        for factor in factors.chunks_exact_mut(dims * dims) {
            for (axis, row) in self.frame.0.iter().enumerate().rev() {
                for col in 0..=axis {
                    let terms = (col..=axis).map(|at| row[at] * factor[at * dims + col]);
                    factor[axis * dims + col] = terms.sum();
                }
            }
        }
    }
}

impl Mdn {
    /// Writes a row's locations, and its scales in the head's form.
    pub fn decode(
        &self,
        head: &Head,
        frame: Option<&MemberFrame>,
        outputs: &[f32],
        locations: &mut [f64],
        scales: &mut [f64],
    ) {
        match frame {
            Some(frame) if head.shared_layout().is_some() => {
                self.decode_shared(head, frame, outputs, locations, scales);
            }
            _ => {
                self.decode_own(head, outputs, locations, scales);
                frame.inspect(|frame| frame.colour(locations, scales));
            }
        }
    }

    fn decode_shared(
        &self,
        head: &Head,
        MemberFrame { frame, factor }: &MemberFrame,
        outputs: &[f32],
        locations: &mut [f64],
        scales: &mut [f64],
    ) {
        let (layout, dims) = (self.layout(head.dims, head.masses), head.dims);
        let read = |start: usize| outputs[start..][..dims].iter().copied();
        let mut center = Vec::from_iter(read(layout.shifts).map(f64::from));
        frame.colour(&mut center);
        let outer = Vec::from_iter(read(layout.target_scales).map(|raw| head.scales.scale(raw)));
        let components = locations.chunks_exact_mut(dims).zip(scales.chunks_exact_mut(2 * dims));
        for (component, (location, scales)) in components.enumerate() {
            let own = read(layout.locations + component * dims);
            location.iter_mut().zip(own).for_each(|(location, own)| *location = own.into());
            factor.colour(location);
            for (axis, raw) in read(layout.scale(component, 0)).enumerate() {
                location[axis] = center[axis] + outer[axis] * location[axis];
                (scales[axis], scales[dims + axis]) = (outer[axis], head.scales.scale(raw));
            }
        }
    }

    /// The components as they are in any frame: with scales, or Cholesky factors.
    fn decode_own(&self, head: &Head, outputs: &[f32], locations: &mut [f64], scales: &mut [f64]) {
        let (layout, dims) = (self.layout(head.dims, head.masses), head.dims);
        for ((index, location), axis) in locations.iter_mut().enumerate().zip((0..dims).cycle()) {
            let shift = if self.shared_shift { outputs[layout.shifts + axis] } else { 0.0 };
            *location = f64::from(outputs[layout.locations + index]) + f64::from(shift);
        }
        let each = scales.len() / self.components;
        for (component, scales) in scales.chunks_exact_mut(each).enumerate() {
            for axis in 0..dims {
                let scale = head.scales.scale(outputs[layout.scale(component, axis)]);
                if layout.couplings_each == 0 {
                    scales[axis] = scale;
                    continue;
                }
                // Forward substitution in (I + U)·L = diag(σ).
                let couplings = &outputs[layout.couplings(component, axis)];
                for col in 0..axis {
                    let linked = (col..axis).filter(|&row| are_linked(&head.axes, axis, row));
                    let terms =
                        linked.map(|row| f64::from(couplings[row]) * scales[row * dims + col]);
                    scales[axis * dims + col] = -terms.sum::<f64>();
                }
                scales[axis * dims + axis] = scale;
            }
        }
    }
}

impl Kmn {
    /// Appends each kernel's location, and its scales in the head's form.
    pub fn decode(
        &self,
        head: &Head,
        frame: Option<&MemberFrame>,
        ln_scales: &[f32],
        locations: &mut Vec<f64>,
        scales: &mut Vec<f64>,
    ) {
        let mut centers = Vec::from_iter(self.centers.iter().map(|&center| f64::from(center)));
        if let Some(MemberFrame { frame, .. }) = frame {
            centers.chunks_exact_mut(head.dims).for_each(|center| frame.colour(center));
        }
        for &ln_scale in ln_scales {
            let mut own = vec![head.scales.scale(ln_scale); head.dims];
            own.resize(head.dims * head.scale_form().width(head.dims), 1.0);
            locations.extend(&centers);
            scales.extend(own.repeat(centers.len() / head.dims));
        }
    }
}
