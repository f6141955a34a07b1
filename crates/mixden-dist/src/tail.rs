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

impl Tail {
    pub(crate) const BOTH: [Self; 2] = [Self::Lower, Self::Upper];

    /// The direction in which the tail lies.
    pub(crate) fn sign(self) -> f64 {
        self.pick(-1.0, 1.0)
    }

    pub(crate) fn pick<T>(self, lower: T, upper: T) -> T {
        match self {
            Self::Lower => lower,
            Self::Upper => upper,
        }
    }

    pub(crate) fn opposite(self) -> Self {
        self.pick(Self::Upper, Self::Lower)
    }
}
