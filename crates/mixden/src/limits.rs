//! Sizes past which a request is refused at once. All are well above real use.

pub use mixden_data::limits::{COLUMNS, HEADER_BYTES, Limit, ROW_MEMORY, ROWS, TARGETS};
use mixden_dist::Memory;

/// Components of an MDN, or centres of a KMN.
pub const CENTERS: Limit = Limit::new("`n_centers`", 5_000, "ask for fewer");
/// Centres taken by `center_sampling_method = all`.
pub const ALL_CENTERS: Limit = Limit::new(
    "the number of distinct targets for `center_sampling_method = all`",
    CENTERS.most,
    "use `k_means` with `n_centers` instead",
);
/// Scales a centre of a KMN.
pub const SCALES: Limit = Limit::new("the length of `init_scales`", 16, "give fewer");
/// Hidden layers.
pub const LAYERS: Limit = Limit::new("the length of `hidden_sizes`", 64, "use fewer layers");
/// Units in a hidden layer.
pub const LAYER_SIZE: Limit = Limit::new("a size in `hidden_sizes`", 8_192, "use narrower layers");
/// Learnt periodic features an input.
pub const FREQUENCIES: Limit = Limit::new("`n_frequencies`", 64, "ask for fewer");
/// Members of an ensemble.
pub const MEMBERS: Limit = Limit::new("`n_members`", 256, "ask for fewer");
/// Passes over the training rows.
pub const EPOCHS: Limit = Limit::new("`n_training_epochs`", 1_000_000, "ask for fewer");
/// Shards of a table on a cluster.
pub const SHARDS: Limit = Limit::new("`n_shards`", 10_000, "ask for fewer, or use larger workers");
/// Threads.
pub const JOBS: Limit = Limit::new("`n_jobs`", 1_024, "ask for fewer");
/// Outputs of a network.
pub const OUTPUTS: Limit = Limit::new(
    "the number of network outputs",
    200_000,
    "lower `n_centers`, or use `covariance_type = shared`",
);
/// Weights in all the members of a model.
pub const WEIGHTS: Limit = Limit::new(
    "the number of weights",
    200_000_000,
    "lower `hidden_sizes`, `n_centers` or `n_members`",
);
/// Candidates in a search.
pub const CANDIDATES: Limit = Limit::new("the number of candidates", 10_000, "use a smaller grid");
/// Parameters in the distributions of one call to `predict`: 16 GB of them.
pub const PREDICTED_VALUES: Limit = Limit::new(
    "the number of parameters in the predicted distributions",
    2_000_000_000,
    "predict fewer rows at a time",
);

/// The memory of the members' weights and their working copies.
pub const TRAINING_MEMORY: Memory = Memory {
    what: "training",
    advice: "lower `hidden_sizes`, `n_centers`, `n_members` or `n_jobs`",
};
/// The memory of a guide's covariances and sums.
pub const GUIDE_MEMORY: Memory =
    Memory { what: "the guide", advice: "lower `effort`, or choose a simpler `guide`" };
/// The memory of the directions in which the outputs of several targets step together.
pub const POOLING_MEMORY: Memory = Memory {
    what: "training on so many targets",
    advice: "use `covariance_type = shared`, or fewer targets or point masses",
};
/// Copies of the weights that saving makes: the tensors grow by doubling, and are then copied into
/// the file.
pub(crate) const SAVING_COPIES: usize = 3;
/// The memory of a model's weights, as they are saved or loaded.
pub const FILE_MEMORY: Memory = Memory { what: "the model", advice: "free some memory" };
