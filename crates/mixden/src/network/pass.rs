//! The forward and backward passes over one tile of rows, up to the last layer.

use mixden_data::Inputs;
use mixden_kernel::{Finish, Isa, Left, Matrix, View};

use crate::network::features::{Features, Perturbation};
use crate::network::parameters::Network;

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
}

impl Workspace {
    pub fn new(network: &Network, rows: usize) -> Self {
        let hidden: Vec<_> = network
            .architecture
            .hidden_sizes
            .iter()
            .map(|&size| Matrix::zeros(rows, size))
            .collect();
        Self { features: Features::new(network, rows), deltas: hidden.clone(), hidden }
    }

    /// Returns the last layer's inputs.
    pub fn forward(
        &mut self,
        isa: Isa,
        network: &Network,
        parameters: &[f32],
        inputs: &Inputs,
        rows: &[u32],
        mut perturbation: Option<&mut Perturbation>,
    ) -> View<'_> {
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
        below
    }

    /// The last layer's inputs.
    pub fn top(&self, rows: usize) -> View<'_> {
        self.hidden.last().unwrap_or(&self.features.values).top(rows)
    }

    /// Adds to `gradient`, given that of the outputs. The first tile of a batch overwrites the
    /// layers' weights instead, which saves clearing them.
    pub fn backward(
        &mut self,
        isa: Isa,
        network: &Network,
        transposes: &Transposes,
        by_outputs: Left,
        is_first: bool,
        gradient: &mut [f32],
    ) {
        let (mut above, rows) = (by_outputs, by_outputs.rows());
        for (index, slopes) in self.deltas.iter_mut().enumerate().rev() {
            isa.product(
                above,
                transposes.0[index + 1].view(),
                slopes.top_mut(rows),
                Finish::Multiply,
            );
            let (layer, deltas) = (network.layers[index], slopes.top(rows));
            let below = self.hidden[..index].last().unwrap_or(&self.features.values).top(rows);
            let finish = if is_first { Finish::Store } else { Finish::Add };
            isa.product(Left::Transposed(below), deltas, layer.weights.view_mut(gradient), finish);
            isa.add_rows(deltas, &mut gradient[layer.bias.range()]);
            above = Left::Plain(deltas);
        }
        self.features.backward(isa, network, above, transposes.0[0].view(), rows, gradient);
    }
}
