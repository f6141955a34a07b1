//! The parameters that a network starts from.

use mixden_data::Inputs;
use mixden_kernel::Buffer;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::likelihood::targets::Targets;
use crate::network::parameters::Network;
use crate::seed::Generator;

/// The output layer starts near zero, so that the first mixture is nearly the same for all rows.
const OUTPUT_GAIN: f64 = 0.02;
const BIAS_STD: f64 = 0.1;
/// Periodic features start quiet, and come in only where they help.
const PERIODIC_GAIN: f32 = 0.3;
/// In turns for each standard deviation of an input.
const FREQUENCY_STD: f64 = 0.6;
/// The fallback starts apart from every level, so that the network soon tells it from a typical one.
const FALLBACK_OFFSET: f32 = 2.0;

impl Network {
    /// Random hidden layers, under an output layer that starts near the targets' own distribution.
    pub fn initial_parameters(
        &self,
        (inputs, targets): (&Inputs, &Targets),
        rows: &[u32],
        kernel_scales: &[f64],
        rng: &mut Generator,
    ) -> Buffer {
        let mut parameters = self.zeros();
        let mut normal = |std: f64| (std * rng.sample::<f64, _>(StandardNormal)) as f32;
        for (index, layer) in self.layers.iter().enumerate() {
            let is_output = index + 1 == self.layers.len();
            let gain = if is_output { OUTPUT_GAIN } else { 1.0 };
            let std = gain / (layer.weights.shape.rows as f64).sqrt();
            layer.weights.places().for_each(|place| parameters[place] = normal(std));
            if !is_output {
                layer.bias.places().for_each(|place| parameters[place] = normal(BIAS_STD));
            }
        }
        for row in 0..self.architecture.periodic_features() {
            parameters[self.layers[0].weights.row(row)]
                .iter_mut()
                .for_each(|weight| *weight *= PERIODIC_GAIN);
        }
        for (table, embedding) in self.tables.iter().zip(&self.architecture.embeddings) {
            // Among many levels each is seen rarely, and a random start would linger as noise.
            let std = (2.0 / embedding.levels as f64).min(0.5);
            table.places().for_each(|place| parameters[place] = normal(std));
            parameters[table.range().start] = FALLBACK_OFFSET;
        }
        self.waves.row(0).for_each(|place| parameters[place] = normal(FREQUENCY_STD));
        self.waves.row(1).for_each(|place| parameters[place] = normal(1.0));

        let ranges = [self.output_layer().bias.row(0), self.free.row(0)];
        let [bias, free] = parameters.get_disjoint_mut(ranges).expect("blocks don't overlap");
        let slopes =
            self.head.start((self.sloped(inputs), targets), rows, kernel_scales, bias, free);
        for (place, &slope) in self.slopes.places().zip(slopes.iter().flatten()) {
            parameters[place] = slope as f32;
        }
        parameters
    }
}
