//! Predicted survival beside the rows' own, for groups of rows of like predicted risk.

use mixden::Result;
use serde::Serialize;

use crate::survival::cohort::{Cohort, Life, cuts};
use crate::survival::estimators::{ProductLimit, turnbull};

const STEPS: usize = 80;
/// A curve spans only the times at which about this many of its rows, or a tenth, are observed.
const FEWEST_AT_RISK: usize = 10;

/// The survival of one group of rows. With delayed entry, it is given survival to the first time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SurvivalCurve {
    /// The rows in the group.
    pub rows: usize,
    /// Increasing values of the target.
    pub times: Vec<f64>,
    /// The chance of lying above each that the predictions give.
    pub predicted: Vec<f64>,
    /// Kaplan and Meier's estimate of it, or Turnbull's if some rows are intervals.
    pub observed: Vec<f64>,
}

/// Up to so many `groups`, from the highest risk to the lowest.
pub(crate) fn curves(
    cohort: &Cohort,
    (lives, mean_lives): (&[Life], &[f64]),
    groups: usize,
) -> Result<Vec<SurvivalCurve>> {
    let bounds =
        cuts(mean_lives.iter().zip(lives).map(|(&mean, life)| (mean, life.roles.cases)), groups);
    let mut members = vec![Vec::new(); bounds.len() + 1];
    for (row, mean) in mean_lives.iter().enumerate() {
        members[bounds.partition_point(|bound| bound < mean)].push(row);
    }
    members.retain(|rows| !rows.is_empty());
    let nth = |rows: &[usize], of: &dyn Fn(&Life) -> f64| {
        let mut values = Vec::from_iter(rows.iter().map(|&row| of(&lives[row])));
        *values.select_nth_unstable_by(FEWEST_AT_RISK.min(rows.len() / 10), f64::total_cmp).1
    };
    let entries = members.iter().map(|rows| nth(rows, &|life| life.entry));
    let start = entries.fold(f64::NEG_INFINITY, f64::max);
    let mut ends = Vec::from_iter(lives.iter().flat_map(|life| life.range));
    ends.retain(|&end| end.is_finite() && end > start);
    ends.sort_by(f64::total_cmp);
    ends.dedup();
    let mut times =
        Vec::from_iter(start.is_finite().then_some(start).into_iter().chain(ends.first().copied()));
    times.extend(cuts(ends.iter().map(|&end| (end, 1.0)), STEPS).iter().chain(ends.last()));
    times.dedup();

    let is_delayed = lives.iter().any(|life| life.entry.is_finite());
    let mut predicted = vec![Vec::<f64>::new(); members.len()];
    let (mut from, mut before) = (start, cohort.ln_survival(0, start)?);
    for &time in &times {
        let after = cohort.ln_survival(0, time)?;
        for (rows, curve) in members.iter().zip(&mut predicted) {
            // Late entrants have survived already, so each step is the mean among those at risk.
            let (mut surviving, mut all) = (0.0, 0.0);
            for &row in rows.iter().filter(|&&row| before[row] > f64::NEG_INFINITY) {
                let life = &lives[row];
                let is_at_risk = life.entry <= from && from <= life.outlived();
                let share = if is_delayed { f64::from(is_at_risk) } else { before[row].exp() };
                surviving += life.roles.weight * share * (after[row] - before[row]).exp();
                all += life.roles.weight * share;
            }
            curve
                .push(curve.last().unwrap_or(&1.0) * if all > 0.0 { surviving / all } else { 1.0 });
        }
        (from, before) = (time, after);
    }
    let curve = |(rows, mut predicted): (&Vec<usize>, Vec<f64>)| {
        let latest =
            |life: &Life| if life.range[1].is_finite() { life.range[1] } else { life.exit() };
        let last = -nth(rows, &|life| -latest(life));
        let times = times[..times.partition_point(|&time| time <= last)].to_vec();
        let own = Vec::from_iter(rows.iter().map(|&row| lives[row]));
        let observed = if cohort.has_intervals {
            turnbull(&own, &times)
        } else {
            let estimate = ProductLimit::of_events(&own);
            times.iter().map(|&time| estimate.between(start, time)).collect()
        };
        predicted.truncate(times.len());
        SurvivalCurve { rows: rows.len(), times, predicted, observed }
    };
    Ok(members.iter().zip(predicted).map(curve).collect())
}
