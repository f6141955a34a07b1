//! The record of a member's training.

use serde::Serialize;

/// How one member's loss fell. Losses are negative log-likelihoods in the targets' own units.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Curve {
    /// The passes over the training rows at each point; fractional for large tables.
    pub epochs: Vec<f64>,
    /// The mean loss of the batches since the point before, with their noise and dropout.
    pub training: Vec<f64>,
    /// The loss of the validation rows, but for wild outliers; empty if there were none.
    pub validation: Vec<f64>,
    /// The point whose weights were kept.
    pub best_epoch: f64,
}
