//! How an interval, or a truncated row, parts the probability with which it could be recorded.

use mixden::dist::Censoring;
use mixden::internal::log_likelihoods;
use mixden::{Distribution, Result};
use mixden_data::Observed;

/// For each row of one target, the probability below its outcome, of it, and above it, given that
/// it was recorded. `None` if no row is an interval or truncated, when the cdf gives those.
pub(crate) fn parts(
    predicted: &Distribution,
    observed: &Observed,
) -> Result<Option<Vec<[f64; 3]>>> {
    let is_interval = |censoring: &Censoring| matches!(censoring, Censoring::Until(_));
    if observed.truncated_rows().next().is_none()
        && !observed.censoring.iter().flatten().any(is_interval)
    {
        return Ok(None);
    }
    let space = predicted.space();
    // The window's ends, and between them the outcome's, each as in a < Y ≤ b.
    let ends = Vec::from_iter((0..observed.rows()).map(|row| {
        let ([least, most], [mut start, mut end]) =
            (observed.window(space, row), observed.range(row));
        if start == end {
            let kind = space.first();
            end = kind.map.reading(end).filter(|_| !kind.jumps_at(end)).unwrap_or(end);
            start = space.value_before(end);
        }
        [least, start.max(least).min(most), end.max(least).min(most), most]
    }));
    let between = |first: usize, last: usize| {
        let record = |row: usize| (ends[row][first], Censoring::Until(ends[row][last]));
        log_likelihoods(predicted, &observed.saying(record))
    };
    let (window, below, own, above) =
        (between(0, 3)?, between(0, 1)?, between(1, 2)?, between(2, 3)?);
    let given = |row: usize| match window[row] {
        f64::NEG_INFINITY => [0.0, 1.0, 0.0],
        all => [below[row], own[row], above[row]].map(|part| (part - all).exp().min(1.0)),
    };
    Ok(Some((0..ends.len()).map(given).collect()))
}
