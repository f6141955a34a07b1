//! The training rows as the guide fits them: standardised, with repeats merged, in order of cluster.

use std::ops::Range;

use mixden_data::{InputLayout, Inputs};
use rand::RngExt;
use rayon::prelude::*;

use crate::guide::columns::{Columns, Extent};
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
    pub weights: Option<&'a [f32]>,
    /// Rows with one id are left out together. Times should be numbered in order.
    pub clusters: Option<&'a [u32]>,
    /// The training rows: at least one.
    pub rows: &'a [u32],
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
}

/// Up to `count` distinct numbers under `total`, one from each of as many even stretches.
pub(super) fn spread_sample(total: usize, count: usize, rng: &mut Generator) -> Vec<usize> {
    let count = count.min(total);
    (0..count).map(|at| rng.random_range(at * total / count..(at + 1) * total / count)).collect()
}

pub(super) fn fingerprint(numbers: &[f32], codes: &[u32]) -> u64 {
    let words = numbers.iter().map(|value| (value + 0.0).to_bits()).chain(codes.iter().copied());
    words.fold(0, |hash, word| mixden_dist::split_seed(hash, word.into()))
}

impl<'a> Cases<'a> {
    pub fn new(given: GuideRows<'a>, rng: &mut Generator) -> Self {
        let GuideRows { inputs, layout, dims, rows, .. } = given;
        let sample =
            Vec::from_iter(spread_sample(rows.len(), SAMPLE_ROWS, rng).iter().map(|&at| rows[at]));
        let columns = Columns::learn(inputs, layout, given.squashed, rows, &sample);
        let extents = Vec::from_iter((0..dims).map(|dim| {
            let value = |&row: &u32| given.targets[row as usize * dims + dim];
            Extent::of(sample.iter().map(value).collect(), rows.iter().map(value))
        }));
        let targets_of = |row: u32| extents.iter().zip(&given.targets[row as usize * dims..]);

        let key = |(place, &row): (usize, &u32)| {
            let (at, embedded) = (row as usize, layout.levels.len());
            let numbers = &inputs.numeric[at * layout.numeric..][..layout.numeric];
            let print = fingerprint(numbers, &inputs.codes[at * embedded..][..embedded]);
            let is_wild = columns.is_outside(inputs, row)
                || targets_of(row).any(|(extent, &value)| extent.limit(value, 0.0) != value);
            let weight = given.weights.map_or(1.0, |weights| weights[at]);
            let weight = if is_wild { weight * WILD_WEIGHT } else { weight };
            (given.clusters.map_or(0, |ids| ids[at]), print, place as u32, weight)
        };
        let mut keys: Vec<_> = rows.par_iter().enumerate().map(key).collect();
        keys.par_sort_unstable_by_key(|&(cluster, print, place, _)| (cluster, print, place));
        let unit = keys.iter().map(|key| f64::from(key.3)).sum::<f64>() / rows.len() as f64;

        let (mut firsts, mut weights, mut targets, mut starts) = (vec![], vec![], vec![], vec![]);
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
                    f64::from(weight) * f64::from(extent.standardise(extent.limit(value, 0.0)))
                });
                targets.push((terms.sum::<f64>() / total) as f32);
            }
            repeats.iter().for_each(|key| of_rows[key.2 as usize] = firsts.len() as u32);
            firsts.push(rows[repeats[0].2 as usize]);
            weights.push((total / unit).max(1e-6) as f32);
        }
        starts.push(firsts.len() as u32);
        Self { inputs, columns, extents, rows: firsts, weights, targets, starts, of_rows }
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
