//! Everything that can go wrong in building or querying a distribution.

/// A refused input. Rows, positions and targets are counted from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("a mixture needs at least one component and one target")]
    EmptyMixture,
    #[error("{name} has {found} values where {expected} are needed")]
    Shape { name: &'static str, expected: usize, found: usize },
    #[error("{name} must be {rule}, but row {row} has {value}")]
    Parameter { name: &'static str, rule: &'static str, row: usize, value: f64 },
    #[error("the weights of row {row} sum to {total}; the sum must be positive and finite")]
    WeightTotal { row: usize, total: f64 },
    #[error(
        "degrees of freedom are needed by the student_t family, sizes by negative_binomial, and \
         neither by any other"
    )]
    DofMismatch,
    #[error("poisson and negative_binomial components {rule}")]
    CountFamily { rule: &'static str },
    #[error("laplace components are independent along each axis, so they take no full covariance")]
    LaplaceCovariance,
    #[error("the map of target {target} is invalid: {rule}")]
    Map { target: usize, rule: &'static str },
    #[error("point_masses must be {rule}")]
    PointMasses { rule: &'static str },
    #[error("there are {found} point_masses; the limit is {limit}")]
    TooManyMasses { found: usize, limit: usize },
    #[error("the grid of the target's resolution is invalid: {rule}")]
    Grid { rule: &'static str },
    #[error("the law of the {side} tail is invalid: {rule}")]
    TailLaw { side: &'static str, rule: &'static str },
    #[error("the horizon must be a finite number, not {value}")]
    Horizon { value: f64 },
    #[error("{option} is supported for one target only, and there are {dims}")]
    OneTargetOption { option: &'static str, dims: usize },
    #[error("{query} needs one target, and there are {dims}; choose one with marginal()")]
    OneTargetQuery { query: &'static str, dims: usize },
    #[error("row {row} is out of range for {rows} distributions")]
    RowOutOfRange { row: usize, rows: usize },
    #[error("target {target} is out of range for {dims} targets")]
    TargetOutOfRange { target: usize, dims: usize },
    #[error(
        "{name} has {found} values for {rows} distributions; give {width} for all rows, or \
         {width} for each row"
    )]
    ArgumentLength { name: &'static str, found: usize, rows: usize, width: usize },
    #[error("{name} is NaN at position {position}")]
    NotANumber { name: &'static str, position: usize },
    #[error("{name} must be between 0 and 1, but position {position} has {value}")]
    Probability { name: &'static str, position: usize, value: f64 },
    #[error(
        "the level is the probability of the tail, above 0 and at most 0.5, not {value}; for the \
         worst 1% give 0.01, and choose the side with tail (lower or upper)"
    )]
    RiskLevel { value: f64 },
    #[error(
        "{what} would give {values} values, and the limit is {limit}; ask for fewer, or take the \
         rows in chunks"
    )]
    TooManyValues { what: &'static str, values: u128, limit: usize },
    #[error("{what} needs about {megabytes} MB more, which the system won't give; {advice}")]
    Memory { what: &'static str, megabytes: usize, advice: &'static str },
    #[error("an estimate needs at least 2 draws, not {count}")]
    TooFewDraws { count: usize },
    #[error("the given targets must be distinct, and be some but not all of the {dims}")]
    GivenTargets { dims: usize },
    #[error(
        "the given values of row {row} cannot occur: each must be within its bounds and on any grid"
    )]
    ImpossibleCondition { row: usize },
    #[error("the weighted sum has no exact distribution, since {cause}; weigh draws from sample()")]
    NoExactSum { cause: String },
    #[error("the joint peaks need continuous targets; choose one target with marginal()")]
    MixedPeaks,
    #[error("the two distributions cannot be compared: {cause}")]
    Incomparable { cause: &'static str },
}
