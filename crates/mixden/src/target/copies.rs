//! Finds rows that would be known by heart: copies within a table, as after a join or a resampling,
//! and training rows in a validation table.

use mixden_data::{Dataset, InputLayout};
use mixden_dist::{Censoring, TargetSpace};

use crate::fingerprint::{row_print, target_print};

/// Fewer surplus rows than this share teach a network little by heart.
const LEAST_SURPLUS: f64 = 0.25;
/// Fewer copied rows are more like the cells of a lookup table, each of which every member should see.
const FEWEST_COPIED: usize = 25;
/// A smaller share of known rows is outweighed by the others, when they choose a checkpoint.
const LEAST_KNOWN: f64 = 0.05;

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
    let key = |row: usize| (print(row), target_print(data.observed.target(row)), row);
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

/// How many rows of `validation` are also in `training`, if that is clearly more than chance gives.
/// Independent rows repeat a training row about as often as those repeat each other.
pub(crate) fn known_rows(
    training: &Dataset,
    validation: &Dataset,
    layout: &InputLayout,
    space: &TargetSpace,
) -> Option<usize> {
    let keys = |data: &Dataset| {
        let key = |row| (row_print(&data.inputs, row), target_print(data.observed.target(row)));
        Vec::from_iter((0..data.inputs.rows).map(key))
    };
    let (mut own, given) = (keys(training), keys(validation));
    own.sort_unstable();
    let by_chance = match copies(training, layout, space, |row| row_print(&training.inputs, row)) {
        Some(_) => 0,
        None => own.chunk_by(|a, b| a == b).map(<[_]>::len).filter(|&same| same > 1).sum(),
    };
    let is_known = |&row: &usize| own.binary_search(&given[row]).is_ok();
    let [rows, others] = [own.len(), given.len()].map(|rows| rows as f64);
    let (chance, share) =
        (by_chance as f64 / rows, (0..given.len()).filter(is_known).count() as f64 / others);
    let error = (chance * (1.0 - chance) * (2.0 / rows + 1.0 / others)).sqrt();
    (share > chance + LEAST_KNOWN + 3.0 * error)
        .then(|| validation.first_copies().filter(is_known).count())
}
