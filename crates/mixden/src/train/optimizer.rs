//! From a gradient to the next parameters, and their moving average.

use mixden_kernel::{AdamStep, Buffer};

use super::Job;
use super::muon::Muon;
use super::soap::Soap;
use super::weight_norm::WeightNorm;
use crate::{Error, Optimizer, Recipe, Result, knob};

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

enum Rule {
    Adam,
    Muon(Muon),
    Soap(Soap),
}

/// The parameters in training, with the optimiser's state.
pub(super) struct Stepper<'a> {
    job: Job<'a>,
    /// Under weight normalisation, the layers' weights here are only directions.
    raw: Buffer,
    moments: Moments,
    rules: Vec<Rule>,
    weight_norm: Option<(WeightNorm, Moments)>,
    /// The moving average, and the steps that it spans.
    average: Option<(Buffer, f32)>,
    steps: usize,
    k: [f32; 8],
}

impl<'a> Stepper<'a> {
    pub fn new(job: Job<'a>, start: &Buffer, averaging: Option<f32>) -> Self {
        let Job { isa, network, settings, .. } = job;
        let last = network.layers.len() - 1;
        let rules = network.layers.iter().enumerate().map(|(index, layer)| match settings.optimizer {
            _ if layer.weights.shape.rows == 0 => Rule::Adam,
            _ if index == 0 && knob("adamfirst", 0.0) > 0.0 => Rule::Adam,
            _ if index == last && knob("adamlast", 0.0) > 0.0 => Rule::Adam,
            Optimizer::Muon if index < last => Rule::Muon(Muon::new(layer.weights.shape)),
            Optimizer::Soap => Rule::Soap(Soap::new(layer.weights.shape)),
            _ => Rule::Adam,
        });
        let weight_norm = || (WeightNorm::new(isa, network, start), Moments::new(network.biases().len()));
        Self {
            job,
            raw: start.clone(),
            moments: Moments::new(network.size),
            rules: rules.collect(),
            weight_norm: settings.weight_normalization.then(weight_norm),
            average: averaging.map(|span| (start.clone(), span)),
            steps: 0,
            k: [knob("b1", 0.9), knob("b2", 0.99), knob("clip", 1.0), knob("emblr", 1.0), knob("embwd", 1.0), knob("wavelr", 1.0), knob("gl", 0.0), knob("outwd", 1.0)].map(|k| k as f32),
        }
    }

    pub fn parameters(&self) -> &[f32] {
        self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective)
    }

    /// The parameters to predict with.
    pub fn averaged(&self) -> &[f32] {
        self.average.as_ref().map_or(self.parameters(), |(average, _)| average)
    }

    pub fn step(&mut self, gradient: &mut [f32], rate: f32) -> Result<()> {
        let Job { isa, network, settings, .. } = self.job;
        if let Some((norm, _)) = &mut self.weight_norm {
            norm.pull_back(isa, network, &self.raw, gradient);
        }
        let length = isa.squared_norm(gradient).sqrt();
        if !length.is_finite() {
            return Err(Error::Diverged);
        }
        self.steps += 1;
        let k = self.k;
        let (beta1, beta2, gradient_scale) = match settings.recipe {
            Recipe::Auto => (k[0], k[1], (k[2] / length).min(1.0)),
            Recipe::Classic => (0.9, 0.999, 1.0),
        };
        let decay = rate * settings.weight_decay as f32;
        let step = AdamStep { rate, beta1, beta2, step: self.steps, gradient_scale, shrink: (1.0 - decay).max(0.0) };

        let Moments { means, squares } = &mut self.moments;
        let mut adam = |step, range: std::ops::Range<usize>, rule: &mut Rule| {
            let (weights, gradient) = (&mut self.raw[range.clone()], &mut gradient[range.clone()]);
            let (means, squares) = (&mut means[range.clone()], &mut squares[range]);
            match rule {
                Rule::Adam => isa.adam(step, weights, gradient, means, squares),
                Rule::Muon(muon) => muon.step(isa, step, weights, gradient, means),
                Rule::Soap(soap) => soap.step(isa, step, weights, gradient, means, squares),
            }
        };
        for (index, (layer, rule)) in network.layers.iter().zip(&mut self.rules).enumerate() {
            let step = if index + 1 == network.layers.len() { AdamStep { shrink: 1.0 - decay * k[7], ..step } } else { step };
            adam(step, layer.weights.range(), rule);
        }
        let biases = network.biases();
        adam(AdamStep { rate: rate * k[3], shrink: (1.0 - decay * k[4]).max(0.0), ..step }, network.weights_end()..biases.start, &mut Rule::Adam);
        adam(AdamStep { shrink: 1.0, ..step }, biases, &mut Rule::Adam);
        adam(AdamStep { rate: rate * k[5], shrink: 1.0, ..step }, network.waves.range(), &mut Rule::Adam);
        adam(AdamStep { shrink: 1.0, ..step }, network.free.range(), &mut Rule::Adam);
        if k[6] > 0.0 {
            let first = network.layers[0].weights;
            for row in 0..first.shape.rows {
                let weights = &mut self.raw[first.row(row)];
                let rms = (weights.iter().map(|w| w * w).sum::<f32>() / weights.len() as f32).sqrt();
                let factor = (1.0 - rate * k[6] / (rms + 1e-12)).max(0.0);
                weights.iter_mut().for_each(|w| *w *= factor);
            }
        }

        if let Some((norm, moments)) = &mut self.weight_norm {
            isa.adam(step, &mut norm.lengths, &norm.by_length, &mut moments.means, &mut moments.squares);
            norm.refresh(isa, network, &self.raw);
        }
        if let Some((average, span)) = &mut self.average {
            let current = self.weight_norm.as_ref().map_or(&self.raw, |(norm, _)| &norm.effective);
            // Early on the span is shorter, so that the starting weights are soon forgotten.
            let take = 1.0 / span.min(1.0 + self.steps as f32 / 4.0);
            isa.blend(average, 1.0 - take, current, take);
        }
        Ok(())
    }
}
