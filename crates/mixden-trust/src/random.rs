//! Seeded random numbers that don't depend on how a table is cut into chunks.

use mixden::dist::mix_seed;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;

/// What the numbers are for. Each use has its own, apart from those behind samples.
#[derive(Clone, Copy)]
pub(crate) enum RandomUse {
    Pit = 1,
    Rows,
    Shuffles,
    Ranks,
    Scores,
    Totals,
}

impl RandomUse {
    pub fn seed(self, seed: u64) -> u64 {
        mix_seed(mix_seed(seed).wrapping_sub(self as u64).rotate_left(32))
    }

    pub fn generator(self, seed: u64, index: usize) -> SplitMix64 {
        SplitMix64::seed_from_u64(self.seed(self.seed(seed).wrapping_add(index as u64)))
    }

    /// A number from 0 up to 1 for one row.
    pub fn uniform(self, seed: u64, row: usize) -> f64 {
        self.generator(seed, row).random()
    }
}
