//! The two ends of a distribution.

use serde::{Deserialize, Serialize};

/// One end of a distribution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tail {
    /// Small values.
    #[default]
    Lower,
    /// Large values.
    Upper,
}
