//! Splits rows for validation, keeping groups whole and scoring only forward in time.

pub mod stretches;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use rand::Rng;
use rand::seq::SliceRandom;

use self::stretches::clusters;
use crate::empirical::spread::Sorted;
use crate::error::{Error, Result};
use crate::limits::ROW_MEMORY;
use crate::rows::observed::Observed;

/// Of the groups that span a cut in time, one in this many is tested.
const SPANNING_GROUPS_PER_TESTED: usize = 3;

/// A forward score needs this share of the rows to train on, and this share of its due to test on.
const LEAST_EARLIER: f64 = 1.0 / 3.0;
const LEAST_LATEST: f64 = 1.0 / 8.0;

/// Rows of a [`Dataset`](crate::Dataset) to train on and to test on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// The rows to train on.
    pub train: Vec<u32>,
    /// The rows to test on.
    pub test: Vec<u32>,
}

/// A split that tests on about the latest `share` of `rows`, which have times; `None` if there are
/// too few times or groups, or one of them holds most of the rows.
pub fn latest(observed: &Observed, rows: &[u32], share: f64, rng: &mut impl Rng) -> Option<Split> {
    let units = Some(Units::new(observed, rows, rng)).filter(|units| units.count() > 1)?;
    let cut = units.nearest_cut((1.0 - share) * rows.len() as f64).clamp(1, units.count() - 1);
    let split = units.split(cut..units.count(), rng).ok()?;
    let [train, test] = [&split.train, &split.test].map(|it| it.len() as f64 / rows.len() as f64);
    (train >= LEAST_EARLIER && (LEAST_LATEST * share..=0.5).contains(&test)).then_some(split)
}

/// `count` splits of `rows` for early stopping, each holding out about `share` of them.
///
/// The tests are disjoint until the rows run out, and are then reshuffled. With times they are
/// scattered periods: the latest rows matter most to a forecast, and if they were always held out,
/// a change in them would go unlearnt and pass for overfitting.
pub fn holdouts(
    observed: &Observed,
    rows: &[u32],
    count: usize,
    share: f64,
    rng: &mut impl Rng,
) -> Result<Vec<Split>> {
    let size = share * rows.len() as f64;
    let mut splits = Vec::with_capacity(count);
    let timeless = observed
        .times
        .as_ref()
        .map(|_| Observed { groups: clusters(observed, rows, share), ..Observed::default() });
    let observed = timeless.as_ref().unwrap_or(observed);
    while splits.len() < count {
        let units = Units::new(observed, rows, rng);
        units.require(2, "holding out validation rows")?;
        let last = units.count() - 1;
        let per_shuffle = ((1.0 / share + 1e-9) as usize).max(1);
        let mut start = 0;
        for fold in 1..=per_shuffle.min(count - splits.len()) {
            if start > last {
                break;
            }
            let end = units.nearest_cut(fold as f64 * size).clamp(start + 1, start + last);
            let Split { train, test } = units.split(start..end, rng)?;
            // One group may hold most of the rows.
            let (train, test) =
                if test.len() > train.len() { (test, train) } else { (train, test) };
            splits.push(Split { train, test });
            start = end;
        }
    }
    Ok(splits)
}

/// The splits of k-fold cross-validation; with times, each trains on all that precedes its test.
pub fn folds(
    observed: &Observed,
    rows: &[u32],
    folds: usize,
    rng: &mut impl Rng,
) -> Result<Vec<Split>> {
    if folds < 2 {
        return Err(Error::option("folds", "needs at least 2"));
    }
    let units = Units::new(observed, rows, rng);
    let untested = usize::from(observed.times.is_some());
    let parts = folds.saturating_add(untested);
    units.require(parts, &format!("cross-validation with {folds} folds"))?;
    ROW_MEMORY.check::<u32>(folds.saturating_mul(2 * rows.len()))?;
    let mut cuts = vec![0];
    for part in 1..=parts {
        let cut = units.nearest_cut(rows.len() as f64 * part as f64 / parts as f64);
        cuts.push(cut.clamp(cuts[part - 1] + 1, units.count() - (parts - part)));
    }
    cuts[untested..].windows(2).map(|cut| units.split(cut[0]..cut[1], rng)).collect()
}

/// A sequence of sets of rows that can't be parted: times in order, or shuffled groups or rows.
struct Units<'a> {
    observed: &'a Observed,
    rows: &'a [u32],
    /// For each of `rows`, its unit's place in the sequence.
    places: Vec<u32>,
    /// For each cut between units, both ends included, the number of rows before it.
    rows_before: Vec<u32>,
}

impl<'a> Units<'a> {
    fn new(observed: &'a Observed, rows: &'a [u32], rng: &mut impl Rng) -> Self {
        let places = match (&observed.times, &observed.groups) {
            (Some(times), _) => ranks(rows.len(), |index| times[rows[index] as usize]),
            (None, Some(groups)) => {
                let groups = ranks(rows.len(), |index| groups[rows[index] as usize].into());
                let order = shuffled(count_places(&groups), rng);
                groups.iter().map(|&group| order[group as usize]).collect()
            }
            (None, None) => shuffled(rows.len(), rng),
        };
        let mut rows_before = vec![0; count_places(&places) + 1];
        places.iter().for_each(|&place| rows_before[place as usize + 1] += 1);
        (1..rows_before.len()).for_each(|cut| rows_before[cut] += rows_before[cut - 1]);
        Self { observed, rows, places, rows_before }
    }

    fn count(&self) -> usize {
        self.rows_before.len() - 1
    }

    fn require(&self, least: usize, purpose: &str) -> Result<()> {
        let units = match (&self.observed.times, &self.observed.groups) {
            _ if self.count() >= least => return Ok(()),
            (Some(_), _) => "distinct times",
            (None, Some(_)) => "groups",
            (None, None) => "rows",
        };
        let found = self.count();
        Err(Error::BadTable(format!("{purpose} needs {least} {units}, but the table has {found}")))
    }

    /// The cut that has closest to `rows` rows before it.
    fn nearest_cut(&self, rows: f64) -> usize {
        let after = self.rows_before.partition_point(|&before| f64::from(before) < rows);
        let after = after.clamp(1, self.count());
        let miss = |cut: usize| (f64::from(self.rows_before[cut]) - rows).abs();
        if miss(after - 1) < miss(after) { after - 1 } else { after }
    }

    fn split(&self, test: Range<usize>, rng: &mut impl Rng) -> Result<Split> {
        let timed = self.observed.times.is_some();
        let mut split = Split { train: Vec::with_capacity(self.rows.len()), test: Vec::new() };
        for (&row, &place) in self.rows.iter().zip(&self.places) {
            if test.contains(&(place as usize)) {
                split.test.push(row);
            } else if !timed || (place as usize) < test.start {
                split.train.push(row);
            }
        }
        match &self.observed.groups {
            Some(groups) if timed => part_groups(split, groups, rng),
            _ => Ok(split),
        }
    }
}

/// Gives each group that spans a cut in time to one side, and drops its rows on the other.
fn part_groups(mut split: Split, groups: &[u32], rng: &mut impl Rng) -> Result<Split> {
    let group = |row: &u32| groups[*row as usize];
    let [early, late] =
        [&split.train, &split.test].map(|rows| rows.iter().map(group).collect::<HashSet<_>>());
    let mut spanning: Vec<u32> = early.intersection(&late).copied().collect();
    spanning.sort_unstable();
    spanning.shuffle(rng);
    let tested = spanning.len().div_ceil(SPANNING_GROUPS_PER_TESTED).min(early.len() - 1);
    let (tested, trained) = spanning.split_at_mut(tested);
    for (rows, lost) in [(&mut split.train, tested), (&mut split.test, trained)] {
        lost.sort_unstable();
        rows.retain(|row| lost.binary_search(&group(row)).is_err());
    }
    if split.test.is_empty() {
        let problem = "there are too few groups to validate on both later rows and other groups; \
                       name only the time or the group column";
        return Err(Error::BadTable(problem.into()));
    }
    Ok(split)
}

/// For each index, how many distinct keys are smaller than its own.
fn ranks(count: usize, key: impl Fn(usize) -> f64) -> Vec<u32> {
    let Sorted(mut distinct) = Sorted::of((0..count).map(&key));
    distinct.dedup();
    (0..count).map(|index| distinct.partition_point(|&other| other < key(index)) as u32).collect()
}

fn count_places(places: &[u32]) -> usize {
    places.iter().max().map_or(0, |&last| last as usize + 1)
}

fn shuffled(count: usize, rng: &mut impl Rng) -> Vec<u32> {
    let mut order: Vec<u32> = (0..count as u32).collect();
    order.shuffle(rng);
    order
}
