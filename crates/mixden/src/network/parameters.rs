//! A network, and where each of its parameters lies in one flat buffer.

use std::ops::Range;

use mixden_data::{Inputs, Result};
use mixden_kernel::{Buffer, Shape, View, ViewMut};
use serde::{Deserialize, Serialize};

use crate::likelihood::dependence::slopes::SlopedInputs;
use crate::likelihood::head::{Head, HeadKind};
use crate::limits;
use crate::network::architecture::Architecture;

/// A matrix within the flat buffer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WeightBlock {
    offset: usize,
    pub shape: Shape,
}

impl WeightBlock {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.shape.size()
    }

    pub fn view(self, buffer: &[f32]) -> View<'_> {
        self.shape.view(&buffer[self.offset..])
    }

    pub fn view_mut(self, buffer: &mut [f32]) -> ViewMut<'_> {
        self.shape.view_mut(&mut buffer[self.offset..])
    }

    /// Where one row lies, without its padding.
    pub fn row(self, row: usize) -> Range<usize> {
        let start = self.offset + row * self.shape.stride();
        start..start + self.shape.cols
    }

    /// Where each value lies, in row-major order.
    pub fn places(self) -> impl Iterator<Item = usize> {
        (0..self.shape.rows).flat_map(move |row| self.row(row))
    }
}

/// One layer's weights (inputs × outputs) and bias.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Layer {
    pub weights: WeightBlock,
    pub bias: WeightBlock,
}

/// A network's shape and head. Its parameters are kept apart, in a buffer of `size` floats:
/// the layers' weights, the embeddings, the biases, the waves, the head's free parameters and the
/// slopes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Network {
    pub architecture: Architecture,
    pub head: Head,
    pub layers: Vec<Layer>,
    /// For each embedding and then each lookup, one row of levels × width.
    pub tables: Vec<WeightBlock>,
    /// A row of frequencies and a row of phases.
    pub waves: WeightBlock,
    pub free: WeightBlock,
    /// Empty but in a pilot, where each row has the rises of one part of the monotone effects.
    pub rises: WeightBlock,
    /// Terms × targets, or no rows: a fixed regression in the shifts of a whitened MDN.
    pub slopes: WeightBlock,
    pub size: usize,
}

impl Network {
    pub fn new(architecture: Architecture, head: Head) -> Result<Self> {
        architecture.check()?;
        head.check()?;
        let mut size = 0;
        let mut block = |rows, cols| {
            let block = WeightBlock { offset: size, shape: Shape::new(rows, cols) };
            size = block.range().end;
            block
        };
        let features = architecture.learnt_features() + architecture.numeric;
        let widths = [&[features], &architecture.hidden_sizes[..], &[head.outputs()]].concat();
        let weights: Vec<_> = widths.windows(2).map(|pair| block(pair[0], pair[1])).collect();
        let tables =
            architecture.tables().map(|table| block(1, table.levels * table.width)).collect();
        let layers = weights
            .into_iter()
            .map(|weights| Layer { weights, bias: block(1, weights.shape.cols) })
            .collect();
        let waves = block(2, architecture.periodic_features());
        let free = block(1, head.free_parameters());
        let is_sloped = matches!(&head.mixture, HeadKind::Mdn(mdn) if mdn.has_slopes);
        let terms = SlopedInputs::terms(architecture.numeric, architecture.continuous);
        let slopes = block(usize::from(is_sloped) * terms, head.dims);
        let rises = block(0, 0);
        limits::WEIGHTS.check(size)?;
        Ok(Self { architecture, head, layers, tables, waves, free, slopes, rises, size })
    }

    /// This network as a pilot, which learns effects with so many `pieces` in all.
    pub fn with_rises(self, pieces: usize) -> Self {
        let rises = WeightBlock { offset: self.size, shape: Shape::new(3, pieces) };
        Self { rises, size: rises.range().end, ..self }
    }

    pub fn zeros(&self) -> Buffer {
        Buffer::zeros(self.size)
    }

    pub fn output_layer(&self) -> Layer {
        self.layers[self.layers.len() - 1]
    }

    /// Where the layers' weights end, and the embeddings start.
    pub fn weights_end(&self) -> usize {
        self.output_layer().weights.range().end
    }

    /// Where all the layers' biases lie.
    pub fn biases(&self) -> Range<usize> {
        self.layers[0].bias.range().start..self.output_layer().bias.range().end
    }

    pub fn free_parameters<'a>(&self, parameters: &'a [f32]) -> &'a [f32] {
        &parameters[self.free.row(0)]
    }

    /// The inputs as the slopes read them, if there are any slopes.
    pub fn sloped<'a>(&self, inputs: &'a Inputs) -> Option<SlopedInputs<'a>> {
        let (width, continuous) = (self.slopes.shape.rows, self.architecture.continuous);
        let (numeric, inputs) = (&inputs.numeric[..], self.architecture.numeric);
        (width > 0).then_some(SlopedInputs { numeric, inputs, continuous, width })
    }

    /// Gives `add` the linear term of each of `rows`: the row's place, an output and its part.
    pub fn add_slopes(
        &self,
        parameters: &[f32],
        (inputs, rows): (&Inputs, &[u32]),
        mut add: impl FnMut(usize, usize, f32),
    ) {
        let (HeadKind::Mdn(mdn), Some(inputs)) = (&self.head.mixture, self.sloped(inputs)) else {
            return;
        };
        let (width, dims) = (inputs.width, self.head.dims);
        let (shifts, mut sums) =
            (mdn.layout(dims, self.head.masses).shifts, [0.0; limits::TARGETS.most]);
        for (place, &row) in rows.iter().enumerate() {
            sums[..dims].fill(0.0);
            for slot in 0..width {
                let value = inputs.get(row, slot);
                let terms = sums.iter_mut().zip(&parameters[self.slopes.row(slot)]);
                terms.for_each(|(sum, slope)| *sum += slope * value);
            }
            (0..dims).for_each(|axis| add(place, shifts + axis, sums[axis]));
        }
    }

    /// Every block, with its name in a model file.
    pub fn blocks(&self) -> Vec<(String, WeightBlock)> {
        let layers = self.layers.iter().enumerate().flat_map(|(index, layer)| {
            [(format!("weights.{index}"), layer.weights), (format!("bias.{index}"), layer.bias)]
        });
        let tables = self
            .tables
            .iter()
            .enumerate()
            .map(|(index, &table)| (format!("embedding.{index}"), table));
        layers
            .chain(tables)
            .chain([("waves".into(), self.waves), ("head".into(), self.free)])
            .chain((self.slopes.shape.rows > 0).then(|| ("slopes".into(), self.slopes)))
            .collect()
    }

    /// The number of parameters, without padding.
    pub fn parameter_count(&self) -> usize {
        self.blocks().iter().map(|(_, block)| block.shape.rows * block.shape.cols).sum()
    }
}
