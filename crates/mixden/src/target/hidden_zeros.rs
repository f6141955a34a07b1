//! Tells counts whose lowest values went unrecorded, for which only a count family has a sound guess.

use mixden_data::Observed;
use mixden_dist::{Censoring, TargetSpace};

use crate::target::resolution;

/// A limit past this hides a range of amounts or ages, rather than the first few counts.
const HIGHEST_LIMIT: f64 = 5.0;
/// With less than this share of the rows on the limit, little can lie below it.
const LEAST_ON_LIMIT: f64 = 0.02;
/// Counts must vary less than a Poisson's by this many standard errors to rule one out.
const EVIDENCE: f64 = 3.0;

/// Whether `space`, as it was inferred from `observed`, is of such counts.
pub(super) fn are_hidden(space: &TargetSpace, observed: &Observed) -> bool {
    let kind = space.first();
    let is_of_counts = kind.grid.is_some_and(resolution::is_count)
        && (kind.map.lower, kind.map.upper) == (Some(-0.5), None);
    let limit = space.truncation[0].and_then(|side| side.outermost).map(f64::ceil);
    let Some(limit) = limit.filter(|&limit| is_of_counts && limit <= HIGHEST_LIMIT) else {
        return false;
    };
    let exact = (0..observed.rows()).filter(|&row| observed.censoring_of(row) == Censoring::None);
    let counts = Vec::from_iter(exact.map(|row| observed.targets[row]));
    let on_limit = counts.iter().filter(|&&count| count == limit).count();
    // Censoring and an upper limit narrow the counts too.
    let is_cut_above = counts.len() < observed.rows() || space.truncation[1].is_some();
    on_limit as f64 > LEAST_ON_LIMIT * counts.len() as f64
        && (is_cut_above || !is_too_narrow(&counts, limit as usize))
}

/// From the order `limit` up, the factorial moments owe nothing to the hidden counts. For any
/// mixture of Poissons they are the moments of its rate, whose logarithms are convex.
fn is_too_narrow(counts: &[f64], limit: usize) -> bool {
    let powers = |count: f64| {
        [0, 1, 2].map(|more| (0..limit + more).map(|less| count - less as f64).product::<f64>())
    };
    let sums = [0, 1, 2].map(|at| counts.iter().map(|&count| powers(count)[at]).sum::<f64>());
    let bend = |[low, middle, high]: [f64; 3]| low - 2.0 * middle + high;
    let influence = |&count: &f64| bend([0, 1, 2].map(|at| powers(count)[at] / sums[at]));
    let error = counts.iter().map(|count| influence(count).powi(2)).sum::<f64>().sqrt();
    bend(sums.map(f64::ln)) < -EVIDENCE * error
}
