//! The last layer as training runs it: transposed, so that a head finds a row in each lane.

use mixden_kernel::{Finish, Isa, Left, Matrix, View};

use crate::likelihood::tile::TILE_ROWS;
use crate::network::parameters::Network;

/// The last layer's work on one tile.
pub(crate) struct OutputLayer {
    /// The layer's inputs × rows.
    inputs: Matrix,
    /// Outputs × rows. A head may replace them by their gradient.
    pub outputs: Matrix,
    /// The transpose of the weights' gradient, over the batch's tiles so far.
    by_weights: Matrix,
}

impl OutputLayer {
    pub fn new(network: &Network) -> Self {
        let shape = network.output_layer().weights.shape;
        Self {
            inputs: Matrix::zeros(shape.rows, TILE_ROWS),
            outputs: Matrix::zeros(shape.cols, TILE_ROWS),
            by_weights: Matrix::zeros(shape.cols, shape.rows),
        }
    }

    pub fn forward(&mut self, isa: Isa, network: &Network, parameters: &[f32], below: View) {
        let (layer, rows) = (network.output_layer(), below.rows());
        isa.transpose(below, self.inputs.left_mut(rows));
        isa.product(
            Left::Transposed(layer.weights.view(parameters)),
            self.inputs.left(rows),
            self.outputs.left_mut(rows),
            Finish::RowBias(&parameters[layer.bias.range()]),
        );
    }

    /// Takes in a tile's gradient, once the outputs hold theirs, and returns those as rows × outputs.
    pub fn backward(
        &mut self,
        isa: Isa,
        network: &Network,
        below: View,
        is_first: bool,
        gradient: &mut [f32],
    ) -> Left<'_> {
        let deltas = self.outputs.left(below.rows());
        let finish = if is_first { Finish::Store } else { Finish::Add };
        isa.product(Left::Plain(deltas), below, self.by_weights.view_mut(), finish);
        isa.add_row_totals(deltas, &mut gradient[network.output_layer().bias.range()]);
        Left::Transposed(deltas)
    }

    /// Writes the weights' gradient, after a batch's last tile.
    pub fn finish(&self, isa: Isa, network: &Network, gradient: &mut [f32]) {
        isa.transpose(self.by_weights.view(), network.output_layer().weights.view_mut(gradient));
    }
}
