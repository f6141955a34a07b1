//! From a gradient to the next parameters, and their moving average.

use std::ops::Range;

use mixden_kernel::{AdamStep, Buffer};

use super::Job;
use super::magnifier::Magnifier;
use super::muon::Muon;
use super::smoothing::Smoothing;
use super::weight_norm::WeightNorm;
use crate::head::Mixture;
use crate::{Error, Optimizer, Recipe, Result};

/// The auto recipe shortens a gradient to this length.
const LONGEST_GRADIENT: f32 = 1.0;
/// The auto recipe's embeddings take longer steps, since a level moves only in batches that hold it.
const EMBEDDING_PACE: f32 = 3.0;
/// The inputs' weights are shrunk only this often, by as much more.
const SHRINKAGE_INTERVAL: usize = 4;

/// Adam's running means of a gradient and of its square.
struct Moments {
    means: Buffer,
    squares: Buffer,
}

impl Moments {
    fn new(size: usize) -> Self {
        Self { means: Buffer::zeros(size), squares: Buffer::zeros(size) }
    }
}

/// How one block of parameters takes its steps.
enum Rule {
    Adam,
    Muon(Box<Muon>),
    Smooth(Box<Smoothing>),
}

/// The parameters in training, with the optimiser's state.
pub(super) struct Stepper<'a> {
    job: Job<'a>,
    /// Under weight normalisation, the layers' weights here are only directions.
    raw: Buffer,
    moments: Moments,
    rules: Vec<Rule>,
    magnifier: Magnifier,
    weight_norm: Option<(WeightNorm, Moments)>,
    /// The moving average, and the steps that it spans.
    average: Option<(Buffer, f32)>,
    steps: usize,
}

impl<'a> Stepper<'a> {
    pub fn new(job: Job<'a>, start: &Buffer, averaging: Option<f32>) -> Self {
        let Job { isa, network, settings, .. } = job;
        let hidden = network.layers[..network.layers.len() - 1].iter().map(|layer| match settings
            .optimizer
        {
            Optimizer::Adam => Rule::Adam,
            Optimizer::Muon => {
                Rule::Muon(Box::new(Muon::new(layer.weights.shape, settings.batch_size)))
            }
        });
        let output = match (&network.head.mixture, settings.recipe) {
            (Mixture::Kmn(kmn), Recipe::Auto) => Rule::Smooth(Box::new(Smoothing::new(
                isa,
                &network.head,
                kmn,
                &settings.init_scales,
                network.output_layer().weights.shape,
                job.split.train.len(),
            ))),
            _ => Rule::Adam,
        };
        let weight_norm =
            || (WeightNorm::new(isa, network, start), Moments::new(network.biases().len()));
        Self {
            job,
            raw: start.clone(),
            moments: Moments::new(network.size),
            magnifier: Magnifier::new(job),
            rules: hidden.chain([output]).collect(),
            weight_norm: settings.weight_normalization.then(weight_norm),
            average: averaging.map(|span| (start.clone(), span)),
            steps: 0,
        }
    }

    pub fn parameters(&self) -> &[f32] {
        self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective)
    }

    /// The parameters to predict with.
    pub fn averaged(&self) -> &[f32] {
        self.average.as_ref().map_or(self.parameters(), |(average, _)| average)
    }

    pub fn step(&mut self, gradient: &mut [f32], rate: f32, input_shrinkage: f32) -> Result<()> {
        let Job { isa, network, settings, .. } = self.job;
        if let Some((norm, _)) = &mut self.weight_norm {
            norm.pull_back(isa, network, &self.raw, gradient);
        }
        self.magnifier.enter(&mut self.raw, gradient);
        let length = isa.squared_norm(gradient).sqrt();
        if !length.is_finite() {
            return Err(Error::Diverged);
        }
        self.steps += 1;
        let (beta2, gradient_scale) = match settings.recipe {
            Recipe::Auto => (0.99, (LONGEST_GRADIENT / length).min(1.0)),
            Recipe::Classic => (0.999, 1.0),
        };
        let shrink = (1.0 - rate * settings.weight_decay as f32).max(0.0);
        let step =
            AdamStep { gradient_scale, shrink, ..AdamStep::new(rate, [0.9, beta2], self.steps) };
        self.apply_rules(step, gradient);
        if input_shrinkage > 0.0 && self.steps.is_multiple_of(SHRINKAGE_INTERVAL) {
            self.shrink_inputs(SHRINKAGE_INTERVAL as f32 * rate * input_shrinkage);
        }
        self.magnifier.leave(&mut self.raw);

        if let Some((norm, moments)) = &mut self.weight_norm {
            isa.adam(
                step,
                &mut norm.lengths,
                &norm.by_length,
                &mut moments.means,
                &mut moments.squares,
            );
            norm.refresh(isa, network, &self.raw);
        }
        if let Some((average, span)) = &mut self.average {
            let current = self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective);
            // Early on the span is shorter, so that the starting weights are soon forgotten.
            let take = 1.0 / span.min(1.0 + self.steps as f32 / 4.0);
            // Rounding would move fixed scales, and the members would no longer share kernels.
            let end = match &network.head.mixture {
                Mixture::Kmn(kmn) if !kmn.train_scales => network.free.range().start,
                _ => network.size,
            };
            isa.blend(&mut average[..end], 1.0 - take, current, take);
        }
        Ok(())
    }

    /// Only the layers' weights and the embeddings decay.
    fn apply_rules(&mut self, step: AdamStep, gradient: &[f32]) {
        let (Job { isa, network, settings, .. }, Moments { means, squares }) =
            (self.job, &mut self.moments);
        let mut apply = |rule: &mut Rule, step, range: Range<usize>| {
            let (weights, gradient) = (&mut self.raw[range.clone()], &gradient[range.clone()]);
            let (means, squares) = (&mut means[range.clone()], &mut squares[range]);
            match rule {
                Rule::Adam => isa.adam(step, weights, gradient, means, squares),
                Rule::Muon(muon) => muon.step(isa, step, weights, gradient, means),
                Rule::Smooth(smoothing) => smoothing.step(isa, step, weights, gradient),
            }
        };
        for (layer, rule) in network.layers.iter().zip(&mut self.rules) {
            apply(rule, step, layer.weights.range());
        }
        let biases = network.biases().start;
        let rate = step.rate * if settings.recipe == Recipe::Auto { EMBEDDING_PACE } else { 1.0 };
        apply(&mut Rule::Adam, AdamStep { rate, ..step }, network.weights_end()..biases);
        apply(&mut Rule::Adam, AdamStep { shrink: 1.0, ..step }, biases..network.size);
    }

    /// The group lasso's proximal step: each feature's weights lose `amount` of their mean size.
    fn shrink_inputs(&mut self, amount: f32) {
        let (isa, block) = (self.job.isa, self.job.network.layers[0].weights);
        for weights in self.raw[block.range()].chunks_exact_mut(block.shape.stride()) {
            let size = (isa.squared_norm(weights) / block.shape.cols as f32).sqrt();
            isa.scale(weights, (1.0 - amount / size).max(0.0));
        }
    }
}
