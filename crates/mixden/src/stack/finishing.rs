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

    /// One finish for the members of several shards.
    pub fn mean(all: &[Self]) -> Self {
        let mean = |of: fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        let tails =
            [0, 1].map(|side| FittedTail::pooled(all.iter().filter_map(|it| it.tails[side])));
        Self { spread: mean(|it| it.spread), shift: mean(|it| it.shift), tails }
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

    /// The mean of those that begin where the middle one does.
    fn pooled(all: impl Iterator<Item = Self>) -> Option<Self> {
        let mut all = Vec::from_iter(all);
        all.sort_by(|a, b| a.law.probability.total_cmp(&b.law.probability));
        let probability = all.get(all.len() / 2)?.law.probability;
        all.retain(|tail| tail.law.probability == probability);
        let count = all.len() as f64;
        let mean = |of: fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / count;
        Some(Self {
            law: TailLaw {
                probability,
                scale: mean(|it| it.law.scale),
                shape: mean(|it| it.law.shape),
            },
            shape_error: mean(|it| it.shape_error) / count.sqrt(),
            rows: all.iter().map(|tail| tail.rows).sum(),
        })
    }
}
