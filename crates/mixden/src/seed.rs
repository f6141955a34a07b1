//! Separate random streams from one seed.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

/// The generator behind every stream. It is named, so that its output can't change.
pub(crate) type Generator = Xoshiro256PlusPlus;

/// Fisher–Yates, without the divisions that make rand's a part of a small network's training time.
#[inline(never)]
pub(crate) fn shuffle(rows: &mut [u32], rng: &mut Generator) {
    for at in 1..rows.len() {
        let other = (u128::from(rng.next_u64()) * (at as u128 + 1)) >> u64::BITS;
        rows.swap(at, other as usize);
    }
}

/// What a stream is for.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Initialisation = 1,
    Splits,
    Shuffling,
    Noise,
    Centers,
    Folds,
    Guide,
}

/// A seed, from which seeds for parts of a fit are derived.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Seed(pub u64);

impl Seed {
    /// The seed of the part with this number.
    pub fn part(self, index: usize) -> Self {
        Self(mixden_dist::split_seed(self.0, index as u64))
    }

    pub fn stream(self, stream: Stream) -> Generator {
        Generator::seed_from_u64(self.part(usize::MAX - stream as usize).0)
    }
}

#[test]
fn every_order_is_as_likely() {
    let (mut counts, rng) =
        (std::collections::HashMap::new(), &mut Seed(0).stream(Stream::Shuffling));
    for _ in 0..24_000 {
        let mut rows = [0, 1, 2, 3];
        shuffle(&mut rows, rng);
        *counts.entry(rows).or_insert(0) += 1;
    }
    assert_eq!(counts.len(), 24);
    assert!(counts.values().all(|count| (880..1120).contains(count)), "{counts:?}");
}
