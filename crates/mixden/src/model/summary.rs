//! What a fit found and chose.

use serde::Serialize;

use crate::finish::validation::Validation;

/// What a fit found and chose.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The rows that were used.
    pub rows: usize,
    /// The cases that they stand for, if they had frequencies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u64>,
    /// The rows left out because a target is missing.
    pub without_target: usize,
    /// The rows left out because their weight or frequency is 0.
    pub without_weight: usize,
    /// The rows left out because their exposure is 0.
    pub without_exposure: usize,
    /// The used rows that are censored.
    pub censored: usize,
    /// The parameters of all the members.
    pub weights: usize,
    /// What was chosen for the targets, and why.
    pub target: Vec<String>,
    /// The score on held-out rows, if there were any.
    pub validation: Option<Validation>,
    /// The log-likelihood that a held-out row gains from the guide, over plain networks alone.
    pub guide_gain: Option<f64>,
    /// Anything else that the user should know.
    pub notes: Vec<String>,
}
