//! Finds rows that would be known by heart: copies within a table, as after a join or a resampling,
//! and training rows in a validation table.
//!
//! The evidence is repeated inputs that always have the same target. Independent draws never do
//! that with a continuous target, and with any other they often differ too.

use mixden_data::{Dataset, InputLayout};
use mixden_dist::{Censoring, TargetSpace};

use crate::fingerprint::{row_print, target_print};

/// Fewer surplus rows than this share teach a network little by heart.
const LEAST_SURPLUS: f64 = 0.25;
/// Fewer copied rows are more like the cells of a lookup table, each of which every member should see.
const FEWEST_COPIED: usize = 25;
/// A smaller share of known rows is outweighed by the others, when they choose a checkpoint.
const LEAST_KNOWN: f64 = 0.05;
/// Chance is ruled out by so many agreements, and as many for each disagreement.
const AGREEMENTS: usize = 10;

/// The fingerprints of a row's inputs and of its targets, and its place.
type Key = (u64, u64, usize);

fn sorted_keys(data: &Dataset, print: impl Fn(usize) -> u64) -> Vec<Key> {
    let key = |row: usize| (print(row), target_print(data.observed.target(row)), row);
    let mut keys = Vec::from_iter((0..data.inputs.rows).map(key));
    keys.sort_unstable();
    keys
}

/// The one target of some sorted rows with the same inputs, unless they differ.
fn only_target(same: &[Key]) -> Option<u64> {
    Some(same.first()?.1).filter(|&first| first == same[same.len() - 1].1)
}

/// Whether repeated inputs agree on their targets far too often for chance. `None` stands for a
/// disagreement. Agreement on the commonest target, such as 0, says nothing.
fn is_beyond_chance(mut targets: Vec<Option<u64>>) -> bool {
    targets.sort_unstable();
    let (differing, agreeing) = targets.split_at(targets.partition_point(Option::is_none));
    let commonest = agreeing.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
    agreeing.len() - commonest >= AGREEMENTS * differing.len().max(1)
}

/// An id that each row shares with its copies, if so many have some that held-out rows would be
/// known by heart. `print` gives the fingerprint of a row's inputs.
pub(crate) fn copies(
    data: &Dataset,
    layout: &InputLayout,
    space: &TargetSpace,
    print: impl Fn(usize) -> u64,
) -> Option<Vec<u32>> {
    if layout.continuous == 0 {
        return None;
    }
    let keys = sorted_keys(data, print);
    let repeated = || keys.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1);
    let is_certain = is_beyond_chance(repeated().map(only_target).collect());
    let is_continuous = |row: usize| {
        let mut targets = space.kinds.iter().zip(data.observed.target(row));
        targets.any(|(kind, &y)| !kind.jumps_at(y))
            && data.observed.censoring_of(row) == Censoring::None
    };
    let is_copied =
        |same: &&[Key]| only_target(same).is_some() && (is_certain || is_continuous(same[0].2));
    let copied = || repeated().filter(is_copied);
    let surplus: usize = copied().map(|same| same.len() - 1).sum();
    if copied().count() < FEWEST_COPIED || (surplus as f64) < LEAST_SURPLUS * keys.len() as f64 {
        return None;
    }
    let mut ids = vec![0; keys.len()];
    for (id, same) in (0..).zip(keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))) {
        same.iter().for_each(|key| ids[key.2] = id);
    }
    Some(ids)
}

/// How many rows of `validation` are also in `training`, if enough are to reward learning by heart.
pub(crate) fn known_rows(training: &Dataset, validation: &Dataset) -> Option<usize> {
    let keys = sorted_keys(training, |row| row_print(&training.inputs, row));
    let (mut targets, mut known) = (Vec::new(), 0);
    for row in validation.first_copies() {
        let (inputs, own) =
            (row_print(&validation.inputs, row), target_print(validation.observed.target(row)));
        let rest = &keys[keys.partition_point(|key| key.0 < inputs)..];
        let same = &rest[..rest.partition_point(|key| key.0 == inputs)];
        known += usize::from(same.binary_search_by_key(&own, |key| key.1).is_ok());
        targets.extend(only_target(same).map(|only| (only == own).then_some(own)));
    }
    let least = LEAST_KNOWN * validation.first_copies().count() as f64;
    (targets.iter().flatten().count() as f64 > least && is_beyond_chance(targets)).then_some(known)
}
