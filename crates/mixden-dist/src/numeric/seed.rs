//! Separate random streams from one seed.

use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

/// A hash of `seed`: SplitMix64's first output. Seeded fits and draws depend on it staying so.
pub fn mix_seed(seed: u64) -> u64 {
    SplitMix64::seed_from_u64(seed).next_u64()
}

/// The seed of stream `index` of `seed`. Hashing first keeps (seed, index + 1) apart from
/// (seed + 1, index).
pub fn split_seed(seed: u64, index: u64) -> u64 {
    mix_seed(mix_seed(seed).wrapping_add(index))
}
