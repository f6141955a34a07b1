//! Longer steps for the weights of inputs that rarely vary, such as a flag set in 1% of the rows.
//!
//! Their gradient is so small that training would stop before it had learnt them. So the optimiser
//! sees the first layer as if those inputs were centred and magnified; the network is unchanged.

use std::ops::Range;

use mixden_data::empirical::sample::evenly;
use serde::{Deserialize, Serialize};

use crate::train::job::TrainingJob;

const SAMPLE_ROWS: usize = 200_000;
/// The standard deviation to which a rare input is magnified.
const WANTED_DEVIATION: f64 = 0.6;
/// Many rare inputs share this variance, or a one-hot column would drown the others.
const SHARED_VARIANCE: f64 = 1.0;
/// How far a magnified value may lie from the mean; never more than the number of such rows.
const LARGEST_REACH: f64 = 10.0;
/// An input that reaches less far isn't rare but narrow, and new rows may lie far outside it.
const LEAST_REACH: f64 = 0.5;

/// One input's values so far.
#[derive(Clone, Copy)]
struct InputTally {
    sum: f64,
    squares: f64,
    least: f64,
    most: f64,
}

impl InputTally {
    const EMPTY: Self = Self { sum: 0.0, squares: 0.0, least: f64::MAX, most: f64::MIN };

    fn add(&mut self, value: f64) {
        (self.sum, self.squares) = (self.sum + value, self.squares + value * value);
        (self.least, self.most) = (self.least.min(value), self.most.max(value));
    }

    /// The mean, the standard deviation, and the farthest distance from the mean.
    fn spread(self, count: usize) -> [f64; 3] {
        let mean = self.sum / count as f64;
        let deviation = (self.squares / count as f64 - mean * mean).max(0.0).sqrt();
        [mean, deviation, (self.most - mean).max(mean - self.least)]
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct RareInput {
    weights: Range<usize>,
    mean: f32,
    gain: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Magnifier {
    inputs: Vec<RareInput>,
    bias: Range<usize>,
}

impl Magnifier {
    pub fn new(job: TrainingJob) -> Self {
        let TrainingJob { network, settings, split, .. } = job;
        let (layer, width) = (network.layers[0], network.architecture.numeric);
        let mut magnifier = Self { inputs: Vec::new(), bias: layer.bias.row(0) };
        if !settings.tactics.magnifies_rare_inputs {
            return magnifier;
        }
        let (sample, mut tallies) =
            (evenly(&split.train, SAMPLE_ROWS), vec![InputTally::EMPTY; width]);
        for &row in &sample {
            let values = job.numeric(row).into_iter().flatten();
            tallies.iter_mut().zip(values).for_each(|(tally, &value)| tally.add(value.into()));
        }
        let spreads = tallies.iter().map(|tally| tally.spread(sample.len()));
        let rare = Vec::from_iter((layer.weights.shape.rows - width..).zip(spreads).filter(
            |&(_, [_, deviation, reach])| deviation < WANTED_DEVIATION && reach > LEAST_REACH,
        ));
        let wanted = WANTED_DEVIATION.min((SHARED_VARIANCE / rare.len() as f64).sqrt());
        for (feature, [mean, deviation, reach]) in rare {
            let far_rows = split.train.len() as f64 * (deviation / reach).powi(2);
            let gain = (wanted / deviation).min(LARGEST_REACH.min(far_rows) / reach);
            if gain > 1.0 {
                let weights = layer.weights.row(feature);
                magnifier.inputs.push(RareInput { weights, mean: mean as f32, gain: gain as f32 });
            }
        }
        magnifier
    }

    /// Restates the parameters and their gradient in terms of the magnified inputs.
    pub fn enter(&self, parameters: &mut [f32], gradient: &mut [f32]) {
        for RareInput { weights, mean, gain } in &self.inputs {
            for (weight, bias) in weights.clone().zip(self.bias.clone()) {
                gradient[weight] = gain * (gradient[weight] - mean * gradient[bias]);
                parameters[bias] += mean * parameters[weight];
                parameters[weight] /= gain;
            }
        }
    }

    /// Restates the parameters in terms of the inputs as they are.
    pub fn leave(&self, parameters: &mut [f32]) {
        for RareInput { weights, mean, gain } in &self.inputs {
            for (weight, bias) in weights.clone().zip(self.bias.clone()) {
                parameters[weight] *= gain;
                parameters[bias] -= mean * parameters[weight];
            }
        }
    }
}
