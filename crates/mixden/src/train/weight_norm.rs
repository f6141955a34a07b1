//! Weight normalisation (Salimans and Kingma 2016): a unit's weights are w = g · v/‖v‖.

use mixden_kernel::{Buffer, Isa};

use crate::network::parameters::{Layer, Network};

/// Keeps a unit with no weights from dividing by zero.
const LEAST_SQUARED_NORM: f32 = 1e-20;

/// The lengths g, and the weights that they give. Each buffer but `effective` has a value for
/// each unit, laid out like the biases.
pub(super) struct WeightNorm {
    pub lengths: Buffer,
    pub by_length: Buffer,
    norms: Buffer,
    pub effective: Buffer,
}

impl WeightNorm {
    /// Starts at the weights in `directions`.
    pub fn new(isa: Isa, network: &Network, directions: &Buffer) -> Self {
        let units = Buffer::zeros(network.biases().len());
        let mut new = Self {
            lengths: units.clone(),
            by_length: units.clone(),
            norms: units,
            effective: directions.clone(),
        };
        new.measure(isa, network, directions);
        new.lengths.copy_from_slice(&new.norms);
        new
    }

    pub fn memory(&mut self) -> [&mut [f32]; 3] {
        [&mut self.lengths, &mut self.norms, &mut self.effective]
    }

    fn units(network: &Network, layer: &Layer) -> std::ops::Range<usize> {
        let (range, start) = (layer.bias.range(), network.biases().start);
        range.start - start..range.end - start
    }

    fn measure(&mut self, isa: Isa, network: &Network, directions: &[f32]) {
        self.norms.fill(LEAST_SQUARED_NORM);
        for layer in &network.layers {
            let weights = layer.weights.view(directions);
            isa.add_row_products(weights, weights, &mut self.norms[Self::units(network, layer)]);
        }
        self.norms.iter_mut().for_each(|norm| *norm = norm.sqrt());
    }

    /// Recomputes the effective parameters.
    pub fn refresh(&mut self, isa: Isa, network: &Network, directions: &[f32]) {
        self.measure(isa, network, directions);
        self.effective.copy_from_slice(directions);
        for layer in &network.layers {
            let units = Self::units(network, layer);
            for row in 0..layer.weights.shape.rows {
                let factors = self.lengths[units.clone()].iter().zip(&self.norms[units.clone()]);
                for (weight, (length, norm)) in
                    self.effective[layer.weights.row(row)].iter_mut().zip(factors)
                {
                    *weight *= length / norm;
                }
            }
        }
    }

    /// Turns the effective weights' gradient into the directions' and the lengths'.
    pub fn pull_back(
        &mut self,
        isa: Isa,
        network: &Network,
        directions: &[f32],
        gradient: &mut [f32],
    ) {
        self.by_length.fill(0.0);
        for layer in &network.layers {
            let units = Self::units(network, layer);
            let by_length = &mut self.by_length[units.clone()];
            isa.add_row_products(
                layer.weights.view(gradient),
                layer.weights.view(directions),
                by_length,
            );
            let (lengths, norms) = (&self.lengths[units.clone()], &self.norms[units]);
            by_length.iter_mut().zip(norms).for_each(|(slope, norm)| *slope /= norm);
            for row in (0..layer.weights.shape.rows).map(|row| layer.weights.row(row)) {
                let units = lengths.iter().zip(norms).zip(&*by_length);
                for ((slope, direction), ((length, norm), along)) in
                    gradient[row.clone()].iter_mut().zip(&directions[row]).zip(units)
                {
                    *slope = length / norm * (*slope - along * direction / norm);
                }
            }
        }
    }
}
