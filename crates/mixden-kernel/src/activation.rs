//! The nonlinearities of hidden layers.

use serde::{Deserialize, Serialize};

/// The nonlinearity of a hidden layer. Each maps 0 to 0, which keeps padding at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// tanh x.
    Tanh,
    /// max(x, 0).
    Relu,
    /// x above zero, and eˣ − 1 below.
    Elu,
    /// x / (1 + e⁻ˣ).
    Silu,
    /// x.
    Identity,
}
