//! From a row's outputs to the weights, locations and scales of its mixture.

use mixden_dist::special::ln_sum_exp;

use crate::likelihood::head::{Head, Kmn};
use crate::likelihood::mdn::Mdn;

impl Head {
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

impl Mdn {
    /// Whether a component's scale is a matrix rather than a vector.
    pub fn has_factors(&self, head: &Head) -> bool {
        self.layout(head.dims, head.masses).couplings_each > 0
    }

    /// Writes a row's locations, and its scales or Cholesky factors.
    pub fn decode(&self, head: &Head, outputs: &[f32], locations: &mut [f64], scales: &mut [f64]) {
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
                    let terms =
                        (col..axis).map(|row| f64::from(couplings[row]) * scales[row * dims + col]);
                    scales[axis * dims + col] = -terms.sum::<f64>();
                }
                scales[axis * dims + axis] = scale;
            }
        }
    }
}

impl Kmn {
    /// Appends each kernel's location and scale, for each target.
    pub fn decode(
        &self,
        head: &Head,
        ln_scales: &[f32],
        locations: &mut Vec<f64>,
        scales: &mut Vec<f64>,
    ) {
        for &ln_scale in ln_scales {
            locations.extend(self.centers.iter().map(|&center| f64::from(center)));
            scales.resize(locations.len(), head.scales.scale(ln_scale));
        }
    }
}
