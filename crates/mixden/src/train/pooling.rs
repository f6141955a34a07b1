//! Steps for the output layer of an MDN with several targets.
//!
//! Left alone, each of its many scales and couplings follows its own noise, and training stops
//! before they have learnt what they have in common. So groups of outputs take whole steps
//! together, and each output's own steps shorten as the targets grow.

use mixden_kernel::{AdamStep, Buffer, Isa, Shape};

use crate::likelihood::{
    head::{Head, HeadKind},
    mdn::Mdn,
};
use crate::train::smoothing::Smoothing;

pub(crate) struct Pooling {
    pub(super) groups: Smoothing,
    /// The factor on each output's own step.
    paces: Vec<f32>,
    change: Buffer,
    stride: usize,
}

impl Pooling {
    /// The floats that making one takes at most: three matrices of the groups by the outputs, of
    /// which the output layer's bias has two more.
    pub fn floats(head: &Head) -> usize {
        let HeadKind::Mdn(mdn @ Mdn { is_whitened: true, .. }) = &head.mixture else { return 0 };
        let layout = mdn.layout(head.dims, head.masses);
        5 * (1 + mdn.components + head.dims + layout.couplings_each) * layout.end
    }

    pub fn new(isa: Isa, head: &Head, mdn: &Mdn, shape: Shape) -> Self {
        let (layout, dims) = (mdn.layout(head.dims, head.masses), head.dims);
        let mut groups = Vec::new();
        let mut group = |height: f32, outputs: &mut dyn Iterator<Item = usize>| {
            let mut function = vec![0.0; layout.end];
            outputs.for_each(|output| function[output] = height);
            groups.push(function);
        };
        let components = || 0..mdn.components;
        let pace = |power: f32| (2.0 / dims as f32).powf(power);
        let (whole, half, own) = (1.0, pace(0.5), pace(1.5));
        group(whole, &mut (layout.scales..layout.couplings));
        for component in components() {
            group(half, &mut (0..dims).map(|axis| layout.scale(component, axis)));
        }
        for axis in 0..dims {
            group(own, &mut components().map(|component| layout.scale(component, axis)));
        }
        for coupling in 0..layout.couplings_each {
            let first = layout.couplings + coupling;
            group(pace(1.0), &mut (first..layout.shifts).step_by(layout.couplings_each));
        }
        let mut paces = vec![whole; layout.end];
        paces[layout.locations..layout.shifts].fill(own);
        paces[layout.target_scales..].fill(half);
        let (change, stride) = (Buffer::zeros(shape.size()), shape.stride());
        Self { groups: Smoothing::of(isa, &groups, shape), paces, change, stride }
    }

    /// `moments` are Adam's for each weight.
    pub fn step(
        &mut self,
        isa: Isa,
        step: AdamStep,
        weights: &mut [f32],
        gradient: &[f32],
        [means, squares]: [&mut [f32]; 2],
    ) {
        self.groups.step(isa, step, weights, gradient);
        isa.adam(AdamStep { shrink: 0.0, ..step }, &mut self.change, gradient, means, squares);
        for (row, change) in weights.chunks_mut(self.stride).zip(self.change.chunks(self.stride)) {
            for ((weight, change), pace) in row.iter_mut().zip(change).zip(&self.paces) {
                *weight += pace * change;
            }
        }
    }
}
