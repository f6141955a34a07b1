//! The network: its shape, and where each of its parameters lies in one flat buffer.

mod features;
mod initial;
mod output;
mod pass;

use std::ops::Range;

use mixden_kernel::{Activation, Buffer, Shape, View, ViewMut};
use serde::{Deserialize, Serialize};

pub(crate) use output::OutputLayer;
pub(crate) use pass::{Perturbation, Transposes, Workspace};

use crate::head::Head;
use crate::{Error, InputLayout, Inputs, Result, limits};

/// Rows that go through the layers together: few enough for the activations to stay in cache.
pub(crate) const TILE_ROWS: usize = 128;
const WIDEST_EMBEDDING: usize = 8;

/// The learnt vectors of one categorical column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Embedding {
    pub levels: usize,
    pub width: usize,
}

/// Everything that fixes a network's shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Architecture {
    /// The numeric inputs, of which the first `continuous` get noise and periodic features.
    pub numeric: usize,
    pub continuous: usize,
    pub frequencies: usize,
    pub embeddings: Vec<Embedding>,
    pub hidden_sizes: Vec<usize>,
    pub activation: Activation,
}

impl Architecture {
    pub fn new(
        inputs: &InputLayout,
        frequencies: usize,
        hidden_sizes: &[usize],
        activation: Activation,
    ) -> Self {
        let embedding = |&levels: &usize| Embedding { levels, width: levels.min(WIDEST_EMBEDDING) };
        Self {
            numeric: inputs.numeric,
            continuous: inputs.continuous,
            frequencies,
            embeddings: inputs.levels.iter().map(embedding).collect(),
            hidden_sizes: hidden_sizes.to_vec(),
            activation,
        }
    }

    /// A network that is only a bias.
    pub fn blind() -> Self {
        let inputs = InputLayout { continuous: 0, numeric: 0, levels: Vec::new() };
        Self::new(&inputs, 0, &[], Activation::Identity)
    }

    /// Whether this reads exactly these inputs.
    pub fn reads(&self, inputs: &InputLayout) -> bool {
        (self.numeric, self.continuous) == (inputs.numeric, inputs.continuous)
            && self
                .embeddings
                .iter()
                .map(|embedding| embedding.levels)
                .eq(inputs.levels.iter().copied())
    }

    /// Whether these rows can go through the network.
    pub fn accepts(&self, inputs: &Inputs) -> bool {
        let levels = self.embeddings.iter().cycle();
        u32::try_from(inputs.rows).is_ok()
            && inputs.numeric.len() == inputs.rows * self.numeric
            && inputs.codes.len() == inputs.rows * self.embeddings.len()
            && inputs.codes.iter().zip(levels).all(|(&code, table)| (code as usize) < table.levels)
    }

    fn check(&self) -> Result<()> {
        limits::FREQUENCIES.check(self.frequencies)?;
        limits::LAYERS.check(self.hidden_sizes.len())?;
        limits::WEIGHTS.check(self.numeric.max(self.continuous))?;
        self.embeddings.iter().try_for_each(|table| limits::WEIGHTS.check(table.levels))?;
        let widths = self.embeddings.iter().map(|embedding| embedding.width);
        for size in self.hidden_sizes.iter().copied().chain(widths) {
            limits::LAYER_SIZE.check(size)?;
            if size == 0 {
                return Err(Error::BadModelFile("a layer is empty".into()));
            }
        }
        Ok(())
    }

    fn periodic_features(&self) -> usize {
        self.continuous * self.frequencies
    }

    /// The features that have parameters come first: the periodic ones, then the embeddings.
    fn learnt_features(&self) -> usize {
        self.periodic_features()
            + self.embeddings.iter().map(|embedding| embedding.width).sum::<usize>()
    }
}

/// A matrix within the flat buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    offset: usize,
    pub shape: Shape,
}

impl Block {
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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer {
    pub weights: Block,
    pub bias: Block,
}

/// A network's shape and head. Its parameters are kept apart, in a buffer of `size` floats:
/// the layers' weights, the embeddings, the biases, the waves and the head's free parameters.
#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub architecture: Architecture,
    pub head: Head,
    pub layers: Vec<Layer>,
    /// For each embedding, one row of levels × width.
    pub tables: Vec<Block>,
    /// A row of frequencies and a row of phases.
    pub waves: Block,
    pub free: Block,
    pub size: usize,
}

impl Network {
    pub fn new(architecture: Architecture, head: Head) -> Result<Self> {
        architecture.check()?;
        head.check()?;
        let mut size = 0;
        let mut block = |rows, cols| {
            let block = Block { offset: size, shape: Shape::new(rows, cols) };
            size = block.range().end;
            block
        };
        let features = architecture.learnt_features() + architecture.numeric;
        let widths = [&[features], &architecture.hidden_sizes[..], &[head.outputs()]].concat();
        let weights: Vec<_> = widths.windows(2).map(|pair| block(pair[0], pair[1])).collect();
        let tables = architecture
            .embeddings
            .iter()
            .map(|table| block(1, table.levels * table.width))
            .collect();
        let layers = weights
            .into_iter()
            .map(|weights| Layer { weights, bias: block(1, weights.shape.cols) })
            .collect();
        let waves = block(2, architecture.periodic_features());
        let free = block(1, head.free_parameters());
        limits::WEIGHTS.check(size)?;
        Ok(Self { architecture, head, layers, tables, waves, free, size })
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

    /// Every block, with its name in a model file.
    pub fn blocks(&self) -> Vec<(String, Block)> {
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
            .collect()
    }

    /// The number of parameters, without padding.
    pub fn parameter_count(&self) -> usize {
        self.blocks().iter().map(|(_, block)| block.shape.rows * block.shape.cols).sum()
    }
}
