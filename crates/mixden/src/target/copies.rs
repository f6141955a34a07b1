//! Finds tables whose rows are copies of each other, as after a join or a resampling.

use mixden_data::{Dataset, InputLayout};
use mixden_dist::{Censoring, TargetSpace};

/// Fewer surplus rows than this share teach a network little by heart.
const LEAST_SURPLUS: f64 = 0.25;
/// Fewer copied rows are more like the cells of a lookup table, each of which every member should see.
const FEWEST_COPIED: usize = 25;

/// An id that each row shares with its copies, if so many have some that held-out rows would be
/// known by heart. The evidence is repeated inputs that always have the same continuous target,
/// which independent draws never do. `print` gives the fingerprint of a row's inputs.
pub(crate) fn copies(
    data: &Dataset,
    layout: &InputLayout,
    space: &TargetSpace,
    print: impl Fn(usize) -> u64,
) -> Option<Vec<u32>> {
    if space.kinds.iter().all(|kind| kind.grid.is_some()) || layout.continuous == 0 {
        return None;
    }
    let inputs = &data.inputs;
    let key = |row: usize| {
        let targets = data.observed.target(row).iter().map(|value| value.to_bits());
        (print(row), targets.fold(0, mixden_dist::split_seed), row)
    };
    let mut keys: Vec<_> = (0..inputs.rows).map(key).collect();
    keys.sort_unstable();
    let is_copied = |same: &&[(u64, u64, usize)]| {
        let (first, last) = (same[0], same[same.len() - 1]);
        let mut targets = space.kinds.iter().zip(data.observed.target(first.2));
        let is_continuous = targets.any(|(kind, &y)| !kind.jumps_at(y))
            && data.observed.censoring_of(first.2) == Censoring::None;
        same.len() > 1 && first.1 == last.1 && is_continuous
    };
    let copied = || keys.chunk_by(|a, b| a.0 == b.0).filter(is_copied);
    let surplus: usize = copied().map(|same| same.len() - 1).sum();
    if copied().count() < FEWEST_COPIED || (surplus as f64) < LEAST_SURPLUS * inputs.rows as f64 {
        return None;
    }
    let mut ids = vec![0; inputs.rows];
    for (id, same) in (0..).zip(keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))) {
        same.iter().for_each(|key| ids[key.2] = id);
    }
    Some(ids)
}
