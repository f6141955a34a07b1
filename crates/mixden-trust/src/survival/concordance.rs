//! Harrell's concordance: how often the row that lasts longer was predicted to.
//!
//! Each event is paired with the rows that were under observation then and outlived it, so a row
//! that entered later is never set against it.

use crate::score::estimate::{Estimate, RunningMean};
use crate::survival::cohort::Life;

/// A time, the rank of a prediction, and a weight.
type RankedMark = (f64, usize, f64);

/// `None` if no pair can be compared. Tied predictions count a half.
pub(crate) fn concordance(lives: &[Life], mean_lives: &[f64]) -> Option<Estimate> {
    let mut sorted = mean_lives.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |mean: &f64| sorted.partition_point(|other| other < mean);
    let ranked = || lives.iter().zip(mean_lives.iter().map(rank));
    let stays = Vec::from_iter(ranked().flat_map(|(life, rank)| {
        let weight = life.roles.weight;
        [(life.entry, rank, weight), (life.outlived().max(life.entry), rank, -weight)]
    }));
    let own =
        Vec::from_iter(ranked().map(|(life, rank)| {
            (life.exit(), rank, life.roles.weight * f64::from(life.is_event()))
        }));
    let just_before =
        Vec::from_iter(own.iter().map(|&(time, rank, _)| (time.next_down(), rank, 0.0)));
    let (at_risk, events) = (sums_to(&stays, &just_before), sums_to(&own, &stays));
    // For each row, the weight of its concordant partners, and of all.
    let partners = Vec::from_iter(lives.iter().enumerate().map(|(row, life)| {
        let [shorter, all] = at_risk[row].map(|sum| sum * f64::from(life.is_event()));
        let [entry, exit] = [events[2 * row], events[2 * row + 1]];
        [all - shorter + exit[0] - entry[0], all + exit[1] - entry[1]]
    }));
    let sum = |of: &dyn Fn([f64; 2]) -> f64| -> f64 {
        lives.iter().zip(&partners).map(|(life, &sums)| life.roles.weight * of(sums)).sum()
    };
    let (pairs, weight) = (sum(&|it| it[1]), sum(&|_| 1.0));
    let value = sum(&|it| it[0]) / pairs;
    // The standard error is the infinitesimal jackknife's.
    let mut mean = RunningMean::default();
    for (life, [concordant, all]) in lives.iter().zip(&partners) {
        mean.add(value + 2.0 * weight * (concordant - value * all) / pairs, life.roles);
    }
    (pairs > 1e-12 * weight * weight).then(|| Estimate { value, ..mean.estimate() })
}

/// For each query, over the marks up to its time: the weight of those of lower rank, with half
/// that of its own, and the weight of all. The sums are kept in Fenwick's (1994) tree.
fn sums_to(marks: &[RankedMark], queries: &[RankedMark]) -> Vec<[f64; 2]> {
    let in_order = |all: &[RankedMark]| {
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by(|&a, &b| all[a].0.total_cmp(&all[b].0));
        order.into_iter()
    };
    let mut tree = vec![0.0; marks.len().max(queries.len()) + 1];
    let (mut waiting, mut total) = (in_order(marks).map(|at| marks[at]).peekable(), 0.0);
    let mut found = vec![[0.0; 2]; queries.len()];
    for at in in_order(queries) {
        let (time, own, _) = queries[at];
        while let Some((_, rank, weight)) = waiting.next_if(|mark| mark.0 <= time) {
            let mut node = rank + 1;
            while node < tree.len() {
                tree[node] += weight;
                node += node & node.wrapping_neg();
            }
            total += weight;
        }
        let below = |rank: usize| -> f64 {
            let nodes = std::iter::successors(Some(rank), |node| Some(node & node.checked_sub(1)?));
            nodes.map(|node| tree[node]).sum()
        };
        found[at] = [0.5 * (below(own) + below(own + 1)), total];
    }
    found
}
