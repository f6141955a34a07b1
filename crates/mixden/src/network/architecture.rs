//! The shape of a network, apart from its head.

use mixden_data::{Error, InputLayout, Result};
use mixden_kernel::Activation;
use serde::{Deserialize, Serialize};

use crate::limits;
use crate::network::lookup::{LOOKUP_WIDTH, Lookup};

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
    pub lookups: Vec<Lookup>,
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
            lookups: Vec::new(),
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

    pub fn check(&self) -> Result<()> {
        limits::FREQUENCIES.check(self.frequencies)?;
        limits::LAYERS.check(self.hidden_sizes.len())?;
        limits::WEIGHTS.check(self.numeric.max(self.continuous))?;
        self.embeddings.iter().try_for_each(|table| limits::WEIGHTS.check(table.levels))?;
        limits::WEIGHTS.check(self.lookups.len())?;
        if !self.lookups.iter().all(|lookup| lookup.is_sound(self.continuous.min(self.numeric))) {
            return Err(Error::BadModelFile("a lookup is malformed".into()));
        }
        let widths = self.embeddings.iter().map(|embedding| embedding.width);
        for size in self.hidden_sizes.iter().copied().chain(widths) {
            limits::LAYER_SIZE.check(size)?;
            if size == 0 {
                return Err(Error::BadModelFile("a layer is empty".into()));
            }
        }
        Ok(())
    }

    /// The shape of each table of vectors: the embeddings, then the lookups.
    pub fn tables(&self) -> impl Iterator<Item = Embedding> {
        let of_lookup =
            |lookup: &Lookup| Embedding { levels: lookup.values.len(), width: LOOKUP_WIDTH };
        self.embeddings.iter().copied().chain(self.lookups.iter().map(of_lookup))
    }

    pub fn periodic_features(&self) -> usize {
        self.continuous * self.frequencies
    }

    /// The features that have parameters come first: the periodic ones, then the tables' vectors.
    pub fn learnt_features(&self) -> usize {
        self.periodic_features() + self.tables().map(|table| table.width).sum::<usize>()
    }
}
