//! The training rows as the guide fits them: standardised, with repeats merged, in order of cluster.

use std::ops::Range;

use mixden_data::{InputLayout, Inputs, Result};
use mixden_dist::TargetMap;
use mixden_kernel::SIDE;
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::fingerprint::row_print;
use crate::guide::columns::{Columns, Extent};
use crate::progress::Task;
use crate::remote::rows::{first_rows, of_rows};
use crate::remote::{errand::Errand, inputs::Remote};
use crate::seed::Generator;

/// Rows from which fences and knots are learnt.
pub(super) const SAMPLE_ROWS: usize = 4096;
/// The share of its weight that a row with a wild input or target keeps.
const WILD_WEIGHT: f32 = 0.01;

/// What a guide is fitted to. Every slice but `rows` and `squashed` covers all rows of `inputs`.
#[derive(Clone, Copy)]
pub(crate) struct GuideRows<'a> {
    pub inputs: &'a Inputs,
    pub layout: &'a InputLayout,
    /// From [`squashed_slots`](crate::guide::columns::squashed_slots).
    pub squashed: &'a [bool],
    /// Rows × `dims`, all finite.
    pub targets: &'a [f32],
    pub dims: usize,
    /// What made each target latent; none for a count family.
    pub maps: &'a [TargetMap],
    pub weights: Option<&'a [f32]>,
    /// Rows with one id are left out together. Times should be numbered in order.
    pub clusters: Option<&'a [u32]>,
    /// The training rows: at least one.
    pub rows: &'a [u32],
    /// On a cluster, what stands for `inputs`.
    pub remote: Option<&'a Remote>,
}

/// A case stands for all the rows of a cluster that have the same inputs.
pub(super) struct Cases<'a> {
    pub inputs: &'a Inputs,
    pub columns: Columns,
    /// Of each target.
    pub extents: Vec<Extent>,
    /// One row of each case.
    pub rows: Vec<u32>,
    /// Sums of weights whose mean over the rows is 1.
    pub weights: Vec<f32>,
    /// Cases × targets: standardised means.
    pub targets: Vec<f32>,
    /// The first case of each cluster, and then the number of cases.
    pub starts: Vec<u32>,
    /// The case of each training row.
    pub of_rows: Vec<u32>,
    /// The variance of the standardised targets among a case's rows, if any case has several.
    pub scatter: f64,
}

/// Up to `count` distinct numbers under `total`, one from each of as many even stretches.
pub(super) fn spread_sample(total: usize, count: usize, rng: &mut Generator) -> Vec<usize> {
    let count = count.min(total);
    (0..count).map(|at| rng.random_range(at * total / count..(at + 1) * total / count)).collect()
}

/// Asks for each row's [`mark`].
#[derive(Serialize, Deserialize)]
pub(crate) struct Marking(Columns);

/// A row's fingerprint, and whether it has a wild input.
fn mark(columns: &Columns, inputs: &Inputs, row: u32) -> (u64, bool) {
    (row_print(inputs, row as usize), columns.is_outside(inputs, row))
}

impl Errand for Marking {
    const NAME: &str = "marking";
    type Reply = Vec<(u64, bool)>;

    fn run(self, inputs: Inputs, _: Task) -> Result<Self::Reply> {
        Ok((0..inputs.rows as u32).map(|row| mark(&self.0, &inputs, row)).collect())
    }
}

impl<'a> Cases<'a> {
    pub fn new(given: GuideRows<'a>, rng: &mut Generator) -> Self {
        let GuideRows { inputs, layout, squashed, rows, .. } = given;
        let sample =
            Vec::from_iter(spread_sample(rows.len(), SAMPLE_ROWS, rng).iter().map(|&at| rows[at]));
        let columns = Columns::learn(inputs, layout, squashed, rows, &sample);
        Self::marked(given, &columns, &sample, |place| mark(&columns, inputs, rows[place]))
    }

    /// The cases of rows whose inputs lie in shards. A sample of those gives the columns.
    pub fn in_shards(given: GuideRows<'a>, remote: &Remote, rng: &mut Generator) -> Result<Self> {
        let rows = remote.sample(given.rows);
        let places =
            Vec::from_iter(spread_sample(rows.len(), SAMPLE_ROWS, rng).iter().map(|&at| at as u32));
        let (inputs, all) = (remote.fetch(&rows)?, first_rows(rows.len()));
        let columns = Columns::learn(&inputs, given.layout, given.squashed, &all, &places);
        let marks = remote.each_row(given.rows, |_| Marking(columns.clone()))?;
        Ok(Self::marked(given, &columns, &of_rows(&rows, 1, &places), |place| marks[place]))
    }

    /// `mark_at` takes a place among the rows.
    fn marked(
        given: GuideRows<'a>,
        columns: &Columns,
        sample: &[u32],
        mark_at: impl Fn(usize) -> (u64, bool) + Sync,
    ) -> Self {
        let GuideRows { inputs, dims, rows, .. } = given;
        let extents = Vec::from_iter((0..dims).map(|dim| {
            let value = |&row: &u32| given.targets[row as usize * dims + dim];
            Extent::of(sample.iter().map(value).collect(), rows.iter().map(value))
        }));
        let targets_of = |row: u32| extents.iter().zip(&given.targets[row as usize * dims..]);

        let key = |(place, &row): (usize, &u32)| {
            let (at, (print, is_outside)) = (row as usize, mark_at(place));
            let is_wild = is_outside
                || targets_of(row).any(|(extent, &value)| extent.limit(value, 0.0) != value);
            let weight = given.weights.map_or(1.0, |weights| weights[at]);
            let weight = if is_wild { weight * WILD_WEIGHT } else { weight };
            (given.clusters.map_or(0, |ids| ids[at]), print, place as u32, weight)
        };
        let mut keys: Vec<_> = rows.par_iter().enumerate().map(key).collect();
        keys.par_sort_unstable_by_key(|&(cluster, print, place, _)| (cluster, print, place));
        let unit = keys.iter().map(|key| f64::from(key.3)).sum::<f64>() / rows.len() as f64;

        let (mut firsts, mut weights, mut targets, mut starts) = (vec![], vec![], vec![], vec![]);
        let mut squares = 0.0;
        let (mut of_rows, mut last_cluster) = (vec![0; rows.len()], None);
        for repeats in keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            if last_cluster.replace(repeats[0].0) != Some(repeats[0].0) || given.clusters.is_none()
            {
                starts.push(firsts.len() as u32);
            }
            let total: f64 = repeats.iter().map(|key| f64::from(key.3)).sum();
            for (dim, extent) in extents.iter().enumerate() {
                let terms = repeats.iter().map(|&(.., place, weight)| {
                    let value = given.targets[rows[place as usize] as usize * dims + dim];
                    (f64::from(weight), f64::from(extent.standardise(extent.limit(value, 0.0))))
                });
                let mean = terms.clone().map(|(weight, value)| weight * value).sum::<f64>() / total;
                squares += terms
                    .map(|(weight, value)| weight / unit * (value - mean).powi(2))
                    .sum::<f64>();
                targets.push(mean as f32);
            }
            repeats.iter().for_each(|key| of_rows[key.2 as usize] = firsts.len() as u32);
            firsts.push(rows[repeats[0].2 as usize]);
            weights.push((total / unit).max(1e-6) as f32);
        }
        starts.push(firsts.len() as u32);
        let scatter = squares / (dims * (rows.len() - firsts.len()).max(1)) as f64;
        let (columns, rows) = (columns.clone(), firsts);
        Self { inputs, columns, extents, rows, weights, targets, starts, of_rows, scatter }
    }

    /// Only the `picked` cases, which are in rising order. `inputs` has a row for each.
    pub fn only<'b>(&self, picked: &[usize], inputs: &'b Inputs) -> Cases<'b> {
        let place = |case: u32| picked.binary_search(&(case as usize));
        let starts = self.starts.iter().map(|&start| place(start).unwrap_or_else(|at| at) as u32);
        let mut starts = Vec::from_iter(starts);
        starts.dedup();
        Cases {
            inputs,
            columns: self.columns.clone(),
            extents: self.extents.clone(),
            rows: first_rows(picked.len()),
            weights: picked.iter().map(|&case| self.weights[case]).collect(),
            targets: picked.iter().flat_map(|&case| self.targets_of(case)).copied().collect(),
            starts,
            of_rows: self
                .of_rows
                .iter()
                .filter_map(|&case| Some(place(case).ok()? as u32))
                .collect(),
            scatter: self.scatter,
        }
    }

    /// These cases in another order, with their clusters dealt into folds that take their place.
    /// A case that `is_apart` stays a cluster of its own.
    pub fn folded(&self, folds: usize, is_apart: impl Fn(usize) -> bool) -> Self {
        let fold = |(index, cluster): (usize, Range<usize>)| {
            let fold = if is_apart(cluster.start) { folds + index } else { index % folds };
            cluster.map(move |case| (fold as u32, case as u32))
        };
        let mut order = Vec::from_iter(self.clusters().enumerate().flat_map(fold));
        order.par_sort_unstable();
        let (mut places, mut starts) = (vec![0; order.len()], vec![0]);
        (0..).zip(&order).for_each(|(place, &(_, case))| places[case as usize] = place);
        for fold in order.chunk_by(|a, b| a.0 == b.0) {
            starts.push(starts[starts.len() - 1] + fold.len() as u32);
        }
        let cases = || order.iter().map(|&(_, case)| case as usize);
        Self {
            inputs: self.inputs,
            columns: self.columns.clone(),
            extents: self.extents.clone(),
            rows: cases().map(|case| self.rows[case]).collect(),
            weights: cases().map(|case| self.weights[case]).collect(),
            targets: cases().flat_map(|case| self.targets_of(case)).copied().collect(),
            starts,
            scatter: self.scatter,
            of_rows: self.of_rows.iter().map(|&case| places[case as usize]).collect(),
        }
    }

    /// Each case's rows, counted up to 255.
    pub fn repeats(&self) -> Vec<u8> {
        let mut repeats = vec![0u8; self.count()];
        self.of_rows
            .iter()
            .for_each(|&case| repeats[case as usize] = repeats[case as usize].saturating_add(1));
        repeats
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn dims(&self) -> usize {
        self.extents.len()
    }

    pub fn clusters(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.starts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    /// The clusters that make up one of the [`Self::groups`].
    pub fn clusters_in(&self, group: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.starts.partition_point(|&start| (start as usize) < group.start);
        let clusters =
            self.starts[first..].windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
        clusters.take_while(move |it| it.end <= group.end)
    }

    /// Runs of whole clusters: as many as fit in a panel, or one that doesn't.
    pub fn groups(&self) -> Vec<Range<usize>> {
        let mut groups: Vec<Range<usize>> = vec![];
        for cluster in self.clusters() {
            match groups.last_mut() {
                Some(last) if cluster.end - last.start <= SIDE => last.end = cluster.end,
                _ => groups.push(cluster),
            }
        }
        groups
    }

    /// Whether there are several clusters, and some have several cases.
    pub fn is_clustered(&self) -> bool {
        (2..self.count()).contains(&self.clusters().len())
    }

    pub fn rows_of(&self, cases: &[usize]) -> Vec<u32> {
        cases.iter().map(|&case| self.rows[case]).collect()
    }

    pub fn targets_of(&self, case: usize) -> &[f32] {
        &self.targets[case * self.dims()..][..self.dims()]
    }
}
