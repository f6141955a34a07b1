//! The forward and backward passes over one tile of rows.

use mixden_kernel::{Finish, Isa, Left, MAX_LANES, Matrix, Noise};

use super::Network;
use super::features::Features;
use crate::Inputs;
use crate::seed::Generator;

/// The randomness that training adds to a forward pass.
#[derive(Clone)]
pub(crate) struct Perturbation {
    pub noise: Noise,
    pub rng: Generator,
    pub x_std: f32,
    pub dropout: f32,
}

/// The transposed weights, through which errors flow back.
pub(crate) struct Transposes(Vec<Matrix>);

impl Transposes {
    pub fn new(network: &Network) -> Self {
        let transposes = network.layers.iter().enumerate().map(|(index, layer)| {
            let shape = layer.weights.shape;
            Matrix::zeros(
                shape.cols,
                if index == 0 { network.architecture.learnt_features() } else { shape.rows },
            )
        });
        Self(transposes.collect())
    }

    pub fn refresh(&mut self, isa: Isa, network: &Network, parameters: &[f32]) {
        for (layer, transpose) in network.layers.iter().zip(&mut self.0) {
            let needed =
                layer.weights.view(parameters).corner(transpose.shape.cols, transpose.shape.rows);
            isa.transpose(needed, transpose.view_mut());
        }
    }
}

/// The activations of one tile.
pub(crate) struct Workspace {
    features: Features,
    hidden: Vec<Matrix>,
    /// The hidden layers' slopes, which the backward pass turns into their errors.
    deltas: Vec<Matrix>,
    /// The outputs, which a head may replace by their gradient.
    pub outputs: Matrix,
}

impl Workspace {
    pub fn new(network: &Network, rows: usize) -> Self {
        let hidden: Vec<_> = network
            .architecture
            .hidden_sizes
            .iter()
            .map(|&size| Matrix::zeros(rows, size))
            .collect();
        Self {
            features: Features::new(network, rows),
            deltas: hidden.clone(),
            hidden,
            // A head reads whole vectors of rows.
            outputs: Matrix::zeros(rows.next_multiple_of(MAX_LANES), network.head.outputs()),
        }
    }

    pub fn forward(
        &mut self,
        isa: Isa,
        network: &Network,
        parameters: &[f32],
        inputs: &Inputs,
        rows: &[u32],
        mut perturbation: Option<&mut Perturbation>,
    ) {
        self.features.gather(isa, network, parameters, inputs, rows, perturbation.as_deref_mut());
        let count = rows.len();
        let mut below = self.features.values.top(count);
        for ((layer, values), slopes) in
            network.layers.iter().zip(&mut self.hidden).zip(&mut self.deltas)
        {
            let finish = Finish::Activate(
                &parameters[layer.bias.range()],
                network.architecture.activation,
                slopes.top_mut(count),
            );
            isa.product(
                Left::Plain(below),
                layer.weights.view(parameters),
                values.top_mut(count),
                finish,
            );
            if let Some(given) = perturbation.as_mut().filter(|given| given.dropout > 0.0) {
                let used = count * values.shape.stride();
                isa.drop_out(
                    &mut given.noise,
                    &mut values.data[..used],
                    &mut slopes.data[..used],
                    given.dropout,
                );
            }
            below = values.top(count);
        }
        let layer = network.output_layer();
        let finish = Finish::Bias(&parameters[layer.bias.range()]);
        isa.product(
            Left::Plain(below),
            layer.weights.view(parameters),
            self.outputs.top_mut(count),
            finish,
        );
    }

    /// Adds to `gradient`, once the outputs hold theirs. The first tile of a batch overwrites the
    /// layers' weights instead, which saves clearing them.
    pub fn backward(
        &mut self,
        isa: Isa,
        network: &Network,
        transposes: &Transposes,
        rows: usize,
        is_first: bool,
        gradient: &mut [f32],
    ) {
        let mut deltas = self.outputs.top(rows);
        let mut earlier = self.deltas.iter_mut().zip(&self.hidden).rev();
        for (layer, transpose) in network.layers.iter().zip(&transposes.0).rev() {
            let hidden = earlier.next();
            let below =
                hidden.as_ref().map_or(&self.features.values, |(_, values)| values).top(rows);
            let finish = if is_first { Finish::Store } else { Finish::Add };
            isa.product(Left::Transposed(below), deltas, layer.weights.view_mut(gradient), finish);
            isa.add_rows(deltas, &mut gradient[layer.bias.range()]);
            match hidden {
                Some((slopes, _)) => {
                    isa.product(
                        Left::Plain(deltas),
                        transpose.view(),
                        slopes.top_mut(rows),
                        Finish::Multiply,
                    );
                    deltas = slopes.top(rows);
                }
                None => {
                    self.features.backward(isa, network, deltas, transpose.view(), rows, gradient)
                }
            }
        }
    }
}
