//! Separate random streams from one seed.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind every stream. It is named, so that its output can't change.
pub(crate) type Generator = Xoshiro256PlusPlus;

/// What a stream is for.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Initialisation = 1,
    Splits,
    Shuffling,
    Noise,
    Centers,
    Folds,
}

/// A seed, from which seeds for parts of a fit are derived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seed(pub u64);

impl Seed {
    /// The seed of the part with this number.
    pub fn part(self, index: usize) -> Self {
        let mix = |value| SplitMix64::seed_from_u64(value).next_u64();
        Self(mix(mix(self.0).wrapping_add(index as u64)))
    }

    pub fn stream(self, stream: Stream) -> Generator {
        Generator::seed_from_u64(self.part(usize::MAX - stream as usize).0)
    }
}
