//! What held-out rows settle about a model's predictions, once its members are trained.

use mixden_dist::{TailLaw, TargetKind, TargetSpace};
use serde::{Deserialize, Serialize};

/// Corrections that apply to every row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finishing {
    /// The factor on the components' scales.
    pub spread: f64,
    /// Added to every latent location, so that the predicted means sum to the outcomes.
    pub shift: f64,
    /// The lower and the upper. `None` leaves the mixture's own.
    pub tails: [Option<FittedTail>; 2],
}

impl Finishing {
    pub const NONE: Self = Self { spread: 1.0, shift: 0.0, tails: [None; 2] };

    /// Whether a finish that was read from a file can be applied in this space.
    pub fn suits(&self, space: &TargetSpace) -> bool {
        let is_free = |side: usize| matches!(&space.kinds[..], [TargetKind { map, .. }] if [map.lower, map.upper][side].is_none());
        let is_sound = |(side, law): (usize, &Option<TailLaw>)| {
            law.is_none_or(|law| is_free(side) && law.broken_rule().is_none())
        };
        (1e-3..1e3).contains(&self.spread)
            && self.shift.abs() < 1e6
            && self.laws().iter().enumerate().all(is_sound)
    }

    /// About how many free numbers it has. Priors hold a tail's two to the worth of one.
    pub fn freedom(&self) -> usize {
        usize::from(self.spread != 1.0) + self.tails.iter().flatten().count()
    }

    pub fn laws(&self) -> [Option<TailLaw>; 2] {
        self.tails.map(|tail| tail.map(|tail| tail.law))
    }
}

/// A generalised Pareto tail, with the evidence for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedTail {
    /// Where it begins, its scale and its shape.
    #[serde(flatten)]
    pub law: TailLaw,
    /// The standard error of the shape.
    pub shape_error: f64,
    /// The rows in the tail, from which it was estimated.
    pub rows: usize,
}

impl FittedTail {
    /// The heaviest shape that is used. At 1 the mean would be infinite.
    pub const HEAVIEST: f64 = 0.9;
}
