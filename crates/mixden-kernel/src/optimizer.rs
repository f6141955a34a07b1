//! The fused AdamW step (Kingma and Ba 2015; Loshchilov and Hutter 2019).

use fearless_simd::Simd;

use crate::{isa::Isa, lanes::Lanes, vectorized};

/// Keeps the step finite where the gradient has always been zero.
const EPSILON: f32 = 1e-8;

/// The constants of one AdamW step.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f32,
    /// The decay of the gradient's running mean.
    pub beta1: f32,
    /// The decay of the running mean of its square.
    pub beta2: f32,
    /// Which step this is, from 1.
    pub step: usize,
    /// Multiplies the gradient first.
    pub gradient_scale: f32,
    /// Multiplies the weights first.
    pub shrink: f32,
    /// How far each running mean has come from its start at zero.
    pub warmth: [f32; 2],
}

impl AdamStep {
    /// A step that scales neither the gradient nor the weights.
    pub fn new(rate: f32, betas @ [beta1, beta2]: [f32; 2], step: usize) -> Self {
        let warmth = betas.map(|beta| 1.0 - beta.powf(step as f32));
        Self { rate, beta1, beta2, step, gradient_scale: 1.0, shrink: 1.0, warmth }
    }
}

impl Isa {
    /// Updates `weights` and the two running means. The slices hold whole vectors.
    pub fn adam(
        self,
        step: AdamStep,
        weights: &mut [f32],
        gradient: &[f32],
        means: &mut [f32],
        squares: &mut [f32],
    ) {
        vectorized!(self, simd => adam(simd, step, weights, gradient, means, squares));
    }
}

#[inline(always)]
fn adam<S: Simd>(
    simd: S,
    step: AdamStep,
    weights: &mut [f32],
    gradient: &[f32],
    means: &mut [f32],
    squares: &mut [f32],
) {
    let lanes = Lanes::<S>::LEN;
    let square_correction = step.warmth[1].sqrt();
    let rate = step.rate * square_correction / step.warmth[0];
    let scale = step.gradient_scale;
    let state = means.chunks_exact_mut(lanes).zip(squares.chunks_exact_mut(lanes));
    for ((weights, gradient), (means, squares)) in
        weights.chunks_exact_mut(lanes).zip(gradient.chunks_exact(lanes)).zip(state)
    {
        let slope = Lanes::load(simd, gradient) * (scale * (1.0 - step.beta1));
        let mean = Lanes::load(simd, means).mul_add(step.beta1, slope).flushed();
        // The least term keeps the squares clear of the subnormals.
        let kept = Lanes::load(simd, squares).mul_add(step.beta2, 1e-30);
        let square =
            (slope * ((1.0 - step.beta2) / (1.0 - step.beta1).powi(2))).mul_add(slope, kept);
        let change = mean * -rate / (square.sqrt() + EPSILON * square_correction);
        Lanes::load(simd, weights).mul_add(step.shrink, change).flushed().store(weights);
        mean.store(means);
        square.store(squares);
    }
}
