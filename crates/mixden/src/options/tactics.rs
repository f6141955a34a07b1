//! The choices that a recipe makes and no option can change.

use mixden_data::Scaling;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tactics {
    /// How numeric inputs are scaled, unless `data_normalization` is off.
    pub scaling: Scaling,
    /// Whether one more output for each target moves all of an MDN's locations together.
    pub shares_shift: bool,
    /// Whether kernels, and components of full covariance, start from the targets' correlation.
    pub whitens: bool,
    /// Whether one of a KMN's centres is the targets' median.
    pub centers_middle: bool,
    /// Whether the outputs of several targets take most of their steps together.
    pub pools_outputs: bool,
    /// Whether shared covariance moves on from the correlation that it starts with.
    pub learns_couplings: bool,
    /// How many kinds of network stand on a guide, the plain one included.
    pub kinds: usize,
    /// Among how many guides the members are divided.
    pub guides: usize,
    /// The most work that the plain networks may grow to, as a multiple of their usual.
    pub growth: f64,
    /// Whether held-out rows settle the spread, the tails and the totals.
    pub finishes: bool,
    /// Whether the rate rises and falls, and the weights are averaged.
    pub anneals: bool,
    /// Adam's β₂.
    pub square_decay: f32,
    /// A longer gradient is shortened to this.
    pub longest_gradient: f32,
    /// The factor on the embeddings' rate, since a level moves only in batches that hold it.
    pub embedding_pace: f32,
    /// Whether a numeric input whose effect jumps gets a learnt vector for each of its values.
    pub looks_up_values: bool,
    /// Whether a KMN's neighbouring kernels take their steps together.
    pub smooths_kernels: bool,
    /// Whether inputs that rarely vary take longer steps.
    pub magnifies_rare_inputs: bool,
    /// The limit of the regularisation that follows the validation loss; 0 for none.
    pub greatest_regulation: f64,
    /// Whether that sets `x_noise_std`, and `dropout`.
    pub regulates_x_noise: bool,
    pub regulates_dropout: bool,
}
